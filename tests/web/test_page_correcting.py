"""When a fill is wrong: reviewing it, taking another view, painting over it, and guiding the references."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect
from samples import PAIR_HOLE, error, has_magenta, painted, rectangle, write_clip
from web.page import PHONE, PHOTO, REFERENCE, SIZE, TRUTH
from web.serving import unrelated

from viewfill.imaging.boxes import clusters
from viewfill.pipeline import steps
from viewfill.pipeline.outcome import Region

GREEN = 0, 255, 0
CORNERS = [(40, 30), (200, 30), (200, 150), (40, 150)]


def shifted(pixels, by):
    return cv2.warpAffine(pixels, np.float32([[1, 0, by], [0, 1, 0]]), SIZE, borderMode=cv2.BORDER_REFLECT)


def is_green(pixels):
    return (pixels[..., 1] > 170) & (pixels[..., ::2].max(-1) < 90)


def middle_of_the_screen(editor):
    canvas = editor.canvas()
    height, width = canvas.shape[:2]
    return canvas[height // 3 : -height // 3, width // 3 : -width // 3, :3]


def test_doubtful_fills_are_outlined_and_a_key_steps_through_them(pair, monkeypatch):
    def doubting(scene, hole, *arguments, fill=steps.fill, **keywords):
        boxes = sorted(clusters(hole, lambda _: 0))
        remedies = "it is blurred", None, "try --avoid"
        regions = [
            Region((*box[:2], *box.size), None, 0.5, 0, place, remedy)
            for box, place, remedy in zip(boxes, ("left", "middle", "right"), remedies, strict=True)
        ]
        return replace(fill(scene, hole, *arguments, **keywords), regions=tuple(regions))

    monkeypatch.setattr(steps, "fill", doubting)
    for left in 20, 110, 200:
        pair.box(left, 20, left + 15, 40)
    pair.press("Enter")
    pair.shows("#notices", "2 fills are doubtful")
    assert cv2.connectedComponents(cv2.dilate(pair.canvas("outlines")[..., 3], np.ones((9, 9))))[0] == 1 + 2
    pair.press("c")
    assert not pair.canvas("outlines").any()
    pair.press("c")
    for key, words in ("d", "Left: it is blurred"), ("d", "Right: try “Never copy this”"), ("Shift+D", "Left"):
        pair.press(key)
        pair.shows("#guidance", words)
    pair.button("Looks fine").click()
    pair.shows("#guidance", "Right")
    pair.press("Enter")
    expect(pair.page.locator("#guidance")).to_be_hidden()
    assert not pair.canvas("outlines").any()


def test_flipping_through_the_references_and_picking_one_swaps_a_face(editor):
    face = rectangle(110, 80, 20, 16, SIZE)
    editor.add({"a.png": TRUTH, "same.png": shifted(TRUTH, 6)})
    editor.fill_the_hole()
    editor.add({"smile.png": shifted(painted(TRUTH, face, GREEN), -7)})
    editor.press("d")
    filled = middle_of_the_screen(editor)
    for name, is_swapped in ("same.png", False), ("smile.png", True):
        editor.press("ArrowRight")
        editor.shows("#guidance", f"% from {name}")
        assert is_green(middle_of_the_screen(editor)).any() == is_swapped
    editor.press("ArrowRight")
    assert np.array_equal(middle_of_the_screen(editor), filled)

    editor.button("Previous view").click()
    editor.shows("#guidance", "% from smile.png")
    editor.button("Use this").click()
    assert is_green(editor.result())[face].mean() > 0.8
    editor.press("Control+z")
    assert not is_green(editor.result()).any()


def test_paint_over_part_of_a_fill_is_filled_from_the_reference_again(pair):
    pair.fill_the_hole()
    before = pair.result()
    pair.box(108, 76, 126, 96)
    pair.press("Enter")
    expect(pair.page.locator(".card.aligned")).to_contain_text("% of the last fill")
    assert int(pair.page.locator(".particulars:visible").last.inner_text().split("%")[0].split(".")[0]) > 80
    assert error(pair.result()[PAIR_HOLE], TRUTH[PAIR_HOLE]) < error(before[PAIR_HOLE], TRUTH[PAIR_HOLE]) + 3


def test_never_copy_this_offers_to_redo_the_fills_that_came_from_there(editor):
    editor.add({"a.png": PHOTO, "b.png": shifted(TRUTH, 8)})
    editor.fill_the_hole()
    editor.choose("b.png", "Never copy this")
    editor.box(10, 10, 60, 50, pane="reference")
    editor.settle()
    expect(editor.button("Fill anew")).to_be_hidden()
    editor.box(85, 50, 170, 125, pane="reference")
    editor.shows("#guidance", "1 fill was already made")
    editor.button("Fill anew").click()
    editor.shows("#notices", "100% synthesised")
    expect(editor.button("Fill anew")).to_be_hidden()
    assert not has_magenta(editor.result())


def test_a_guide_on_a_clip_follows_the_camera(editor, tmp_path, fills):
    clip = write_clip(tmp_path / "clip.mp4", [shifted(TRUTH, 12 * frame) for frame in range(4)])
    editor.add({"a.png": PHOTO, "clip.mp4": clip.read_bytes()})
    editor.choose("clip.mp4", "Never copy this")
    first = editor.canvas(pane="reference")
    editor.press("ArrowRight")
    editor.shows("#guidance", "Frame 2 of 4")
    assert error(editor.canvas(pane="reference"), first) > 2
    editor.box(52, 100, 81, 139, pane="reference")
    editor.button("Done").click()
    editor.press("b")
    editor.fill_the_hole()
    assert len(fills[0].scene.references) == 4
    for frame, reference in enumerate(fills[0].scene.references):
        wanted = rectangle(40 + 12 * frame, 100, 30, 40, SIZE)
        assert (reference.avoid & wanted).sum() > 0.85 * (reference.avoid | wanted).sum()


def test_paint_for_one_reference_reaches_the_library(pair, fills):
    pair.choose("b.png", "Use this reference here")
    pair.fill_the_hole()
    assert np.array_equal(fills[0].scene.references[0].prefer, fills[0].hole)


@pytest.mark.parametrize(
    ("reference", "spots", "verdict"),
    [
        (shifted(TRUTH, 9), [(x + 9, y) for x, y in CORNERS], "4 matches. Aligned."),
        (shifted(TRUTH, 9), CORNERS[1:] + CORNERS[:1], "Not aligned: the pictures do not agree"),
        (shifted(TRUTH, 9), [CORNERS[index] for index in (0, 1, 3, 2)], "Not aligned: the pins would fold"),
        (cv2.resize(unrelated(), SIZE), CORNERS, "Not aligned: the pictures do not agree"),
    ],
    ids=["right", "turned", "swapped", "unrelated"],
)
def test_pins_placed_by_touch_stay_and_are_judged_by_the_pictures(open_editor, fills, reference, spots, verdict):
    editor = open_editor(PHONE)
    editor.add({"a.png": PHOTO, "b.png": reference})
    editor.choose("b.png", "Match points by hand")
    on_photo, on_reference = editor.locate(SIZE), editor.locate(SIZE, "reference")
    for ours, theirs in zip(CORNERS, spots, strict=True):
        editor.page.touchscreen.tap(*on_photo(*ours))
        editor.page.touchscreen.tap(*on_reference(*theirs))
    editor.shows("#guidance", verdict)
    editor.button("Done").click()
    editor.fill_the_hole()
    used = [each.points for each in fills[0].scene.references]
    assert np.allclose(used, [np.c_[CORNERS, spots]], atol=1.5) if "Not" not in verdict else used == []


def test_every_source_has_its_own_colour_and_the_legend_follows_the_picture(editor):
    editor.add({"a.png": PHOTO, "b.png": REFERENCE} | {f"{seed}.png": np.roll(unrelated(), seed) for seed in range(7)})
    editor.fill_the_hole()
    editor.choose("b.png", "Never copy this")
    editor.box(0, 0, 239, 50, pane="reference")
    editor.button("Done").click()
    editor.box(90, 10, 110, 25)
    editor.press("Enter", "s")
    colours = editor.page.locator(".card .dot, #legend li:last-child .dot").evaluate_all(
        "(dots) => dots.map((dot) => getComputedStyle(dot).backgroundColor)"
    )
    assert len(set(colours)) == len(colours) == 8 + 1

    editor.choose("b.png", "Remove from the project")
    expect(editor.page.locator("#legend li")).to_have_text(["b.png", "Synthesised"])  # its pixels are still there
    editor.box(80, 55, 160, 120)
    editor.press("Enter")
    expect(editor.page.locator("#legend li")).to_have_text(["Synthesised"])
