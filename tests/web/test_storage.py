"""Projects on disk: whole after a restart, a kill or a full disk, and private."""

import contextlib
import gc
import itertools
import os
import shutil
import signal
import sqlite3
import sys
import tempfile
import threading
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import HOLE, displayed, file_bytes, scene, stereo_pair
from web.remote import Remote
from web.serving import PATIENCE, as_command, client_of, in_thread, png

from viewfill.options import Options
from viewfill.web.editor import routes
from viewfill.web.editor.accounts import is_own_connection
from viewfill.web.editor.description import describe
from viewfill.web.editor.marks import Mark, Stroke
from viewfill.web.editor.shelf import Shelf
from viewfill.web.intake import Limits
from viewfill.web.problems import Refusal

RELEASED = Path(__file__).with_name("projects")  # one for each version of the format, as that version wrote it
ID = "0123456789abcdef01234567"


def shelf_in(folder):
    return Shelf(folder, Limits(), Options(recognise=False))


def lasting(description):
    return {name: value for name, value in description.items() if name != "revision"}


def listing(client, *known):
    return client.post("/editor/projects/listing", json={"ids": known}).json()


def history(project):
    """Each step's description, from the first. The project ends where it began."""
    start = project.work.position
    project.travel(-start)
    steps = []
    for _ in project.work.history:
        steps.append(lasting(describe(project)))
        project.travel(1)
    project.travel(start - project.work.position)
    return steps


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["paint", "erase", "undo", "redo", "add", "remove", "set", "mask"]), max_size=12))
def test_any_session_reopens_as_it_was(actions):
    with tempfile.TemporaryDirectory() as folder:
        project = shelf_in(Path(folder, "first")).new()
        project.add("a.png", png(scene()))
        for number, action in enumerate(actions, 1):
            stroke = Mark(Stroke(np.array([[number, 2.5], [9, number]]), 3), erase=action == "erase")
            match action:
                case "paint" | "erase":
                    project.commit(lambda state, stroke=stroke: state.marked(1, "hole", stroke))
                case "undo" | "redo":
                    project.travel(-1 if action == "undo" else 1)
                case "add":
                    project.add(f"{number}.png", png(np.roll(scene(), number, 0)))
                case "remove":
                    project.commit(lambda state: state.with_sheets(state.sheets[:1]))
                case "set":
                    project.configure({"grow": number})
                case "mask":
                    project.add_mask("m.png", png(HOLE))
        reopened = shelf_in(shutil.copytree(Path(folder, "first"), Path(folder, "second"))).find(project.id)
        assert reopened.work.position == project.work.position
        assert history(reopened) == history(project)


def test_a_kill_in_the_middle_of_editing_loses_nothing_that_was_answered(tmp_path):
    with as_command("--projects", tmp_path, "--no-recognise") as (process, link), client_of(link) as client:
        project = Remote(client, png(scene()))
        project.do("PATCH", "/settings", grow=1, format="tif")
        project.box(10, 8, 12, 9)
        project.do("POST", "/fill")
        filled, answered = project.result(), 0
        threading.Timer(0.7, process.kill).start()
        with contextlib.suppress(httpx.TransportError):
            for number in itertools.count(1):
                project.box(number % 50, 30, 2, 2)
                answered = number
        process.wait(PATIENCE)

    with in_thread(projects=tmp_path) as link, client_of(link) as client:
        (entry,) = listing(client)["projects"]
        assert (entry["id"], entry["name"], entry["fills"]) == (project.id, "0.png", 1)
        project = Remote(client, id=project.id)
        shown = project.do("GET")
        assert len(shown["photo"]["hole"]) in (answered, answered + 1)
        assert (shown["settings"]["grow"], shown["settings"]["format"]) == (1, "tif")
        assert project.result() == filled
        for _ in range(len(shown["photo"]["hole"]) + 1):
            project.do("POST", "/undo")
        assert np.array_equal(displayed(project.result()), scene())


@pytest.mark.skipif(sys.platform != "linux", reason="Another process's limit on files is set with prlimit.")
def test_a_full_disk_is_reported_and_loses_nothing_even_to_ctrl_c(tmp_path):
    noise = png(np.random.default_rng(0).integers(0, 256, (600, 600, 3), np.uint8))
    with as_command("--projects", tmp_path, "--no-recognise") as (process, link), client_of(link) as client:
        project, server = Remote(client, png(scene())), psutil.Process(process.pid)
        unlimited = server.rlimit(psutil.RLIMIT_FSIZE)
        server.rlimit(psutil.RLIMIT_FSIZE, (900_000, unlimited[1]))
        assert str(tmp_path) in project.ask("POST", "/pictures?name=big.png", content=noise).json()["saveTrouble"]
        before = shelf_in(shutil.copytree(tmp_path / project.id, tmp_path / "copy" / project.id).parent)
        assert len(before.find(project.id).state.sheets) == 1  # the last save that did succeed is whole

        process.send_signal(signal.SIGINT)
        assert "Some work is not saved" in process.stderr.readline() + process.stderr.readline()
        assert len(project.box(10, 8, 12, 9)["references"]) == 1
        server.rlimit(psutil.RLIMIT_FSIZE, unlimited)
        process.send_signal(signal.SIGINT)
        process.wait(PATIENCE)
    state = shelf_in(tmp_path).find(project.id).state
    assert (state.references[0].upload.content, len(state.photo.hole)) == (noise, 1)


