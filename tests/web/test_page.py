"""The editor in Chromium: painting, filling, looking and downloading."""

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect
from samples import (
    HOLE,
    PAIR_HOLE,
    displayed,
    error,
    exif_with,
    file_bytes,
    has_magenta,
    opened,
    painted,
    rectangle,
    scene,
)
from web.page import PHONE, PHOTO, REFERENCE, SIZE, TRUTH
from web.serving import PATIENCE, in_thread


def test_paint_fill_undo_and_download(pair):
    expect(pair.page.locator(".card.aligned")).to_contain_text("b.png")
    pair.paint_the_hole()
    pair.button("Fill").click()
    expect(pair.page.locator("#notices")).to_contain_text("from b.png")
    assert not has_magenta(pair.picture())

    result, mask = pair.result(), pair.mask()
    assert mask[PAIR_HOLE].all() and mask.mean() < 0.1
    assert np.array_equal(result[~mask], PHOTO[~mask])
    assert error(result[PAIR_HOLE], TRUTH[PAIR_HOLE]) < 20
    layer = displayed(pair.download("layer").path(), "RGBA")
    assert np.array_equal(layer[..., 3] > 0, mask) and np.array_equal(layer[mask, :3], result[mask])

    pair.press("Control+z")
    assert has_magenta(pair.picture()) and pair.canvas("hole").any()
    assert np.array_equal(pair.result("Download as it is"), PHOTO)
    pair.press("Control+z")
    assert not pair.canvas("hole").any()
    expect(pair.button("Undo")).to_be_disabled()
    pair.press("Control+Shift+z", "Control+Shift+z")
    with pair.page.expect_download() as saved:
        pair.press("Control+s")
    assert saved.value.suggested_filename == "a-filled.png"
    assert np.array_equal(displayed(saved.value.path()), result)


def test_a_rotated_phone_photo_is_shown_painted_and_saved_upright(editor):
    hole = rectangle(30, 20, 40, 30, SIZE)
    exif = exif_with({274: 6, 271: "Maker"})
    editor.add(
        {"IMG_1.JPG": file_bytes(np.rot90(painted(TRUTH, hole)), "JPEG", quality=98, exif=exif), "b.png": REFERENCE}
    )
    assert error(cv2.resize(editor.picture(), SIZE, interpolation=cv2.INTER_AREA), painted(TRUTH, hole)) < 6
    at = editor.locate(SIZE)
    editor.press("m")
    editor.drag(at(28, 18), at(72, 52))
    editor.press("Enter")
    file = editor.download().path()
    assert (opened(file).format, opened(file).getexif()[271]) == ("JPEG", "Maker")
    assert not has_magenta(displayed(file))
    assert error(displayed(file), TRUTH) < 5


def test_markup_in_a_files_name_stays_text(editor):
    name = "<img src=x onerror=\"document.title='run'\"><b>&amp;%41"
    editor.add({f"{name}.png": PHOTO, f"{name}2.png": REFERENCE})
    editor.paint_the_hole()
    editor.press("Enter", "s")
    for place in "#photo-card", "#reference-cards", "#notices", "#legend":
        expect(editor.page.locator(place)).to_contain_text(name)
    editor.pick("#pictures-picker", {f"{name}.txt": b"no picture"})
    expect(editor.page.get_by_role("alert")).to_contain_text(f"{name}.txt: not a picture")
    editor.choose("2.png", "Never copy this")
    expect(editor.page.locator("#guidance")).to_contain_text(name)
    assert editor.page.locator("b, img[src=x]").count() == 0
    assert editor.page.title().startswith(name)
    assert editor.download().suggested_filename.endswith("&amp;%41-filled.png")


def test_each_tool_marks_the_pixels_that_it_shows(editor):
    editor.add({"a.png": TRUTH})
    editor.set("Widen by", 0)
    at = editor.locate(SIZE)
    editor.press("m")
    editor.drag(at(20, 30), at(79, 69))
    assert np.array_equal(editor.mask(), rectangle(20, 30, 60, 40, SIZE))
    editor.press("l")
    editor.drag(at(120, 20), at(200, 20), at(200, 100))
    editor.press("e", "[", "[")
    editor.drag(at(50, 50))
    editor.press("b", "]", "]", "]")
    editor.drag(at(60, 140), at(250, 140))
    editor.pick("#mask-picker", {"mask.png": rectangle(5, 100, 20, 20, SIZE)})

    mask = editor.mask()
    assert mask[30, 190] and not mask[90, 130]  # each side of the lasso's slope
    assert 13 <= np.count_nonzero(~mask[30:70, 50]) <= 16  # 40 / 1.2² on the screen, which shows the photo doubled
    assert 23 <= np.count_nonzero(mask[110:, 150]) <= 26
    assert mask[100:120, 5:25].all()
    on_screen = editor.canvas("hole")[editor.canvas()[..., 3] > 0, 3].reshape(editor.picture().shape[:2])
    assert np.mean((cv2.resize(on_screen, SIZE, interpolation=cv2.INTER_AREA) > 127) != mask) < 0.015


