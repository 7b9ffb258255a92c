import os
from pathlib import Path

import pytest

from viewfill import InputError
from viewfill.batch import Folders, Job

each = pytest.mark.parametrize


@pytest.fixture
def lay_out(put):
    def lay_out(names):
        for name in names.split():
            put(name, b"")

    return lay_out


def jobs(photos="p", output="out", masks=None, references=None):
    folders = Folders(Path(photos), Path(output), masks and Path(masks), references and Path(references))
    return {job.output.as_posix(): job for job in folders.jobs()}


def names(paths):
    return [Path(os.path.relpath(path)).as_posix() for path in paths]


def test_pictures_are_mirrored_and_strays_skipped(lay_out, caplog):
    lay_out("p/a.JPG p/x/y/b.heic p/notes.txt p/c.GIF p/._a.JPG p/.cache/d.png p/__MACOSX/e.jpg p/@eaDir/a.JPG/s.jpg")
    with caplog.at_level("INFO", "viewfill"):
        assert list(jobs()) == ["a.JPG", "x/y/b.heic"]
    assert "1 .gif, 1 .txt" in caplog.text


def test_other_roles_inside_the_photos_are_not_photos(lay_out, put):
    lay_out("p/a.jpg p/out/a.jpg p/m/a.png p/r/a/1.jpg")
    assert list(jobs("p", "p/out", "p/m", "p/r")) == ["a.jpg"]
    put("q/a.jpg"), put("q/logo.png")
    assert {name: names([job.mask]) for name, job in jobs("q", masks="q/logo.png").items()} == {"a.jpg": ["q/logo.png"]}


def test_links_are_followed_but_not_round_in_circles(lay_out):
    lay_out("p/a.jpg elsewhere/b.jpg")
    Path("p/linked").symlink_to("../elsewhere")
    Path("elsewhere/back").symlink_to("../p")
    Path("elsewhere/here").symlink_to(".")
    assert list(jobs()) == ["a.jpg", "linked/b.jpg"]


@each(
    ("photo", "masks", "expected"),
    [
        ("a.jpg", "A.PNG a.json", "A.PNG"),
        ("a.jpg", "A.png a.tif", "a.tif"),
        ("a.jpg", "a.jpg.png a.png", "a.jpg.png"),
        ("a.b.jpg", "a.png a.b.png", "a.b.png"),
        ("x/a.jpg", "X/a.png a.png", "X/a.png"),
        ("x/a.jpg", "a.png y/a.png", "a.png"),
        ("caf\u00e9.jpg", "cafe\u0301.png", "cafe\u0301.png"),
    ],
)
def test_which_mask_is_a_photos(lay_out, photo, masks, expected):
    lay_out(" ".join([f"p/{photo}", *(f"m/{mask}" for mask in masks.split())]))
    assert jobs(masks="m")[photo].mask.samefile(Path("m", expected))


def test_nothing_is_guessed(lay_out):
    lay_out("p/none.jpg p/two.jpg m/two.png m/two.tif p/a.jpg p/x/a.jpg m/a.png p/x/b.jpg p/y/b.jpg m/x/b.png")
    lay_out("m/y/b.png r/b/1.jpg")
    problems = {name: job.problem for name, job in jobs(masks="m", references="r").items()}
    assert problems["a.jpg"] is None
    assert "no mask" in problems["none.jpg"]
    assert "two.png and" in problems["two.jpg"]
    assert all("several folders" in problems[name] for name in ("x/a.jpg", "x/b.jpg", "y/b.jpg"))


def test_references_come_from_the_photos_folder_or_else_the_library(lay_out):
    lay_out("p/a.jpg p/x/b.jpg p/c.jpg r/A/1.jpg r/A/more/2.MOV r/A/notes.txt r/x/b/3.png r/4.jpg r/x/5.jpg r/6.mp4")
    found = jobs(references="r")
    assert {name: (names(job.references), job.pick_references) for name, job in found.items()} == {
        "a.jpg": (["r/A/1.jpg", "r/A/more/2.MOV"], False),
        "x/b.jpg": (["r/x/b/3.png"], False),
        "c.jpg": ([], True),
    }
    assert names(Folders(Path("p"), Path("out"), references=Path("r")).library()) == ["r/4.jpg", "r/x/5.jpg"]


@each(
    ("roles", "cause"),
    [
        ({"output": "p/../p"}, "replace the inputs"),
        ({"output": "m", "masks": "m"}, "replace the inputs"),
        ({"masks": "p"}, "cannot be told"),
        ({"masks": "absent"}, "cannot be read"),
        ({"references": "absent"}, "cannot be listed"),
        ({"photos": "text"}, "holds no JPEG"),
    ],
)
def test_a_layout_that_cannot_work_is_refused(lay_out, roles, cause):
    lay_out("p/a.jpg m/a.png text/a.txt")
    with pytest.raises(InputError, match=cause):
        jobs(**roles)


def test_each_folder_is_a_burst(put):
    for name in "a/1.jpg", "a/2.jpg", "a/walk.mp4", "day/b/1.heic", "day/b/1.jpg", "day/b/2.jpg", "clips/only.mp4":
        put(f"bursts/{name}", b"")
    for number in range(100, 230):
        put(f"bursts/long/{number}.jpg", b"")
    first, second, long = Folders("bursts", "out").bursts(keep="3,4")
    assert first == Job(
        "bursts/a/1.jpg", "a/1.jpg", None, ["bursts/a/2.jpg", "bursts/a/walk.mp4"], "clean", {"keep": (3, 4)}
    )
    assert (second.output, second.references) == (Path("day/b/1.jpg"), (Path("bursts/day/b/2.jpg").absolute(),))
    assert len(long.references) <= 64 and long.references[-1].stem > "225"


def test_a_raw_file_gives_a_tiff_unless_the_camera_saved_a_picture_beside_it(lay_out):
    lay_out("p/1.CR3 p/1.JPG p/2.dng r/2/a.nef r/2/a.jpg r/2/b.nef")
    found = jobs(references="r")
    assert {output: job.photo.name for output, job in found.items()} == {"1.JPG": "1.JPG", "2.tif": "2.dng"}
    assert names(found["2.tif"].references) == ["r/2/a.jpg", "r/2/b.nef"]
