"""The main path in Firefox, whose canvas, pointer events and popovers are its own."""

import numpy as np
from samples import displayed, error
from web.firefox import ENTER, ESCAPE, RIGHT, eventually, firefox
from web.page import DEMO, installed
from web.serving import in_thread

MIDDLE = """(({width, height, context = document.querySelector(".picture").getContext("2d")}) =>
    [...context.getImageData(width * 0.52, height * 0.45, 1, 1).data])(document.querySelector(".picture"))"""


def test_open_click_paint_fill_review_and_download(tmp_path):
    with in_thread(recognise=True) as link, firefox(installed("firefox-esr", "firefox"), tmp_path) as tab:
        tab.go(link)
        tab.shows("#welcome")
        tab.pick("#pictures-picker", DEMO / "photo.jpg", DEMO / "reference.jpg")
        tab.shows(".card.aligned", "reference.jpg")
        sign, floor = tab.place("#photo-pane .frame", 0.52, 0.52), tab.place("#photo-pane .frame", 0.35, 0.92)
        tab.hover(sign)
        tab.shows("#photo-pane.hovering")
        tab.click("[aria-label=More]")
        tab.drag(floor, (floor[0] + 20, floor[1]))  # only closes the menu
        assert tab.value("document.querySelector('#undo').disabled")

        before = tab.value(MIDDLE)
        tab.drag(sign)
        tab.shows("#fill:enabled")
        tab.drag(floor, (floor[0] + 20, floor[1]), (floor[0] + 40, floor[1]))
        tab.press(ENTER)
        tab.shows("#notices", "from reference.jpg")
        eventually(lambda: tab.value(MIDDLE) != before)
        tab.press("d", RIGHT)
        tab.shows("#guidance", "% from reference.jpg")
        tab.press(ESCAPE)

        tab.go("about:blank")
        tab.go(link)
        tab.shows("#recent a", "1 fill")
        tab.click("#recent a")
        tab.shows("#fill", "Fill again")
        tab.click("[aria-label=Download]")
        tab.click("[data-output=picture]")
        file = tmp_path / "photo-filled.jpg"
        eventually(lambda: file.exists() and file.read_bytes().endswith(b"\xff\xd9"))
        assert tab.errors == []
    photo, result, hole = displayed(DEMO / "photo.jpg"), displayed(file), displayed(DEMO / "mask.png", "L") > 127
    assert error(result[hole], photo[hole]) > 30 and np.abs(result[:100] - photo[:100].astype(int)).mean() < 3
