import os
import shutil
from types import SimpleNamespace

import pytest
from web.serving import PATIENCE, HeldFill, client_of, in_thread

from viewfill.pipeline import steps


@pytest.fixture(scope="module")
def link():
    with in_thread() as link:
        yield link


@pytest.fixture
def client(link):
    with client_of(link) as client:
        yield client


@pytest.fixture
def held(monkeypatch):
    held = HeldFill(steps.fill)
    monkeypatch.setattr(steps, "fill", held)
    yield held
    held.released.set()


@pytest.fixture
def fills(monkeypatch):
    """What each fill asked of the pipeline."""
    calls, fill = [], steps.fill

    def recorded(scene, hole, options, **keywords):
        calls.append(SimpleNamespace(scene=scene, hole=hole, options=options, **keywords))
        return fill(scene, hole, options, **keywords)

    monkeypatch.setattr(steps, "fill", recorded)
    return calls


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if chromium is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("There is no Chromium on PATH. On Debian: apt-get install chromium.")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
