from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright
from web.page import LAPTOP, PHOTO, REFERENCE, Editor, installed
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

    def recorded(scene, hole, avoid, options, **keywords):
        calls.append(SimpleNamespace(scene=scene, hole=hole, avoid=avoid, options=options))
        return fill(scene, hole, avoid, options, **keywords)

    monkeypatch.setattr(steps, "fill", recorded)
    return calls


@pytest.fixture(scope="module")
def browser():
    chromium = installed("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_editor(browser, link):
    editors = []

    def open_editor(device=LAPTOP, link=link):
        editors.append((Editor(browser.new_page(**device), link), link.partition("#")[0]))
        return editors[-1][0]

    yield open_editor
    for editor, _ in editors:
        editor.page.close()
    for editor, address in editors:
        assert editor.errors == []
        assert all(url.removeprefix("blob:").startswith(address) for url in editor.requests)


@pytest.fixture
def editor(open_editor):
    return open_editor()


@pytest.fixture
def pair(editor):
    editor.add({"a.png": PHOTO, "b.png": REFERENCE})
    return editor
