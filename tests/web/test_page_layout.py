"""On every screen, each control is wholly in view and nothing lies on it."""

import pytest
from web.page import PHOTO, REFERENCE
from web.serving import unrelated

SCREENS = (1440, 900), (1024, 768), (768, 1024), (667, 375), (390, 844), (320, 568)

# The cards, which scroll, need only be reachable. The rest must be there as they are.
FAULTS = """() => {
    const within = document.querySelector(":popover-open") ?? document;
    const controls = [...within.querySelectorAll("button, input, select, #guidance p, #legend")];
    return controls.filter((control) => control.checkVisibility()).flatMap((control) => {
        if (control.closest(".cards, .menu")) control.scrollIntoView({block: "nearest", inline: "nearest"});
        const {left, top, right, bottom} = control.getBoundingClientRect();
        const [x, y] = [(left + right) / 2, (top + bottom) / 2];
        const edges = [[left + 2, y], [right - 2, y], [x, top + 2], [x, bottom - 2]];
        const isOwn = (found) => control.contains(found) || (control.id === "legend" && found?.matches("canvas"));
        const isClear = edges.every((at) => isOwn(document.elementFromPoint(...at)));
        const isCut = control.matches("p") && control.scrollHeight > control.clientHeight + 1;
        return isClear && !isCut ? [] : [control.ariaLabel || control.textContent || control.outerHTML];
    });
}"""


@pytest.mark.parametrize("has_touch", [False, True], ids=["mouse", "touch"])
def test_no_control_is_hidden_or_overlapped(open_editor, has_touch):
    editor = open_editor({"viewport": {"width": 1000, "height": 640}, "has_touch": has_touch})

    def check(situation):
        for width, height in SCREENS:
            editor.page.set_viewport_size({"width": width, "height": height})
            editor.settle()
            assert editor.page.evaluate(FAULTS) == [], f"{situation} at {width}x{height}"

    editor.add(
        {"a.png": PHOTO, "a-long-name-of-a-file.png": REFERENCE, "c.png": unrelated(), "d.png": unrelated()[::-1]}
    )
    editor.fill_the_hole()
    editor.press("s")
    check("filled")
    editor.press("d")
    check("reviewing")
    editor.choose("a-long", "Never copy this")
    editor.box(0, 0, 239, 179, pane="reference")
    check("guiding")
    for menu in "Download", "More":
        editor.button(menu).click()
        check(menu)
        editor.press("Escape")
