import os
import shutil
import socket
import subprocess
import sys
import tarfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tiny_models

pytest.importorskip("accelerate")

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from viewfill import InputError
from viewfill.cli import main
from viewfill.datasets.protocol import Protocol
from viewfill.evaluation.dataset import read_samples
from viewfill.evaluation.preparation import prepare
from viewfill.images import load_picture
from viewfill.learned.method import Modules, fill
from viewfill.learned.weights import load_trained
from viewfill.options import Options
from viewfill.training.batches import resident, shuffled
from viewfill.training.depth_stage import depth_stage
from viewfill.training.loop import Pace
from viewfill.training.pose_stages import pose3d_stage
from viewfill.training.presets import PRESETS, STAGES, Schedule
from viewfill.training.runner import train
from viewfill.training.stage import Run

SMALL = Schedule(epochs=1, batch=2, rate=3e-3, width=8, side=64)
FORMAT_1 = Path(__file__).parent / "format-1"
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    prepare([], folder, Protocol(rendered=3, size=96, test_share=0))
    return folder


@pytest.fixture(scope="module")
def preset(tmp_path_factory):
    trunk = tmp_path_factory.mktemp("trunk")
    tiny_models.vgg19(trunk)
    backbone = tiny_models.backbone(tmp_path_factory.mktemp("backbone"))
    schedules = dict.fromkeys(STAGES, SMALL) | {"depth": replace(SMALL, side=56)}
    return replace(PRESETS["cpu"], **schedules, trunk=str(trunk), backbone=backbone, most_fills=2)