def test_zoom_shows_real_pixels_and_a_fill_fetches_only_what_changed(editor):
    photo = np.random.default_rng(1).integers(0, 256, (1100, 1700, 3), np.uint8)
    editor.add({"fine.png": photo})

    def corner_shown():
        """Where in the photo the pane's corner is, given that the pane shows exact pixels."""
        shown = editor.canvas()[..., :3]
        x, y = cv2.minMaxLoc(cv2.matchTemplate(photo[..., 0], shown[:16, :16, 0], cv2.TM_SQDIFF))[2]
        assert np.array_equal(shown, photo[y : y + len(shown), x : x + shown.shape[1]])
        return x, y

    editor.press("1")
    x, y = corner_shown()
    editor.page.keyboard.down("Space")
    editor.drag((300, 300), (400, 340))
    editor.page.keyboard.up("Space")
    assert corner_shown() == (x - 100, y - 40)
    expect(editor.button("Fill")).to_be_disabled()

    editor.requests.clear()
    editor.press("[")
    editor.drag((300, 200))
    editor.press("Enter", "Control+z")
    assert len([url for url in editor.requests if "/pixels/0/" in url]) <= 1
    editor.page.mouse.wheel(0, -800)
    expect(editor.button("Zoom to 100%")).to_have_text("400%")


def test_the_original_the_slider_and_the_sources(pair):
    pair.paint_the_hole()
    pair.press("Enter")
    after = pair.picture()
    pair.page.keyboard.down("Tab")
    before = pair.picture()
    pair.page.keyboard.up("Tab")
    assert has_magenta(before) and np.array_equal(pair.picture(), after)

    at = pair.locate(SIZE)
    pair.button("Compare").click()
    pair.drag(at(119.5, 30), at(109.5, 30))
    compared = pair.picture()
    assert np.array_equal(compared[:, :218], before[:, :218]) and np.array_equal(compared[:, 222:], after[:, 222:])

    pair.press("c", "s")
    expect(pair.page.locator("#legend")).to_contain_text("b.png")
    tinted = (pair.picture() != after).any(axis=2)[::2, ::2]
    assert np.mean(tinted != pair.mask()) < 0.005


def test_a_reload_loses_neither_work_nor_history_nor_a_fill_in_progress(pair, held):
    pair.paint_the_hole()
    strokes = pair.canvas("hole")
    pair.page.reload()
    expect(pair.page.locator(".card.aligned")).to_be_visible()
    assert error(pair.canvas("hole"), strokes) < 0.01
    pair.button("Fill").click()
    expect(pair.page.locator("#progress")).to_contain_text("holding")
    pair.page.reload()
    expect(pair.page.locator("#progress")).to_contain_text("holding")
    held.released.set()
    assert not has_magenta(pair.picture())
    pair.press("Control+z")
    assert has_magenta(pair.picture())


def test_cancel_keeps_the_paint(pair, held):
    pair.paint_the_hole()
    pair.button("Fill").click()
    expect(pair.page.locator("#progress")).to_contain_text("holding")
    pair.button("Cancel").click()
    assert pair.canvas("hole").any() and has_magenta(pair.picture())
    assert held.stopped.wait(PATIENCE)
    expect(pair.page.get_by_role("alert")).to_have_count(0)


def test_dropping_pasting_and_choosing_the_photo(editor):
    editor.hand_over("drop", "dropped.png", scene())
    expect(editor.page.locator(".card.photo")).to_contain_text("dropped.png")
    editor.hand_over("paste", "pasted.png", painted(scene(), HOLE))
    expect(editor.page.locator(".card:not(.waiting)")).to_have_count(2)
    editor.choose("pasted.png", "Make this the photo")
    assert has_magenta(editor.picture())

    editor.set("Fill after each stroke", True)
    editor.drag(editor.locate((64, 48))(16, 12))
    assert not has_magenta(editor.picture())

    editor.button("More").click()
    editor.button("New or earlier project").click()
    expect(editor.button("Try the demo")).to_be_visible()
    editor.page.go_back()
    expect(editor.page.locator(".card.photo")).to_contain_text("pasted.png")


def test_fingers_and_a_pen_on_a_phone(open_editor):
    editor = open_editor(PHONE)
    editor.add({"a.png": PHOTO, "b.png": REFERENCE})
    at, devices = editor.locate(SIZE), editor.page.context.new_cdp_session(editor.page)

    def touch(*steps):
        for kind, points in zip(
            ["touchStart", *["touchMove"] * (len(steps) - 1), "touchEnd"], [*steps, []], strict=True
        ):
            fingers = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(points)]
            devices.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    touch([at(30, 30)], [at(90, 30)])
    for kind, (x, y) in ("mousePressed", at(30, 150)), ("mouseMoved", at(90, 150)), ("mouseReleased", at(90, 150)):
        devices.send("Input.dispatchMouseEvent", {"type": kind, "x": x, "y": y, "button": "left", "pointerType": "pen"})
    mask = editor.mask()
    assert mask[30, 30:90].all() and mask[150, 30:90].all() and not mask[60:120].any()

    zoom = editor.button("Zoom to 100%")
    fitted = int(zoom.inner_text()[:-1])
    touch([at(100, 90), at(140, 90)], [at(80, 90), at(160, 90)])
    assert np.array_equal(editor.mask(), mask)
    assert int(zoom.inner_text()[:-1]) == pytest.approx(2 * fitted, rel=0.05)
    for name in "More", "Fill", "Brush":
        expect(editor.button(name)).to_be_in_viewport(ratio=1)


def test_the_demo_behind_a_token(open_editor):
    with in_thread("a-secret-of-some-length") as link:
        editor = open_editor(link=link)
        editor.button("Try the demo").click()
        assert "secret" not in editor.page.url
        editor.button("Fill").click()
        expect(editor.page.locator("#notices")).to_contain_text("from reference.jpg")
        assert editor.result().shape == (500, 741, 3)
    editor.button("Undo").click()
    expect(editor.page.get_by_role("alert")).to_contain_text("viewfill does not answer")
