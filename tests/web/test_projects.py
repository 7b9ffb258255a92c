"""The editor's side of the server, without a browser."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from samples import HOLE, PAIR_HOLE, displayed, error, file_bytes, painted, rectangle, scene, stereo_pair, write_clip
from web.remote import Remote
from web.serving import PATIENCE, png

import viewfill
from viewfill.align import view
from viewfill.errors import InputError
from viewfill.images import FORMATS, encode, load_picture
from viewfill.options import Options
from viewfill.web.editor import marks
from viewfill.web.editor.shelf import Shelf
from viewfill.web.intake import Limits
from viewfill.web.problems import Refusal


def test_fills_follow_one_another_with_no_loss_and_undo_restores_every_bit(client):
    deep = scene().astype(np.uint16) * 256 + np.arange(64, dtype=np.uint16)[:, None]
    project = Remote(client, cv2.imencode(".png", deep[..., ::-1])[1].tobytes())
    expected = [deep]
    for box in (10, 8, 12, 9), (18, 12, 14, 10):
        project.box(*box)
        project.do("POST", "/fill")
        expected.append(viewfill.fill(expected[-1], rectangle(*box)).image)
    for step, shown in zip(["undo"] * 3 + ["redo"] * 3 + ["redo"], [2, 1, 1, 0, 1, 1, 2], strict=True):
        assert np.array_equal(load_picture(project.result()).pixels, expected[shown])
        project.do("POST", f"/{step}")


def test_a_fill_after_an_undo_starts_from_the_restored_photo(client, fills):
    project = Remote(client, png(scene()))
    project.box(10, 8, 12, 9)
    project.do("POST", "/fill")
    project.do("POST", "/undo")
    project.do("POST", "/fill")
    assert np.array_equal(fills[1].scene.photo.pixels, scene())


def test_a_fill_finds_no_features_again(client, monkeypatch):
    left, right = stereo_pair()
    project = Remote(client, png(painted(left, PAIR_HOLE | rectangle(60, 40, 20, 20, (240, 180)))), png(right))
    assert project.do("POST", "/align")["references"][0]["status"] == "aligned"
    project.box(100, 70, 40, 36)
    project.do("POST", "/fill")
    monkeypatch.setattr(view, "Features", None)
    project.box(60, 40, 20, 20)
    assert "from 1.png" in project.do("POST", "/fill")["photo"]["fills"][1]["summary"]


def test_filling_again_replaces_the_last_fill_and_obeys_new_guides(client, fills):
    project = Remote(client, *map(png, stereo_pair()))
    project.box(100, 70, 40, 36)
    project.do("POST", "/fill")
    project.box(0, 0, 30, 20, picture=2, layer="avoid")
    project.box(5, 5, 9, 9, layer="avoid")
    assert len(project.do("POST", "/fill?again=true")["photo"]["fills"]) == 1
    first, second = fills
    assert np.array_equal(second.hole, first.hole)
    assert np.array_equal(second.scene.photo.pixels, stereo_pair()[0])
    assert np.array_equal(second.scene.references[0].avoid, rectangle(0, 0, 30, 20, (240, 180)))
    assert np.array_equal(second.avoid, rectangle(5, 5, 9, 9, (240, 180)))


def test_a_picture_keeps_its_work_while_another_is_the_photo(client):
    project = Remote(client, png(painted(scene(), HOLE)), png(scene()[::-1]))
    project.box(10, 8, 12, 9)
    project.do("POST", "/fill")
    filled = project.result()
    assert project.do("PUT", "/photo/2")["photo"]["fills"] == []
    assert np.array_equal(displayed(project.result()), scene()[::-1])
    assert project.do("DELETE", "/pictures/2")["photo"]["id"] == 1
    assert project.result() == filled


def test_painting_goes_on_during_a_fill_and_waits_for_the_next(client, held):
    project = Remote(client, png(scene()))
    project.box(10, 8, 12, 9)
    with ThreadPoolExecutor() as pool:
        filling = pool.submit(project.do, "POST", "/fill")
        held.started.wait(PATIENCE)
        later = project.box(40, 30, 5, 5)["photo"]["hole"][-1]
        second_fill = project.ask("POST", "/fill", json={})
        held.released.set()
    assert second_fill.status_code == 429
    assert filling.result()["photo"]["hole"] == [later]


def test_a_fill_whose_marks_were_undone_meanwhile_is_dropped(client, held):
    project = Remote(client, png(scene()))
    project.box(10, 8, 12, 9)
    with ThreadPoolExecutor() as pool:
        filling = pool.submit(project.ask, "POST", "/fill", json={})
        held.started.wait(PATIENCE)
        project.do("POST", "/undo")
        held.released.set()
    assert filling.result().status_code == 409
    assert project.do("GET")["photo"]["fills"] == []


def test_tiles_show_the_real_pixels_and_a_fill_is_kept_as_small_patches(client):
    photo = cv2.resize(stereo_pair()[0], (1101, 700))
    project = Remote(client, png(photo))
    project.box(505, 20, 14, 10)
    project.box(1080, 680, 10, 10)
    project.do("PATCH", "/settings", grow=0)
    fill = project.do("POST", "/fill")["photo"]["fills"][0]
    assert sum((right - left) * (bottom - top) for left, top, right, bottom in fill["boxes"]) == 240

    def whole(layer, query, mode):
        tiles = [[project.file(f"/pictures/1/{layer}/0/{x}/{y}{query}") for x in range(3)] for y in range(2)]
        return np.vstack([np.hstack([displayed(tile, mode) for tile in row]) for row in tiles])

    result, after = displayed(project.result()), f"?fill={fill['id']}"
    assert np.array_equal(whole("pixels", "", "RGB"), photo)
    assert np.array_equal(whole("pixels", after, "RGB"), result)
    assert np.array_equal(whole("sources", after, "RGBA")[..., 3], displayed(project.result("mask"), "L"))
    overview = displayed(project.file(f"/pictures/1/pixels/2/0/0{after}"))
    assert error(overview, cv2.resize(result, (276, 175), interpolation=cv2.INTER_AREA)) < 5
    assert project.ask("GET", "/pictures/1/pixels/0/3/0").status_code == 404


@pytest.mark.parametrize("kind", FORMATS, ids=lambda kind: kind.name)
def test_every_format_is_shown_and_comes_back_as_itself(client, kind):
    project = Remote(client, encode(load_picture(scene()), kind))
    assert error(displayed(project.file("/pictures/1/pixels/0/0/0")), scene()) < 4
    assert project.ask("GET", "/pictures/1/download/0").headers["content-type"] == kind.media_type


def test_a_clip_is_only_ever_a_reference(client, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", [stereo_pair()[1]] * 2).read_bytes()
    project = Remote(client, clip, png(stereo_pair()[0]))
    shown = project.do("POST", "/align")
    assert (shown["photo"]["id"], shown["references"][0]["status"]) == (2, "aligned")
    assert "only be a reference" in project.ask("PUT", "/photo/1").json()["detail"]


def test_passers_by_are_found_and_become_the_hole(client):
    left, right = stereo_pair()
    project = Remote(client, png(painted(left, PAIR_HOLE)), png(left), png(right))
    found = project.do("POST", "/passers-by")["photo"]["sightings"]
    project.do("PATCH", "/passers-by", remove=[each["id"] for each in found if each["passing"]])
    hole = displayed(project.result("mask"), "L") > 0
    assert hole[PAIR_HOLE].all()
    assert hole.mean() < 0.25


@pytest.mark.parametrize(
    ("path", "request_body", "words"),
    [
        ("/pictures?name=a.jpg", {"content": file_bytes(scene(), "JPEG")[:900]}, "a.jpg: the file is damaged"),
        ("/pictures?name=copy.png", {"content": png(scene())}, "already here"),
        ("/mask?name=m.png", {"content": png(HOLE & False)}, "m.png: the mask is empty"),
        ("/mask?name=m.png", {"content": png(HOLE.T)}, "m.png: it is 48x64"),
        ("/fill", {"json": {}}, "Nothing is painted"),
        ("/fill?again=true", {}, "Nothing has been filled"),
        ("/regions/refill", {"json": {"ids": [7]}}, "That fill has been undone"),
        ("/selection", {}, "--no-recognise"),
        ("/passers-by", {"json": {}}, "Add another photo"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_are_in_plain_words_and_change_nothing(client, path, request_body, words):
    project = Remote(client, png(scene()))
    before = project.do("GET")
    assert words in project.ask("POST", path, **request_body).json()["detail"]
    assert project.do("GET") == before


def test_a_speckled_mask_is_kept_exactly_but_outlined_coarsely():
    speckles = np.random.default_rng(0).random((600, 800)) < 0.2
    region = marks.Bitmap.of(speckles)
    assert np.array_equal(marks.painted([marks.Mark(region)], (800, 600)), speckles)
    assert sum(map(len, region.describe()["paths"])) <= 20_000


def test_one_project_is_bounded(tmp_path):
    project = Shelf(tmp_path, Limits(project_bytes=50_000, megapixels=1), Options()).new()
    with pytest.raises(Refusal, match=r"0\.05 MB"):
        project.add("a.png", png(stereo_pair()[0]))
    with pytest.raises(InputError, match="1 megapixels"):
        project.add("a.png", png(np.zeros((1001, 1000), np.uint8)))
    assert project.state.sheets == ()
