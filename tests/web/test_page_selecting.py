"""Click to select, with the real recognition models, and finding passers-by."""

import threading

import numpy as np
import pytest
from playwright.sync_api import expect
from samples import PAIR_HOLE, displayed, rectangle
from skimage import data
from staged import backdrop, foreign, with_chair, with_person
from web.page import DEMO, LAPTOP, PHONE, PHOTO, REFERENCE, SIZE
from web.serving import PATIENCE, in_thread

from viewfill.imaging.boxes import Box
from viewfill.pipeline import finding
from viewfill.pipeline.outcome import Thing
from viewfill.web.editor import selection

DEMO_SIZE, ON_THE_SIGN, ON_THE_MOTORCYCLE = (741, 500), (392, 260), (200, 300)


@pytest.fixture(scope="module")
def recognising():
    with in_thread(recognise=True) as link:
        yield link


def test_hovering_outlines_a_thing_and_clicks_mark_and_unmark_it(open_editor, recognising):
    editor = open_editor(LAPTOP, recognising)
    editor.add({name: (DEMO / name).read_bytes() for name in ("photo.jpg", "reference.jpg")})
    expect(editor.button("Select")).to_have_attribute("aria-pressed", "true")
    at, sign = editor.locate(DEMO_SIZE), displayed(DEMO / "mask.png", "L") > 127
    editor.hover_until_outlined(at(*ON_THE_SIGN))
    assert not editor.canvas("hole").any()

    editor.page.mouse.click(*at(*ON_THE_SIGN))
    alone = editor.mask()
    assert (alone & sign).sum() > 0.7 * (alone | sign).sum()
    editor.page.mouse.click(*at(*ON_THE_MOTORCYCLE))
    assert editor.mask().sum() > 3 * alone.sum()
    editor.page.mouse.click(*at(*ON_THE_MOTORCYCLE))
    assert np.array_equal(editor.mask(), alone)
    editor.press("Enter")
    editor.shows("#notices", "from reference.jpg")

    editor.page.mouse.click(*at(*ON_THE_SIGN))  # it is gone, and what is there now is a fill
    editor.shows("#guidance", "As filled")
    editor.press("Escape")
    at = editor.locate(DEMO_SIZE)
    editor.drag(at(50, 450), at(150, 450))
    assert editor.mask()[450, 50:150].all()


def test_a_tap_waits_for_the_preparation_and_one_button_marks_the_people(open_editor, recognising, monkeypatch):
    released, load = threading.Event(), selection.load_models

    def download(folder, progress):
        progress("downloading the recognition models", 0.4)
        released.wait(PATIENCE)
        return load(folder)

    monkeypatch.setattr(selection, "load_models", download)
    editor = open_editor(PHONE, recognising)
    editor.add({"astronaut.png": data.astronaut()[::2, ::2]})
    editor.shows("#preparing:visible", "downloading the recognition models")
    editor.page.touchscreen.tap(*editor.locate((256, 256))(110, 60))
    released.set()
    expect(editor.button("Fill")).to_be_enabled()
    tapped = editor.mask()
    editor.press("Control+z")
    editor.button("Mark all people").click()
    expect(editor.button("Fill")).to_be_enabled()
    for mask in tapped, editor.mask():
        assert mask[60, 110] and mask[170, 80] and not mask[20, 230]


def test_a_tap_shows_at_once_and_the_slow_outline_is_made_once_for_a_thing(open_editor, recognising, monkeypatch):
    released, refined, at = threading.Event(), [], selection.Selector.at

    def slow_if_exact(selector, point, exact=True):
        if exact:
            refined.append(point)
            released.wait(PATIENCE)
        return at(selector, point, exact)

    monkeypatch.setattr(selection.Selector, "at", slow_if_exact)
    editor = open_editor(PHONE, recognising)
    editor.add({"astronaut.png": data.astronaut()[::2, ::2]})
    on_screen = editor.locate((256, 256))
    editor.page.touchscreen.tap(*on_screen(110, 60))
    expect(editor.button("Fill")).to_be_enabled()
    released.set()
    editor.settle()
    editor.page.touchscreen.tap(*on_screen(80, 170))
    expect(editor.button("Fill")).to_be_disabled()
    assert len(refined) == 1


def test_a_shadow_goes_and_a_stranger_beside_it_comes_only_if_picked(open_editor, recognising):
    truth, size = backdrop(), (400, 300)
    shadow = rectangle(100, 255, 110, 22, size)
    photo, _ = with_chair(np.where(shadow[..., None], truth // 2, truth), 100, 110)
    editor = open_editor(LAPTOP, recognising)
    editor.add({"a.png": photo, "b.png": with_person(backdrop(0.3), 130, 110, 140)[0]})
    editor.set("Remove its shadow too", True)
    editor.box(98, 108, 171, 261, size)
    editor.press("Enter")
    mask = editor.mask()
    assert mask[shadow].all() and not mask[:235, 190:].any()
    assert foreign(editor.result(), truth) < 50

    editor.press("d", "ArrowRight")
    editor.button("Use this").click()
    assert foreign(editor.result(), truth) > 500


def test_without_the_models_it_says_why_and_hands_over_the_brush(open_editor, tmp_path):
    with in_thread(recognise=True, models=tmp_path) as link:
        editor = open_editor(link=link)
        editor.add({"a.png": PHOTO, "b.png": REFERENCE})
        expect(editor.alerts).to_contain_text("Click to select is not available.")
        expect(editor.alerts).to_contain_text("viewfill models")
        editor.fill_the_hole()
        editor.shows("#notices", "by geometry alone")
        editor.button("Find passers-by").click()
        expect(editor.alerts).to_contain_text("The search went by geometry alone")


def test_each_passer_by_is_shown_apart_and_so_is_who_is_kept_and_why(pair, monkeypatch):
    first, beside, stays = (rectangle(x, 60, 20, height, SIZE) for x, height in ((20, 50), (40, 40), (190, 30)))
    verdicts = [(PAIR_HOLE, True), (first, True), (beside, True), (stays, False)]
    things = [
        Thing(box := Box.around(mask), mask[box.slices], "person", passing, "moves" if passing else "stands still")
        for mask, passing in verdicts
    ]
    shadow = rectangle(48, 100, 12, 6, SIZE)  # at the foot of `beside`, and nearer to it than to `first`
    found = finding.Findings(PAIR_HOLE | first | beside | shadow, tuple(things))
    monkeypatch.setattr(finding, "passers_by", lambda *_, **__: found)
    pair.set("Fill after each stroke", True)
    pair.button("Find passers-by").click()
    pair.shows("#guidance", "3 passers-by to remove. 1 person kept, as it stands still.")
    pair.button("person, kept: it stands still").click()
    pair.shows(".verdict", "person, kept: it stands still")
    pair.button("person, passing: it moves").nth(1).click()

    pair.slow_double_click(pair.button("Keep"), between=lambda: pair.shows("#guidance", "2 passers-by"))
    pair.slow_double_click(pair.button("Remove"), between=lambda: pair.shows("#guidance", "1 passer-by"))
    assert np.array_equal(pair.mask(), PAIR_HOLE)
    pair.button("Remove all").click()
    expect(pair.button("Fill again")).to_be_enabled()
    assert np.array_equal(pair.mask(), PAIR_HOLE | beside | shadow)
    expect(pair.page.locator("#guidance")).to_be_hidden()