@pytest.fixture(scope="module")
def trained(data, preset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train([data], folder, preset, Pace(steps=20), onnx=True)
    return folder


def events(folder, stage):
    return EventAccumulator(str(folder / "logs" / stage)).Reload()


def difference_of_fills(data, folders, **options):
    sample = read_samples(data, "train")[0]
    job = load_picture(sample.picture()), load_picture(sample.picture("near")), sample.hole("small")
    ours, theirs = (fill(*job, Options(weights=folder, **options), Modules(rejection=False)) for folder in folders)
    assert ours.seen.any()
    return np.abs(ours.layer.astype(int) - theirs.layer).mean()


def depth_command(data, preset, folder, steps):
    options = "--stage", "depth", "--backbone", preset.backbone, "--steps", steps, "--checkpoint-seconds", 0
    return [sys.executable, "-m", "viewfill", "train", *map(str, (data, "-o", folder, *options))]


def test_every_stage_logs_its_losses_and_pictures(trained):
    for stage, loss in zip(STAGES, ("rendered", "eq2", "eq4", "adversary"), strict=True):
        values = [event.value for event in events(trained, stage).Scalars(f"{stage}/{loss}")]
        assert len(values) == 20 and np.isfinite(values).all() and events(trained, stage).Images(stage)


@pytest.mark.parametrize(("build", "losses"), [(depth_stage, ["rendered"]), (pose3d_stage, ["far", "near"])])
def test_training_lowers_the_losses_of_a_fixed_batch(data, preset, trained, build, losses):
    stage = build(Run(trained, read_samples(data, "train"), preset))
    (batch,), verdicts = shuffled(stage.items, stage.example, 16, 0, 0, range(1)), []
    for state in (stage.network, load_trained(build.__name__.removesuffix("_stage"), trained)):
        stage.network.load_state_dict(state.state_dict())
        tiny_models.torch.manual_seed(0)
        verdicts.append(stage.objective(batch).losses)
    assert all(verdicts[1][loss] < verdicts[0][loss] for loss in losses)


def test_onnx_files_alone_give_the_same_fill(data, trained, tmp_path):
    for path in trained.glob("*.onnx"):
        shutil.copy(path, tmp_path)
    assert len(list(tmp_path.iterdir())) == len(STAGES)
    assert difference_of_fills(data, [trained, tmp_path], polish=False) < 0.05


def test_the_papers_losses_alone_train_with_another_depth_model(data, preset, tmp_path):
    paper = replace(PRESETS["paper"], pose3d=SMALL, pose2d=SMALL, inpaint=SMALL, trunk=preset.trunk, most_fills=2)
    written = train([data], tmp_path / "run", paper, Pace(steps=2), depth=tiny_models.dpt(tmp_path / "dpt"))
    assert [path.stem for path in written] == ["pose3d", "pose2d", "inpaint"]
    assert events(tmp_path / "run", "pose3d").Tags()["scalars"] == ["pose3d/eq2"]
    head = tiny_models.safetensors_torch.load_file(written[0])["near.head.4.weight"]
    assert head.any()  # it starts at zero, so Eq. 2's gradient came through the pose fit


def test_a_killed_run_resumes_to_the_same_weights(data, preset, tmp_path):
    whole, killed = (depth_command(data, preset, tmp_path / name, 6) for name in ("whole", "killed"))
    subprocess.run(whole, check=True, env=ONE_THREAD)
    with subprocess.Popen(killed, env=ONE_THREAD) as process:
        while process.poll() is None and not (tmp_path / "killed/checkpoints/depth.safetensors").exists():
            time.sleep(0.005)
        process.kill()
    assert not (tmp_path / "killed/depth.safetensors").exists()
    assert "resuming" in subprocess.run(killed, check=True, env=ONE_THREAD, capture_output=True, text=True).stderr
    weights = (
        tiny_models.safetensors_torch.load_file(tmp_path / name / "depth.safetensors") for name in ("whole", "killed")
    )
    tiny_models.torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_two_processes_share_each_epoch(data, preset, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        world = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(probe.getsockname()[1]), "WORLD_SIZE": "2"}
    script = (
        "from pathlib import PosixPath, WindowsPath\n"
        "from viewfill.training.presets import Preset, Schedule\n"
        "from viewfill.training.runner import Pace, train\n"
        f"train({[data]!r}, {tmp_path!r}, {replace(preset, pose3d=replace(SMALL, epochs=2))!r}, Pace())"
    )
    ranks = [{"RANK": rank, "LOCAL_RANK": rank, "LOCAL_WORLD_SIZE": "2"} for rank in "01"]
    processes = [subprocess.Popen([sys.executable, "-c", script], env=ONE_THREAD | world | rank) for rank in ranks]
    try:
        assert [process.wait(600) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    assert events(tmp_path, "pose3d").Scalars("pose3d/eq2")[-1].step == 2 * 6 // (2 * SMALL.batch)
    assert {path.stem for path in tmp_path.glob("*.safetensors")} == set(STAGES)


def test_a_timed_run_anneals_to_its_end_and_is_not_repeated(data, preset, tmp_path):
    def run():
        train([data], tmp_path, preset, Pace(seconds=1, resident=True), stages=["depth"])
        return (tmp_path / "checkpoints/depth.safetensors").read_bytes()

    assert run() == run()
    assert events(tmp_path, "depth").Scalars("depth/rendered")


def test_resident_batches_hold_the_same_items_as_loaded_ones():
    source = range(11), lambda item, rng: {"item": np.array(item)}, 4, 0, 5, range(2, 9)
    kept, loaded = ([batch["item"].tolist() for batch in way] for way in (resident(*source, "cpu"), shuffled(*source)))
    assert kept == loaded and len(kept) == 7


def test_a_checkpoint_of_format_1_is_resumed(data, preset, trained, tmp_path):
    """It holds the first two of four steps, as the first release wrote them."""
    shutil.copy(trained / "depth.safetensors", tmp_path)
    shutil.copytree(FORMAT_1 / "checkpoints", tmp_path / "checkpoints")
    train([data], tmp_path, replace(preset, pose3d=replace(SMALL, width=4)), Pace(steps=4), stages=["pose3d"])
    assert [event.step for event in events(tmp_path, "pose3d").Scalars("pose3d/eq2")] == [3, 4]


def test_weights_of_format_1_give_a_like_fill_from_safetensors_and_from_onnx(data, tmp_path):
    with tarfile.open(FORMAT_1 / "weights.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    assert difference_of_fills(data, [tmp_path / "safetensors", tmp_path / "onnx"], depth=np.ones((8, 8))) < 1


def test_a_checkpoint_of_another_schedule_is_not_resumed(data, preset, trained):
    with pytest.raises(InputError, match="other data or settings"):
        train([data], trained, preset, Pace(steps=21), stages=["depth"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--stage", "pose2d"], "Train the pose3d stage first"),
        (["--depth", "map.png"], "Name a depth model"),
        (["--steps", "0"], "steps"),
        (["--steps", "2", "--seconds", "2"], "cannot go with"),
        (["absent"], "no prepared data set"),
    ],
)
def test_the_command_explains_bad_input(data, tmp_path, capsys, arguments, message):
    assert main(["train", str(data), *arguments, "-o", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err
