"""Clicks and keys do what was meant, and mistakes are explained."""

from playwright.sync_api import expect
from samples import has_magenta
from web.page import SIZE


def test_the_click_that_closes_a_menu_does_not_paint(pair):
    pair.set("Fill after each stroke", True)
    spot = pair.locate(SIZE)(20, 150)
    for opener in pair.button("More"), pair.button("Download"), pair.page.locator(".card.aligned"):
        opener.click()
        pair.page.mouse.click(*spot)
        expect(pair.page.locator(".menu:visible")).to_have_count(0)
    pair.settle()
    expect(pair.button("Undo")).to_be_disabled()
    pair.page.mouse.click(*spot)
    expect(pair.button("Fill again")).to_be_enabled()


def test_a_double_click_on_the_demo_opens_it_once_and_paints_nothing(editor):
    editor.slow_double_click(editor.button("Try the demo"), between=lambda: editor.shows("#photo-card", "photo.jpg"))
    editor.press("Control+z")
    assert not editor.canvas("hole").any()


def test_enter_during_a_fill_fills_what_was_painted_meanwhile(pair, held):
    pair.box(10, 10, 30, 30)
    pair.press("b")
    at = pair.locate(SIZE)
    pair.page.keyboard.press("Enter")
    pair.shows("#progress", "holding")
    pair.paint_the_hole(at)
    pair.page.keyboard.press("Enter")
    held.released.set()
    assert not has_magenta(pair.picture()) and not pair.canvas("hole").any()


def test_escape_drops_the_lasso_that_is_being_drawn(pair):
    pair.press("l", "+")
    at, zoom, mouse = pair.locate(SIZE), pair.button("Zoom to 100%").inner_text(), pair.page.mouse
    mouse.move(*at(60, 60))
    mouse.down()
    mouse.move(*at(150, 60))
    mouse.move(*at(150, 120))
    assert pair.canvas("hole").any()
    pair.press("Escape")
    mouse.move(*at(60, 120))
    mouse.up()
    assert not pair.canvas("hole").any() and pair.button("Zoom to 100%").inner_text() == zoom
    expect(pair.button("Undo")).to_be_disabled()


def test_tab_moves_the_focus_while_there_is_no_fill_to_look_under(editor):
    editor.pick("#pictures-picker", {"notes.txt": b"no picture"})  # which leaves a project with nothing in it
    expect(editor.alerts).to_contain_text("not a picture")
    for name in "Choose photos", "Try the demo":
        editor.page.keyboard.press("Tab")
        expect(editor.button(name)).to_be_focused()


def test_a_bad_margin_is_explained_in_the_pages_words_until_it_is_put_right(pair, fills):
    for bad in -3, 2.5:
        pair.set("Widen by", bad)
        expect(pair.alerts).to_have_text("“Widen by, in pixels” takes a whole number from 0 to 1000.")
        expect(pair.page.get_by_label("Widen by")).to_have_value("")
    pair.set("Widen by", 5)
    expect(pair.alerts).to_have_count(0)
    pair.fill_the_hole()
    assert fills[0].options.grow == 5
