import os
import subprocess
import sys
import types

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import constants
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

from viewfill.imaging.boxes import Box
from viewfill.recognition import networks
from viewfill.recognition.checkpoints import DETR, SAM


@pytest.mark.parametrize(
    ("installed", "working", "graph"),
    [(True, True, "encoder.onnx"), (True, False, "encoder-int8.onnx"), (False, False, "encoder-int8.onnx")],
)
def test_a_gpu_gets_the_float_graph_if_it_works(monkeypatch, installed, working, graph):
    cuda, cpu = ["CUDAExecutionProvider"], ["CPUExecutionProvider"]

    def session(path, options, providers):
        names = [each if isinstance(each, str) else each[0] for each in providers]
        return types.SimpleNamespace(graph=path.name, get_providers=lambda: names if working else cpu)

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: cuda * installed + cpu)
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    monkeypatch.setattr(networks, "prepared", lambda graph, checkpoint: graph)
    opened = networks.Network("encoder", SAM.path(None)).open()
    assert (opened.graph, opened.get_providers()) == (graph, cuda * working + cpu)


def test_networks_open_where_the_cache_cannot_be_written(models, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "file"))
    assert DETR.is_at(DETR.path(None))
    assert networks.Network("segmenter", SAM.path(None)).open().get_outputs()


def test_a_job_needs_no_torch_and_leaves_no_telemetry(models, tmp_path):
    script = (
        "import sys, numpy; from viewfill.recognition import load_models;"
        "load_models(download=False).detect(numpy.zeros((64, 64, 3), 'uint8'), 4096); sys.exit('torch' in sys.modules)"
    )
    caches = {"HF_HUB_CACHE": constants.HF_HUB_CACHE, "HF_ASSETS_CACHE": constants.HF_ASSETS_CACHE}
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    inherited = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    subprocess.run([sys.executable, "-c", script], env=inherited | caches | home, check=True)
    assert list(tmp_path.iterdir()) == []  # ONNX Runtime would keep a device identifier here


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 60_000), st.integers(1, 60_000), st.integers(160**2, 1024**2))
def test_any_picture_is_seen_at_a_size_that_the_networks_take(width, height, area):
    across, down = networks.seen_size((width, height), area)
    assert across % 32 == down % 32 == 0
    assert 0.6 * area < across * down < 1.5 * area


def test_a_small_input_outlines_as_a_large_one_does(models):
    man = np.dstack([data.camera()] * 3)
    small, large = (models.embed(man, side).outline(Box(0, 60, 335, 512)).mask for side in (224, 512))
    assert (small & large).sum() > 0.9 * (small | large).sum()


def test_the_tracker_finds_a_thing_that_has_moved(models):
    first, second, mask = (
        data.rocket()[:400, :600].copy(),
        data.rocket()[20:420, 30:630].copy(),
        np.zeros((400, 600), bool),
    )
    cat = data.chelsea()[40:280:2, 100:380:2]
    first[60:180, 50:190], second[220:340, 400:540], mask[60:180, 50:190] = cat, cat, True
    found = models.remember(models.embed(first, 256), mask).find(models.embed(second, 256))
    assert found.presence > 0.9
    assert found.mask[220:340, 400:540].sum() > 0.85 * max(found.mask.sum(), mask.sum())
