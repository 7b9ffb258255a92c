import json
import shutil

import cv2
import numpy as np
import pytest

import viewfill
from viewfill.cli import main
from viewfill.datasets.protocol import Protocol
from viewfill.evaluation.cases import read_cases
from viewfill.evaluation.preparation import prepare

PATCHES = "--method", "patches", "--effort", "fast"


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rooms")
    prepare([], folder, Protocol(rendered=1, size=160, test_share=100, seed=79))
    return folder


def evaluate(rooms, tmp_path, *arguments):
    assert main(["eval", str(rooms), "--json", str(tmp_path / "tables.json"), *map(str, arguments)]) == 0
    return json.loads((tmp_path / "tables.json").read_text())["tables"]


def test_the_baseline_is_measured_beside_a_method_by_every_measure(rooms, tmp_path):
    (table,) = evaluate(
        rooms, tmp_path, "--table", "overall", "--suite", "small-near", *PATCHES, "--also", "homography"
    )
    assert [column["name"] for column in table["columns"]] == ["PSNR", "SSIM", "lines", "wrong", "foreign", "detail"]
    decibels, _, lines, wrong, *_ = table["rows"]["homography"]
    assert list(table["rows"]) == ["patches", "homography"] and decibels > 36 and lines > 50 and wrong < 1


def test_any_suite_can_be_measured(rooms, tmp_path, capsys):
    folder, cases = shutil.copytree(rooms, tmp_path / "own"), json.loads((rooms / "cases.json").read_text())
    (folder / "cases.json").write_text(json.dumps([cases[0] | {"suite": name} for name in ("near", "very near")]))
    for arguments, suites in ((), {"near", "very near"}), (("--suite", "very near"), {"very near"}):
        (table,) = evaluate(folder, tmp_path, "--table", "1", *PATCHES, *arguments)
        assert {column["group"] for column in table["columns"]} == suites
    assert main(["eval", str(folder), "--suite", "far"]) == 2
    assert "no suite 'far'" in capsys.readouterr().err


def test_an_option_reaches_the_methods_that_use_it_and_is_refused_if_none_does(rooms, tmp_path, capsys):
    for arguments in (
        ["--no-polish", "--also", "homography"],
        ["--table", "3", "--also", "patches"],
        ["--table", "4", "--refine"],
        ["--table", "poses", "--method", "patches"],
        ["--write-inputs", str(tmp_path), "--json", str(tmp_path / "tables.json")],
    ):
        assert main(["eval", str(rooms), *arguments]) == 2
        assert "apply to" in capsys.readouterr().err
    pytest.importorskip("transformers")
    np.save(tmp_path / "flat.npy", np.ones((8, 8)))
    arguments = "--table", "1", "--suite", "small-near", *PATCHES, "--also", "3dfill", "--depth", tmp_path / "flat.npy"
    polished, rough = (evaluate(rooms, tmp_path, *arguments, flag)[0]["rows"] for flag in ("--polish", "--no-polish"))
    assert polished["patches"] == rough["patches"] and polished["3dfill"] != rough["3dfill"]


def test_no_method_sees_what_is_in_the_hole(rooms, tmp_path, monkeypatch):
    shown, fill = [], viewfill.fill

    def spy(photo, hole, *others, **options):
        shown.append(photo[hole])
        return fill(photo, hole, *others, **options)

    monkeypatch.setattr(viewfill, "fill", spy, raising=False)
    quality, speed, _ = evaluate(rooms, tmp_path, "--effort", "fast", "--no-recognise", "--also", "patches")
    assert list(quality["rows"]) == list(speed["rows"]) == ["auto", "patches"]
    assert len(shown) >= 8 and not any(pixels.any() for pixels in shown)
    assert main(["eval", str(rooms), "--write-inputs", str(tmp_path)]) == 0
    photo, mask = (cv2.imread(str(tmp_path / f"small-near/000000-{part}.png")) for part in ("photo", "mask"))
    assert photo.any() and mask.any() and not photo[mask > 0].any()


