import shutil
import subprocess
import sys

import numpy as np
import pytest
from samples import PAIR_HOLE, painted, stereo_pair

import viewfill
from viewfill.datasets.rooms import render_scene
from viewfill.evaluation.metrics import psnr
from viewfill.imaging.arrays import from_float, to_float
from viewfill.learned import refine_fill
from viewfill.learned.stored import SHIPPED

HOLE = np.zeros((150, 150), bool)
HOLE[40:110, 50:100] = True


def misplaced(seed):
    """A room, and the same with its hole filled from three pixels away."""
    truth = render_scene(150, np.random.default_rng([81, seed])).pictures[0]
    return truth, np.where(HOLE[..., None], np.roll(truth, (2, 3), (0, 1)), truth)


def test_a_slightly_misplaced_fill_comes_closer_to_the_truth():
    gains = []
    for truth, filled in map(misplaced, range(4)):
        before = psnr(filled, truth)
        refine_fill(filled, HOLE, HOLE, 0.5)
        gains.append(psnr(filled, truth) - before)
    assert np.mean(gains) > 0.05


@pytest.mark.parametrize(("channels", "dtype"), [([1], np.uint16), ([0, 1, 2], np.float64), ([0, 1, 2, 1], np.uint8)])
def test_only_the_hole_changes_in_grey_rgb_and_cmyk(channels, dtype):
    before = from_float(to_float(misplaced(0)[1][..., channels]), dtype)
    after = before.copy()
    refine_fill(after, HOLE, HOLE, 0.5)
    assert np.array_equal(after[~HOLE], before[~HOLE])
    assert 0 < np.abs(to_float(after) - to_float(before))[HOLE].mean() < 0.03


def test_a_folder_of_weights_replaces_the_shipped_network(tmp_path):
    shipped, own = misplaced(0)[1], misplaced(0)[1]
    with pytest.raises(viewfill.InputError, match="holds no inpaint"):
        refine_fill(own, HOLE, HOLE, 0.5, weights=tmp_path)
    (tmp_path / "inpaint.onnx").write_bytes(b"cut short")
    with pytest.raises(viewfill.InputError, match="damaged"):
        refine_fill(own, HOLE, HOLE, 0.5, weights=tmp_path)
    shutil.copy(SHIPPED / "auto/inpaint.onnx", tmp_path)
    refine_fill(own, HOLE, HOLE, 0.5, weights=tmp_path)
    refine_fill(shipped, HOLE, HOLE, 0.5)
    assert np.array_equal(own, shipped)


def test_it_runs_without_torch():
    script = (
        "import sys, numpy; from viewfill.learned import refine_fill; hole = numpy.eye(9, dtype=bool);"
        "refine_fill(numpy.zeros((9, 9, 3)), hole, hole, 1); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_refine_option_changes_only_the_hole():
    photo, reference = stereo_pair()
    plain, touched = (
        viewfill.fill(painted(photo, PAIR_HOLE), PAIR_HOLE, [reference], refine=on) for on in (False, True)
    )
    changed = (plain.image != touched.image).any(2)
    assert changed.any() and not changed[~plain.mask].any()
