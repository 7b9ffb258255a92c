import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import PAIR_HOLE, painted, stereo_pair
from skimage import data

import viewfill
from viewfill.batch.library import FEATURE, Index

pytestmark = pytest.mark.usefixtures("inline_pool")

RUN = "photos --masks mask.png --references library -o out"


@pytest.fixture
def library(put):
    put("mask.png", PAIR_HOLE)
    face = data.astronaut()
    for name, (photo, other) in {
        "engine": stereo_pair(),
        "face": (face[20:200, 100:340], face[40:220, 90:330]),
    }.items():
        put(f"photos/{name}.png", painted(photo, PAIR_HOLE))
        put(f"library/{name}-2.jpg", other)
    put("photos/lonely.png", data.coffee()[100:280, 200:440])
    put("library/cat.jpg", data.chelsea())
    put("library/blank.png", np.zeros((50, 50), np.uint8))


def picks(lines):
    return {name: [Path(path).name for path in line["references"]] for name, line in lines.items()}


def test_each_photo_gets_the_views_of_its_own_scene(library, batch, put, report):
    shutil.copy("photos/engine.png", "library/copy.png")
    put("library/broken.jpg", b"junk")
    assert "Not used as a reference" in batch(RUN).err
    assert picks(report()) == {"engine.png": ["engine-2.jpg"], "face.png": ["face-2.jpg"], "lonely.png": []}
    assert "No picture" in report()["lonely.png"]["warnings"][0]
    single = viewfill.fill("photos/engine.png", "mask.png", ["library/engine-2.jpg"])
    assert Path("out/engine.png").read_bytes() == single.encode("png")


def test_the_library_is_read_once_and_a_change_redoes_only_whom_it_concerns(library, batch, put, inline_pool):
    def work_of_a_run():
        inline_pool.calls.clear()
        batch(RUN)
        return [inline_pool.calls.count(step) for step in ("_sign", "_build", "_choose", "_do")]

    assert work_of_a_run() == [4, 1, 3, 3]
    assert work_of_a_run() == [0, 0, 0, 0]
    put("library/cup.jpg", data.coffee()[110:290, 190:430])
    assert work_of_a_run() == [1, 1, 3, 1]
    os.utime("library/face-2.jpg", (1, 1))
    assert work_of_a_run() == [1, 1, 3, 1]
    assert len(list(Path("out").rglob("index-*"))) == 1


def test_of_many_views_those_that_show_the_hole_are_picked(batch, put, report):
    face, hole = data.astronaut(), np.zeros((300, 400), bool)
    hole[100:200, 320:380] = True
    put("photos/a.png", painted(face[50:350, 50:450], hole)), put("mask.png", hole)
    for number in range(3):
        put(f"library/beside-{number}.png", face[40 + number : 360, 30:360])
        put(f"library/over-{number}.png", face[30 + number : 330, 110:510])
    batch(f"{RUN} --effort fast")
    assert [name[:4] for name in picks(report())["a.png"]] == ["over"] * 3


def test_a_watermark_does_not_make_photos_alike(batch, put, report):
    mark = np.zeros((180, 240), bool)
    mark[30:150, 50:190] = True
    put("mask.png", mark)
    for name, picture in ("cat", data.chelsea()), ("cup", data.coffee()):
        put(f"photos/{name}.png", np.where(mark[..., None], stereo_pair()[0], picture[:180, :240]))
    batch("photos --masks mask.png --references photos -o out --effort fast")
    assert picks(report()) == {"cat.png": [], "cup.png": []}


def test_a_library_with_nothing_usable_is_no_error(batch, put, report):
    put("photos/a.png"), put("library/broken.jpg", b"junk")
    batch("photos --box 1,1,5,5 --references library -o out")
    assert picks(report()) == {"a.png": []}


@settings(derandomize=True, deadline=None, max_examples=20)
@given(sizes=st.lists(st.sampled_from([0, 40, 200]), max_size=12), place=st.integers(0, 12), seed=st.integers(0, 99))
def test_the_index_finds_a_picture_from_half_of_its_features_with_bits_flipped(tmp_path_factory, sizes, place, seed):
    random, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("index")
    place = min(place, len(sizes))
    files = []
    for number, size in enumerate([*sizes[:place], 100, *sizes[place:]]):
        signature = np.zeros(size, FEATURE)
        signature["code"] = random.integers(0, 256, signature["code"].shape)
        files.append(folder / f"{number}.npy")
        np.save(files[-1], signature)
    Index.build(folder, [file.stem for file in files], files)

    index, query = Index(folder), np.load(files[place])[::2]
    query["code"] ^= np.packbits(random.random((len(query), 256)) < 0.1, axis=1)
    assert index.likeliest(query, 3) == [place]
    assert index.name(place) == str(place)
    assert np.array_equal(index.signature(place), np.load(files[place]))