def test_another_tools_folder_is_scored_and_its_name_stays_text(rooms, tmp_path, capsys):
    oracle = tmp_path / "<b>oracle"
    for case in read_cases(rooms):
        (oracle / case.label).parent.mkdir(parents=True)
        shutil.copy(case.truth, oracle / f"{case.label}.jpg")
    arguments = "--table", "1", *PATCHES, "--results", oracle, "--html", tmp_path / "gallery.html"
    (table,) = evaluate(rooms, tmp_path, *arguments)
    assert table["rows"][f"{oracle}/"][1::2] == pytest.approx([1] * 4)
    assert "LPIPS" not in {column["name"] for column in table["columns"]}
    assert "LPIPS was not measured" in capsys.readouterr().out
    page = (tmp_path / "gallery.html").read_text()
    assert "&lt;b&gt;oracle" in page and "<b>" not in page and page.count("<img") == 4 * 5

    shutil.rmtree(oracle / "large-far")
    assert main(["eval", str(rooms), *map(str, arguments)]) == 2
    assert "large-far/000000.png" in capsys.readouterr().err


def test_the_ablations_the_focal_sweep_and_lpips(rooms, tmp_path):
    pytest.importorskip("transformers")
    rng, weights = np.random.default_rng(0), {}
    for layer, (inputs, side) in enumerate([(3, 11), (8, 5), (8, 3), (8, 3), (8, 3)]):
        weights |= {
            f"conv{layer}.weight": rng.normal(size=(8, inputs, side, side)),
            f"conv{layer}.bias": np.zeros(8),
            f"lin{layer}": np.ones(8),
        }
    np.savez(tmp_path / "lpips.npz", **weights)
    np.save(tmp_path / "flat.npy", np.ones((8, 8)))
    options = "--lpips", tmp_path / "lpips.npz", "--depth", tmp_path / "flat.npy", "--no-polish"
    ablations, focals = (table["rows"] for table in evaluate(rooms, tmp_path, "--table", "3", "--table", "4", *options))
    assert len({tuple(row) for row in ablations.values()}) == 6 and len({tuple(row) for row in focals.values()}) == 5
    assert focals["750"][0] == pytest.approx(ablations["whole"][0], abs=0.5)  # which starts at 750, and may leave it
    assert all(ablations["whole"][score] > ablations["w/o IA"][score] for score in (0, 1))  # PSNR and SSIM
    assert ablations["whole"][2] > 0

    # Random weights cannot rank two fills by eye, but they must rank more noise as further away.
    from viewfill.evaluation.lpips import Lpips

    lpips, picture = Lpips(tmp_path / "lpips.npz"), rng.integers(80, 170, (96, 96, 3), np.uint8)
    noisy = [lpips.features(picture + rng.integers(level, size=picture.shape, dtype=np.uint8)) for level in (1, 9, 80)]
    same, near, far = (lpips.distance(lpips.features(picture), features) for features in noisy)
    assert same == 0 < near < far


def test_both_pose_networks_beat_no_motion_on_new_rooms(tmp_path):
    pytest.importorskip("transformers")
    from viewfill.learned import inverse_depth

    samples = prepare([], tmp_path, Protocol(rendered=4, size=192, test_share=100, seed=80))
    try:
        inverse_depth("dpt", viewfill.images.load_picture(samples[0].picture()), (8, 8))
    except viewfill.InputError as error:
        if "download" not in str(error):
            raise
        pytest.skip(str(error))
    for table in evaluate(tmp_path, tmp_path, "--table", "poses"):
        still, found = table["rows"].values()
        assert found[0] < still[0] / 2 and found[2] < still[2] / 4


@pytest.mark.parametrize("change", [{"name": "../../elsewhere"}, {"suite": ".."}])
def test_a_case_cannot_name_a_path_outside_the_folder(rooms, tmp_path, change):
    cases = json.loads((rooms / "cases.json").read_text())
    (tmp_path / "cases.json").write_text(json.dumps([cases[0] | change]))
    with pytest.raises(viewfill.InputError, match="no readable"):
        read_cases(tmp_path)
