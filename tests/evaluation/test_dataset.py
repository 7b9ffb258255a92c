import json

import cv2
import numpy as np
import pytest

from viewfill import InputError
from viewfill.cli import main
from viewfill.datasets.footage import find_footage
from viewfill.datasets.protocol import Protocol
from viewfill.datasets.rooms import render_scene
from viewfill.datasets.silhouettes import load_silhouettes, place_hole
from viewfill.datasets.two_views import TwoViews
from viewfill.evaluation.cases import read_cases
from viewfill.evaluation.dataset import HOLE_AREAS, read_samples
from viewfill.evaluation.preparation import prepare

WALL = cv2.resize(
    np.random.default_rng(0).integers(256, size=(32, 160, 3), dtype=np.uint8), (640, 128), interpolation=cv2.INTER_CUBIC
)


def write_pan(folder, pace, count=5):
    """Frames named by timestamps of unequal length, as RealEstate10K's are."""
    folder.mkdir(parents=True)
    for number in range(count):
        cv2.imwrite(str(folder / f"{99_000 + 500 * number}.png"), WALL[:, pace * number :][:, :128])
    return folder


def test_a_rendered_reference_warped_by_its_truth_is_the_photo():
    for seed in range(3):
        room = render_scene(128, np.random.default_rng(seed), [WALL])
        for reference, truth in zip(room.pictures[1:], room.truths, strict=True):
            warped = cv2.remap(reference, ((truth.landing + 1) * 64 - 0.5).astype(np.float32), None, cv2.INTER_LINEAR)
            in_view = np.abs(truth.landing).max(2) < 0.98
            aligned, unaligned = (cv2.absdiff(view, room.pictures[0])[in_view] for view in (warped, reference))
            assert np.median(aligned) <= 2 and aligned.mean() < unaligned.mean() / 2


def test_stereo_agrees_with_a_rendered_truth():
    room = render_scene(256, np.random.default_rng(1), [WALL])
    found, truth = TwoViews(room.pictures[0], room.pictures[1:]).truth(0), room.truths[0]
    sure = found.weight > 0.3
    assert sure.mean() > 0.1 and np.median(np.abs(found.landing - truth.landing)[sure]) < 1 / 128
    plane = np.c_[np.argwhere(sure), np.ones(sure.sum())]
    reliefs = [
        depth - plane @ np.linalg.lstsq(plane, depth)[0]
        for depth in (found.inverse_depth[sure], truth.inverse_depth[sure])
    ]
    assert np.corrcoef(*reliefs)[0, 1] > 0.7


def test_only_triplets_that_overlap_by_60_to_80_percent_are_kept(tmp_path):
    for name, pace in (("slow", 2), ("right", 13), ("fast", 26)):
        write_pan(tmp_path / "clips" / name, pace)
    (sample,) = prepare([tmp_path / "clips"], tmp_path / "set", Protocol(gap=2, size=128, stereo=False))
    assert sample.scene == "right"
    for view, shift in (("photo", 0), ("near", 26), ("far", 52)):
        assert cv2.absdiff(sample.picture(view), WALL[:, shift : shift + 128, ::-1]).mean() < 5


def test_a_scene_is_never_on_both_sides_of_the_split(tmp_path):
    for number in range(6):
        write_pan(tmp_path / "clips" / f"scene{number}", 20, count=4)
    prepare([tmp_path / "clips"], tmp_path / "set", Protocol(gap=1, per_scene=2, size=128, test_share=50, stereo=False))
    train, test = (read_samples(tmp_path / "set", split) for split in ("train", "test"))
    assert train and test and len(train) + len(test) == 12
    assert not {sample.scene for sample in train} & {sample.scene for sample in test}
    assert len(read_cases(tmp_path / "set")) == 4 * len(test)


def test_workers_prepare_the_same_data_set(tmp_path):
    write_pan(tmp_path / "clips" / "scene", 20, count=4)
    for workers in (0, 1):
        protocol = Protocol(gap=1, per_scene=2, size=128, stereo=False)
        prepare([tmp_path / "clips"], tmp_path / str(workers), protocol, workers=workers)
    alone, shared = (
        {path.relative_to(tmp_path / name): path.read_bytes() for path in (tmp_path / name).rglob("*.*")}
        for name in "01"
    )
    assert len(alone) == 12 and alone == shared


def test_a_camera_file_picks_the_frames_of_an_uncut_video(tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "tour.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (96, 64))
    for number in range(20):
        video.write(np.full((64, 96, 3), 10 * number, np.uint8))
    video.release()
    assert len(find_footage(tmp_path)[0].frames) == 20
    (tmp_path / "tour.txt").write_text("address\n500000 0.5 0.9\n600000 0.5 0.9\n1200000 0.5 0.9\n")
    frames = list(find_footage(tmp_path)[0].read([0, 2], 64))
    assert [frame.shape for frame in frames] == [(64, 64, 3)] * 2
    np.testing.assert_allclose([frame.mean() for frame in frames], [50, 120], atol=3)


def test_holes_come_from_cocos_people_at_both_sizes(tmp_path):
    triangle, square = [[10, 10, 210, 10, 110, 310]], [[0, 0, 300, 0, 300, 300, 0, 300]]
    annotations = [(1, triangle), (2, square), (1, {"counts": [0, 9], "size": [3, 3]})]
    coco = {
        "categories": [{"id": 1, "name": "person"}, {"id": 2, "name": "car"}],
        "annotations": [{"category_id": kind, "segmentation": shape, "area": 30_000} for kind, shape in annotations],
    }
    (tmp_path / "instances.json").write_text(json.dumps(coco))
    silhouettes, rng = load_silhouettes(tmp_path / "instances.json"), np.random.default_rng(0)
    for low, high in list(HOLE_AREAS.values()) * 5:
        hole = place_hole(silhouettes, 200, (low, high), rng)
        assert low <= hole.mean() <= high
        assert hole.sum() / (hole.any(0).sum() * hole.any(1).sum()) == pytest.approx(0.5, abs=0.05)


def test_masks_too_thin_for_a_hole_are_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "line.png"), np.eye(100, dtype=np.uint8) * 255)
    with pytest.raises(InputError, match="too thin"):
        place_hole(load_silhouettes(tmp_path), 64, HOLE_AREAS["large"], np.random.default_rng(0))


def test_a_data_set_of_another_format_is_refused(tmp_path):
    (tmp_path / "dataset.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="format is 99"):
        read_samples(tmp_path, "train")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to prepare"),
        (["absent"], "no such file"),
        (["clips"], "Change --gap"),
        (["clips", "--gap", "0"], "gap must be"),
        (["--rendered", "1", "--masks", "clips/99000.png"], "COCO"),
    ],
)
def test_the_command_explains_bad_input(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_pan(tmp_path / "clips", 10)
    assert main(["dataset", *arguments, "-o", "set"]) == 2
    assert message in capsys.readouterr().err
