"""The editor's page, driven as a user drives it."""

import base64
import os
import shutil
import time
from importlib import resources

import numpy as np
import pytest
from playwright.sync_api import expect
from samples import PAIR_HOLE, displayed, painted, stereo_pair
from web.serving import PATIENCE, png

DEMO = resources.files("viewfill") / "demo_pair"
LAPTOP = {"viewport": {"width": 1000, "height": 640}}
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True, "device_scale_factor": 2}
SIZE = 240, 180  # of the stereo pair
TRUTH, REFERENCE = stereo_pair()
PHOTO = painted(TRUTH, PAIR_HOLE)


def installed(*names):
    """The first of these browsers on PATH."""
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"There is no {names[0]} on PATH. On Debian: apt-get install {names[0]}.")
    return path


class Editor:
    def __init__(self, page, link):
        self.page = page
        self.errors, self.requests = [], []
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        page.on("request", lambda request: self.requests.append(request.url))
        page.goto(link)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def shows(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    @property
    def alerts(self):
        return self.page.get_by_role("alert")

    def set(self, label, value, menu="More"):
        """Change a setting, and close its menu."""
        self.button(menu).click()
        control = self.page.get_by_label(label)
        if isinstance(value, bool):
            control.set_checked(value)
        elif isinstance(value, str):
            control.select_option(value)
        else:
            control.fill(str(value))
            control.press("Tab")
        self.press("Escape")

    def add(self, pictures):
        """Pick {name: pixels or a file's bytes}, and wait until they are aligned."""
        cards = self.page.locator(".card").count() + len(pictures)
        self.pick("#pictures-picker", pictures)
        expect(self.page.locator(".card:not(.waiting)")).to_have_count(cards)
        self.settle()

    def pick(self, picker, pictures):
        contents = {name: each if isinstance(each, bytes) else png(each) for name, each in pictures.items()}
        files = [{"name": name, "mimeType": "image/png", "buffer": content} for name, content in contents.items()]
        self.page.set_input_files(picker, files)

    def hand_over(self, event, name, pixels):
        """Drop or paste a file."""
        script = """([type, name, bytes]) => {
            const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(bytes)], name));
            const details = {bubbles: true, dataTransfer: data, clipboardData: data};
            document.body.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, details));
        }"""
        self.page.evaluate(script, [event, name, list(png(pixels))])

    def choose(self, card, action):
        self.page.locator(".card", has_text=card).click()
        self.page.locator("#card-menu").get_by_text(action).click()
        self.settle()

    def settle(self):
        """Wait until every edit is answered and every tile drawn."""
        self.page.evaluate("import('/static/scripts/edits.js').then((edits) => edits.editsDone())")
        self.page.evaluate("import('/static/scripts/tasks.js').then((tasks) => tasks.taskDone())")
        expect(self.page.locator("#progress")).to_be_hidden()
        expect(self.page.locator(".pane[aria-busy=true]:visible")).to_have_count(0)

    def canvas(self, layer="picture", pane="photo"):
        """RGBA of one of a pane's canvases."""
        self.settle()
        url = self.page.locator(f"#{pane}-pane canvas.{layer}").evaluate("(canvas) => canvas.toDataURL()")
        return displayed(base64.b64decode(url.partition(",")[2]), "RGBA")

    def picture(self):
        """The part of the screen that the photo covers."""
        canvas = self.canvas()
        left, top, right, bottom = _extent(canvas)
        return canvas[top:bottom, left:right, :3]

    def locate(self, size, pane="photo"):
        """A function from the picture's pixels to the page's, judged by where the picture is seen to be drawn."""
        canvas = self.canvas(pane=pane)
        box = self.page.locator(f"#{pane}-pane").bounding_box()
        extent = np.reshape(_extent(canvas), (2, 2)) * box["width"] / canvas.shape[1] + (box["x"], box["y"])
        return lambda x, y: (extent[0] + (extent[1] - extent[0]) * (x + 0.5, y + 0.5) / size).tolist()

    def drag(self, *points):
        self.page.mouse.move(*points[0])
        self.page.mouse.down()
        for point in points[1:]:
            self.page.mouse.move(*point, steps=2)
        self.page.mouse.up()

    def box(self, left, top, right, bottom, size=SIZE, pane="photo"):
        self.page.keyboard.press("m")
        at = self.locate(size, pane)
        self.drag(at(left, top), at(right, bottom))

    def slow_double_click(self, button, between):
        """The second click comes once `between` has seen the page change. The page is told that no time has passed."""
        box, devices = button.bounding_box(), self.page.context.new_cdp_session(self.page)
        click = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2, "button": "left"}
        started = time.time()
        for count in 1, 2:
            for kind in "mousePressed", "mouseReleased":
                when = {"type": kind, "clickCount": count, "timestamp": started + count / 100}
                devices.send("Input.dispatchMouseEvent", click | when)
            between()
            self.settle()

    def hover_until_outlined(self, point):
        self.page.mouse.move(*point)
        expect(self.page.locator("#photo-pane.hovering")).to_be_visible()

    def paint_the_hole(self, at=None):
        at = at or self.locate(SIZE)
        self.drag(at(102, 76), at(138, 76), at(138, 88), at(102, 88), at(102, 100), at(138, 100))

    def fill_the_hole(self):
        self.paint_the_hole()
        self.press("Enter")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def download(self, output="picture", answer=None):
        self.button("Download").click()
        with self.page.expect_download() as started:
            self.page.click(f"[data-output={output}]")
            if answer:
                self.button(answer).click()
        return started.value

    def result(self, answer=None):
        return displayed(self.download(answer=answer).path())

    def mask(self):
        return displayed(self.download("mask").path(), "L") > 0


def _extent(canvas):
    rows, columns = np.nonzero(canvas[..., 3])
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