def test_a_jpeg_filled_twice_and_reopened_keeps_its_other_blocks(tmp_path):
    original = file_bytes(stereo_pair()[0], "JPEG", quality=80)
    with in_thread(projects=tmp_path / "first") as link, client_of(link) as client:
        project = Remote(client, original)
        for left in 10, 50:
            project.box(left, 10, 12, 12)
            project.do("POST", "/fill")
    with (
        in_thread(projects=shutil.copytree(tmp_path / "first", tmp_path / "second")) as link,
        client_of(link) as client,
    ):
        changed = (displayed(Remote(client, id=project.id).result()) != displayed(original)).any(axis=2)
    assert changed[10:22, 10:22].any() and changed[10:22, 50:62].any()
    assert not changed[50:].any() and not changed[:, 90:].any()


def test_no_number_of_projects_discards_one(tmp_path):
    shelf, ids = shelf_in(tmp_path), []
    for number in range(40):
        project = shelf.new()
        project.add(f"{number}.png", png(scene()))
        ids.append(project.id)
    del project
    gc.collect()
    assert {entry["id"] for entry in shelf.listing()} == set(ids)
    assert shelf.find(ids[0]).state.photo.upload.name == "0.png"


@pytest.mark.skipif(os.name != "posix", reason="Elsewhere the account's own folder is what is private.")
def test_only_the_owner_can_read_the_files_and_deleting_leaves_none(tmp_path):
    shelf = shelf_in(tmp_path / "projects")
    project = shelf.new()
    project.add("a.png", png(scene()))
    assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}
    shelf.delete(project.id)
    project.configure({"grow": 3})  # as work in progress might
    assert list(shelf.folder.iterdir()) == []


def test_another_account_hears_only_of_the_projects_that_it_knows(monkeypatch):
    with in_thread() as link, client_of(link) as client:
        first, second = Remote(client, png(scene())), Remote(client, png(scene()))
        assert {entry["id"] for entry in listing(client)["projects"]} == {first.id, second.id}
        assert not is_own_connection(("127.0.0.1", 1), ("127.0.0.1", client.base_url.port))
        monkeypatch.setattr(routes, "is_own_connection", lambda *_: False)
        assert listing(client) == {"folder": None, "projects": []}
        assert [entry["id"] for entry in listing(client, second.id)["projects"]] == [second.id]


def test_two_servers_never_write_one_project(tmp_path):
    project = shelf_in(tmp_path).new()
    project.add("a.png", png(scene()))
    other = shelf_in(tmp_path)
    assert other.listing()[0]["name"] == "a.png"
    for use in other.find, other.delete:
        with pytest.raises(Refusal, match="open in another"):
            use(project.id)


def test_what_is_undone_and_replaced_leaves_the_file(tmp_path):
    project = shelf_in(tmp_path).new()
    project.add("a.png", png(scene()))
    project.add_mask("m.png", png(HOLE))
    project.add("noise.png", png(np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8)))
    file = tmp_path / project.id / "project.sqlite"
    assert file.stat().st_size > 480_000
    project.travel(-1)
    project.add_mask("m.png", png(HOLE))
    assert file.stat().st_size < 60_000


@pytest.fixture
def released(tmp_path):
    (tmp_path / ID).mkdir()
    return Path(shutil.copy(RELEASED / "version-1.sqlite", tmp_path / ID / "project.sqlite"))


def test_a_project_of_version_1_opens_whole(released, tmp_path):
    with in_thread(projects=tmp_path) as link, client_of(link) as client:
        project = Remote(client, id=ID)
        shown = project.do("GET")
        photo, (reference,) = shown["photo"], shown["references"]
        assert (photo["name"], reference["name"], shown["settings"]["grow"]) == ("a.png", "b.png", 1)
        assert [mark["kind"] for mark in (*photo["hole"], *reference["avoid"])] == ["stroke", "area"]
        assert (len(reference["points"]), len(photo["regions"]), photo["sightings"][0]["label"]) == (1, 1, "person")
        assert np.array_equal(displayed(project.result()), displayed(RELEASED / "version-1.png"))
        assert len(project.do("POST", "/redo")["photo"]["hole"]) == 2
        assert len(project.do("POST", "/fill")["photo"]["fills"]) == 2
        while project.do("POST", "/undo")["canUndo"]:
            pass
        assert not np.array_equal(displayed(project.result()), displayed(RELEASED / "version-1.png"))


@pytest.mark.parametrize("words", ["newer viewfill", "cannot be read"])
def test_a_file_that_cannot_be_opened_is_listed_explained_and_left_alone(released, tmp_path, words):
    if words == "newer viewfill":
        with contextlib.closing(sqlite3.connect(released)) as database:
            database.execute("PRAGMA user_version = 2")
    else:
        released.write_bytes(released.read_bytes()[:5000])
    content, shelf = released.read_bytes(), shelf_in(tmp_path)
    assert words in shelf.listing()[0]["trouble"]
    with pytest.raises(Refusal, match=words):
        shelf.find(ID)
    assert released.read_bytes() == content
