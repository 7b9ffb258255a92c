"""Files into the browser and out of it."""

import threading

import av
import numpy as np
import pytest
from playwright.sync_api import expect
from psd_tools import PSDImage
from samples import PAIR_HOLE, displayed, error, has_magenta
from web.page import PHOTO, REFERENCE, TRUTH
from web.serving import PATIENCE, png

from viewfill.result import Result


def test_a_download_asks_about_paint_that_is_not_filled(pair):
    pair.paint_the_hole()
    pair.press("Control+s")
    pair.shows("#question", "has not been filled")
    pair.button("Cancel").click()
    unfilled = pair.download(answer="Download as it is")
    assert unfilled.suggested_filename == "a-copy.png" and has_magenta(displayed(unfilled.path()))
    filled = pair.download(answer="Fill and download")
    assert filled.suggested_filename == "a-filled.png" and not has_magenta(displayed(filled.path()))


def test_a_downloaded_mask_is_not_widened_again(pair):
    pair.paint_the_hole()
    before_the_fill = pair.mask()
    pair.press("Enter")
    file = pair.download("mask").path()
    pair.press("Control+z", "Control+z")
    pair.pick("#mask-picker", {"mask.png": file.read_bytes()})
    pair.press("Enter")
    expect(pair.button("Fill again")).to_be_visible()
    assert np.array_equal(pair.mask(), displayed(file, "L") > 0) and np.array_equal(pair.mask(), before_the_fill)


def test_layers_hold_every_fill_and_more_of_the_reference_than_was_used(pair):
    pair.fill_the_hole()
    pair.box(40, 120, 60, 140)
    pair.press("Enter")
    download = pair.download("layers")
    file = PSDImage.open(download.path())
    assert download.suggested_filename == "a-layers.psd" and [layer.name for layer in file][:2] == ["Photo", "b.png"]
    assert error(np.asarray(file.composite(ignore_preview=True).convert("RGB")), pair.result()) < 0.1
    assert np.array_equal(np.asarray(file[0].topil().convert("RGB")), PHOTO)
    assert (file[1].numpy("shape") > 0).sum() > 1.5 * pair.mask().sum()


def test_a_slow_download_shows_that_it_is_at_work_and_can_be_cancelled(pair, monkeypatch):
    released, encode = threading.Event(), Result.encode
    monkeypatch.setattr(Result, "encode", lambda *arguments: released.wait(PATIENCE) and encode(*arguments))
    pair.press("Control+s")
    pair.shows("#downloading:visible", "preparing the download")
    pair.button("Cancel").click()
    expect(pair.page.locator("#downloading")).to_be_hidden()
    expect(pair.alerts).to_have_count(0)
    released.set()
    assert has_magenta(pair.result())


def drop(editor, *paths):
    """As from the desktop, so that the page gets real entries of the file system."""
    devices = editor.page.context.new_cdp_session(editor.page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    for kind in "dragEnter", "dragOver", "drop":
        devices.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 300, "data": data})


def test_a_dropped_folder_opens_its_pictures_in_order(editor, tmp_path):
    folder = tmp_path / "card" / "DCIM"
    folder.mkdir(parents=True)
    expect(editor.button("Try the demo")).to_be_visible()
    drop(editor, folder)
    expect(editor.alerts).to_contain_text("no pictures in that folder")
    files = {"IMG_10.PNG": png(REFERENCE), "IMG_9.png": png(PHOTO), "._IMG_9.png": b"fork", "notes.txt": b"words"}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    drop(editor, folder.parent)
    editor.shows("#photo-card", "IMG_9.png")
    editor.shows(".card.aligned", "IMG_10.PNG")
    expect(editor.alerts).to_have_count(0)


def test_a_file_over_the_limit_is_refused_by_name_and_the_others_open(editor, tmp_path):
    large, photo = tmp_path / "film.mov", tmp_path / "a.png"
    photo.write_bytes(png(PHOTO))
    with large.open("wb") as file:
        file.truncate(200_000_001)
    editor.page.set_input_files("#pictures-picker", [large, photo])
    editor.shows(".card.photo", "a.png")
    expect(editor.alerts).to_contain_text("film.mov: 201 MB is over the limit of 200 MB")
    assert not any("film.mov" in url for url in editor.requests)
    editor.paint_the_hole()
    expect(editor.alerts).to_have_count(0)


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv420p10le"])
def test_a_phones_hevc_clip_serves_as_a_reference(editor, tmp_path, pixel_format):
    """As a phone writes it: QuickTime, tagged hvc1, lying on its side with a matrix that turns it upright."""
    with av.open(tmp_path / "IMG_1.MOV", "w") as clip:
        settings = {"crf": "14", "preset": "ultrafast", "x265-params": "log-level=none"}
        stream = clip.add_stream("libx265", 30, settings, width=180, height=240, pix_fmt=pixel_format)
        stream.codec_context.codec_tag = "hvc1"
        stream.set_display_rotation(-90)
        views = (np.ascontiguousarray(np.rot90(np.roll(REFERENCE, step, 1))) for step in range(3))
        for frame in *(av.VideoFrame.from_ndarray(view, "rgb24") for view in views), None:
            clip.mux(stream.encode(frame))
    editor.add({"a.png": PHOTO, "IMG_1.MOV": (tmp_path / "IMG_1.MOV").read_bytes()})
    editor.fill_the_hole()
    editor.shows("#notices", "from IMG_1.MOV")
    assert error(editor.result()[PAIR_HOLE], TRUTH[PAIR_HOLE]) < 22
    editor.choose("IMG_1.MOV", "Never copy this")
    at = editor.locate((240, 180), "reference")
    assert at(240, 0)[0] - at(0, 0)[0] > at(0, 180)[1] - at(0, 0)[1]
