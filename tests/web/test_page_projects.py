"""Projects in the browser: kept, listed and deleted, with settings of their own, and the same in every tab."""

import sqlite3
from urllib.parse import urlsplit

import numpy as np
from playwright.sync_api import expect
from samples import has_magenta
from web.page import PHOTO, REFERENCE
from web.serving import PATIENCE, as_command, in_thread

from viewfill.web.editor.storage import ProjectFile


def test_after_a_kill_the_first_page_lists_the_project_and_it_can_be_deleted(open_editor, tmp_path):
    with as_command("--projects", tmp_path, "--no-recognise") as (process, link):
        editor = open_editor(link=link)
        editor.add({"a.png": PHOTO, "b.png": REFERENCE})
        editor.set("Effort", "fast")
        editor.fill_the_hole()
        editor.box(10, 10, 30, 30)
        filled, paint = editor.picture(), editor.canvas("hole")
        process.kill()
        process.wait(PATIENCE)
    expect(editor.alerts).to_contain_text("viewfill does not answer")

    with in_thread(projects=tmp_path, port=urlsplit(link).port):
        expect(editor.alerts).to_have_count(0)  # the tab that was left open carries on
        fresh = open_editor(link=link)
        fresh.shows("#recent", f"Kept in {tmp_path}")
        expect(fresh.page.locator("#recent img")).to_have_js_property("naturalWidth", 240)
        fresh.page.get_by_role("link", name="a.png 2 pictures · 1 fill").click()
        expect(fresh.page.locator(".card.aligned")).to_be_visible()
        assert np.array_equal(fresh.picture(), filled) and np.array_equal(fresh.canvas("hole"), paint)
        expect(fresh.page.get_by_label("Effort")).to_have_value("fast")
        fresh.press("Control+z", "Control+z")
        assert has_magenta(fresh.picture())

        fresh.page.go_back()
        for answer, left in ("Cancel", 1), ("Delete", 0):
            fresh.button("Delete a.png").click()
            fresh.button(answer).click()
            expect(fresh.page.locator("#recent li:visible")).to_have_count(left)
            assert len(list(tmp_path.iterdir())) == left
        expect(editor.alerts).to_contain_text("That project is gone")


def test_a_full_disk_is_shown_until_there_is_room(pair, monkeypatch):
    def fail(*_):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(ProjectFile, "save", fail)
        pair.fill_the_hole()
        expect(pair.alerts).to_contain_text("Not saved: database or disk is full")
        assert not has_magenta(pair.result())
    expect(pair.alerts).to_have_count(0)


def test_two_tabs_show_and_download_the_same(pair, open_editor):
    other = open_editor(link=pair.page.url)
    expect(other.page.locator(".card.aligned")).to_be_visible()
    pair.fill_the_hole()
    expect(other.button("Compare")).to_be_enabled()
    assert np.array_equal(other.picture(), pair.picture())

    other.page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")  # it stops looking by itself
    pair.press("Control+z", "Control+z")
    assert has_magenta(other.result()) and has_magenta(other.picture())


def test_settings_belong_to_their_project(pair, fills):
    pair.set("References have passers-by", True)
    pair.set("Result's format", "jpg", menu="Download")
    pair.page.reload()
    expect(pair.page.get_by_label("References have passers-by")).to_be_checked()
    pair.fill_the_hole()
    assert fills[-1].options.crowded and pair.download().suggested_filename == "a-filled.jpg"

    pair.button("More").click()
    pair.button("New or earlier project").click()
    pair.add({"c.png": PHOTO, "d.png": REFERENCE})
    expect(pair.page.get_by_label("References have passers-by")).not_to_be_checked()
    pair.fill_the_hole()
    assert not fills[-1].options.crowded and pair.download().suggested_filename == "c-filled.png"


def test_photos_dropped_on_the_demo_start_a_project_of_their_own(editor):
    editor.button("Try the demo").click()
    editor.shows("#photo-card", "photo.jpg")
    editor.hand_over("drop", "mine.png", PHOTO)
    editor.shows("#photo-card", "mine.png")
    expect(editor.page.locator(".card")).to_have_count(1)
    editor.page.go_back()
    editor.shows("#photo-card", "photo.jpg")
    expect(editor.page.locator(".card")).to_have_count(2)
