"""The editor's page, driven as a user drives it."""

import base64

import numpy as np
from playwright.sync_api import expect
from samples import displayed
from web.serving import PATIENCE, png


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

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def download(self, output="picture"):
        self.button("Download").click()
        with self.page.expect_download() as started:
            self.page.click(f"[data-output={output}]")
        return started.value

    def result(self):
        return displayed(self.download().path())

    def mask(self):
        return displayed(self.download("mask").path(), "L") > 0


def _extent(canvas):
    rows, columns = np.nonzero(canvas[..., 3])
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
