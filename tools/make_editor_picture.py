"""Make docs/images/editor.jpg: the editor in Chromium, comparing the demo before and after a click and a fill.

python tools/make_editor_picture.py
"""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib import resources
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

DEMO = resources.files("viewfill") / "demo_pair"
OUTPUT = Path(__file__).parents[1] / "docs" / "images" / "editor.jpg"
WINDOW = {"width": 1340, "height": 820}
SIGN = 560, 400  # in the window


def photograph(link):
    expect.set_options(timeout=300_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(viewport=WINDOW)
        page.goto(link)
        expect(page.locator(".card.aligned")).to_be_visible()
        page.mouse.click(*SIGN)
        expect(page.locator("#fill")).to_be_enabled()
        page.keyboard.press("Enter")
        expect(page.locator("#notices")).to_contain_text("from reference.jpg")
        page.keyboard.press("c")
        page.mouse.move(0, 0)
        expect(page.locator(".notice:visible, .pane[aria-busy=true]:visible")).to_have_count(0)
        page.screenshot(path=OUTPUT, quality=88)


if __name__ == "__main__":
    command = [sys.executable, "-m", "viewfill", "ui", DEMO / "photo.jpg", DEMO / "reference.jpg", "--port", "0"]
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"VIEWFILL_PROJECTS": folder}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
            try:
                photograph(server.stdout.readline().split()[-1])
            finally:
                server.terminate()
