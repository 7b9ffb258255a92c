"""Time the editor in Chromium at 12 MP, and print the table in docs/editor.md. Needs Linux and the dev extra.

    python benchmarks/editor.py [--runs N]

The pictures are the demo pair, scaled, with grain. Each time runs from the pointer's event until the page has drawn the
outcome, by the page's own clock. Each run is a new project, so nothing is left over from the one before. The first run
loads the models and is not counted.
"""

import argparse
import contextlib
import shutil
import statistics
import tempfile
from collections import defaultdict

import numpy as np
from playwright.sync_api import expect, sync_playwright
from timing import SIGN, photo_file, reference_files, server, timed

MEGAPIXELS = 12
SADDLE = (240 / 741, 195 / 500)  # on the motorcycle

# Resolves to the seconds from the next such event until the condition holds and every tile is drawn.
STOPWATCH = """async ([type, goal]) => {
    const {state} = await import("/static/scripts/store.js");
    const conditions = {
        outlined: () => state.hovered,
        marked: () => state.unsent.length || state.project.photo.isPainted,
        filled: () => state.project.photo.fills.length,
    };
    const frame = () => new Promise(requestAnimationFrame);
    window.stopwatch = new Promise((resolve) => addEventListener(type, resolve, {once: true})).then(async (event) => {
        while (!conditions[goal]() || document.querySelector("#photo-pane[aria-busy=true]")) await frame();
        return (performance.now() - event.timeStamp) / 1000;
    });
}"""
PLACE = """(share) => {
    const pane = document.querySelector("#photo-pane");
    const inset = (side) => parseFloat(pane.style.getPropertyValue(`--picture-${side}`));
    const {left, top, right, bottom} = pane.getBoundingClientRect();
    const ends = [[left + inset("left"), right - inset("right")], [top + inset("top"), bottom - inset("bottom")]];
    return ends.map(([start, end], axis) => start + share[axis] * (end - start));
}"""


class Session:
    def __init__(self, browser, link, process, times):
        self._page, self._process, self._times = browser.new_page(has_touch=True), process, times
        self._page.goto(link)

    def _measure(self, name, event, goal, act):
        self._page.evaluate(STOPWATCH, [event, goal])
        seconds = []
        _, cpu = timed(lambda: (act(), seconds.append(self._page.evaluate("stopwatch"))), self._process)
        self._times[name].append((seconds[0], cpu))

    def _open(self):
        with self._page.expect_response("**/selection", timeout=0):
            self._page.set_input_files("#pictures-picker", [photo_file(MEGAPIXELS), *reference_files(MEGAPIXELS, 1)])
        expect(self._page.locator(".card.aligned")).to_be_visible(timeout=0)

    def _undo(self):
        self._page.keyboard.press("Control+z")
        expect(self._page.locator("#fill")).to_be_disabled()

    def run(self):
        page = self._page
        self._times["Opening two photos, until they are aligned and prepared"].append(timed(self._open, self._process))
        page.wait_for_timeout(500)
        sign, saddle = (page.evaluate(PLACE, share) for share in (SIGN, SADDLE))

        self._measure("A tap, until the thing is marked", "pointerup", "marked", lambda: page.touchscreen.tap(*saddle))
        self._undo()
        page.click("[aria-label=More]")
        page.get_by_label("Fill after each stroke").check()
        page.keyboard.press("Escape")
        self._measure("A tap, until its fill is shown", "pointerup", "filled", lambda: page.touchscreen.tap(*sign))
        page.keyboard.press("Control+z")
        self._undo()
        page.click("[aria-label=More]")
        page.get_by_label("Fill after each stroke").uncheck()
        page.keyboard.press("Escape")
        beside = np.add(sign, 9).tolist()
        self._measure("Hovering, until outlined", "pointermove", "outlined", lambda: page.mouse.move(*beside))
        self._measure("A click on that, until it is marked", "pointerup", "marked", lambda: page.mouse.click(*beside))
        page.close()


def main(runs):
    times = defaultdict(list)
    expect.set_options(timeout=60_000)
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        server() as (link, process),
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(1 + runs):
            Session(browser, link, process, times).run()
    print("| Work | Median seconds | Longest | The server's CPU seconds |\n|---|---|---|---|")
    for name, (_, *counted) in times.items():
        seconds, cpu = zip(*counted, strict=True)
        print(f"| {name} | {statistics.median(seconds):.2f} | {max(seconds):.2f} | {statistics.median(cpu):.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=5)
    main(**vars(parser.parse_args()))
