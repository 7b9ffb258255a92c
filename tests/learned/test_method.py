"""The shipped networks on rooms that they never saw. A true depth map spares the model's download."""

import shutil

import numpy as np
import pytest

pytest.importorskip("transformers")

import safetensors.torch
import torch

import viewfill
from viewfill import InputError
from viewfill.datasets.rooms import render_scene
from viewfill.evaluation.metrics import psnr
from viewfill.images import load_picture
from viewfill.imaging.arrays import from_float, to_float
from viewfill.learned import fill_3dfill
from viewfill.learned.method import Modules, fill
from viewfill.learned.networks import InpaintNet
from viewfill.learned.networks.inpaint import sample_latent
from viewfill.learned.stored import SHIPPED
from viewfill.options import Options

SIDE = 192
HOLE = np.zeros((SIDE, SIDE), bool)
HOLE[70:130, 75:115] = True


def job(seed):
    """The truth, a reference, and the reference's depth and lens as options."""
    room = render_scene(SIDE, np.random.default_rng([78, seed]))
    return room.pictures[1], room.pictures[0], {"depth": room.truths[0].inverse_depth, "focal": room.focal * SIDE}


def run(photo, reference, hole=HOLE, **options):
    return fill_3dfill(load_picture(photo), load_picture(reference), hole, Options(**options))


def test_the_networks_align_and_polishing_improves_on_them():
    scores = []
    for truth, reference, options in map(job, range(5)):
        pictures = load_picture(truth * ~HOLE[..., None]), load_picture(reference), HOLE
        pasted = fill(*pictures, Options(**options), Modules(align_3d=False, align_2d=False, rejection=False)).layer
        alone, polished = (fill_3dfill(*pictures, Options(**options, polish=polish))[0] for polish in (False, True))
        scores.append([psnr(layer[HOLE], truth[HOLE]) for layer in (pasted, alone, polished)])
    pasted, alone, polished = np.mean(scores, 0)
    assert pasted + 4 < alone < polished


def test_a_reference_is_kept_when_fitting_round_the_hole_misaligns_the_rest():
    truth, reference, options = job(1)  # a pillar and a table stand near the camera, away from the hole
    layer, seen, _ = run(truth * ~HOLE[..., None], reference, **options)
    assert np.array_equal(seen, HOLE) and psnr(layer[HOLE], truth[HOLE]) > 27


def test_what_was_in_the_hole_has_no_effect_and_nothing_else_changes():
    truth, reference, options = job(0)
    (first, seen, confidence), (second, *_) = (
        run(np.where(HOLE[..., None], np.uint8(level), truth), reference, **options) for level in (0, 255)
    )
    assert np.array_equal(first, second) and np.array_equal(first[~HOLE], truth[~HOLE])
    assert np.array_equal(seen, HOLE) and 0.5 < confidence <= 1


def test_a_large_16_bit_photo_is_filled_from_a_smaller_reference_through_the_api():
    truth, reference, options = job(0)
    large, hole = (array.repeat(4, 0).repeat(4, 1) for array in (from_float(to_float(truth), np.uint16), HOLE))
    result = viewfill.fill(
        large * ~hole[..., None],
        hole,
        [reference],
        method="3dfill",
        grow=0,
        **options | {"focal": 4 * options["focal"]},
    )
    assert result.image.dtype == np.uint16 and (result.source[hole] == 1).all()
    assert psnr(result.image[hole] / 257, large[hole] / 257) > 25


def test_grey_pictures_work_and_transparent_parts_of_a_reference_are_not_copied():
    truth, reference, options = job(0)
    alpha = np.full((SIDE, SIDE), 255, np.uint8)
    alpha[100:115] = 0
    layer, seen, _ = run(truth[..., 1], np.dstack([reference[..., 1], alpha]), **options)
    assert layer.shape == (SIDE, SIDE, 1) and 0.5 < seen.sum() / HOLE.sum() < 0.9


@pytest.mark.parametrize("polish", [False, True])
def test_an_unrelated_reference_gives_no_pixel(polish):
    (truth, _, options), (other, *_) = job(0), job(1)
    _, seen, confidence = run(truth, other, **options, polish=polish)
    assert not seen.any() and confidence == 0


@pytest.mark.parametrize("shape", [(3, 3), (2, 300), (40, 40)])
def test_tiny_and_blank_pictures_do_not_fail(shape):
    flat, hole = np.full((*shape, 3), 90, np.uint8), np.zeros(shape, bool)
    hole[1, 1] = True
    assert abs(int(run(flat, flat, hole, depth=np.ones(shape))[0][1, 1, 0]) - 90) < 10


def test_inpaintnet_starts_as_the_identity():
    picture, mask = torch.rand(2, 3, 32, 48), torch.ones(2, 1, 32, 48)
    assert torch.equal(InpaintNet(width=4)(picture, mask, mask, sample_latent(picture)), picture)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "holds no pose3d"),
        (lambda path: torch.save({}, path), "damaged"),
        (lambda path: shutil.copy(SHIPPED / "inpaint.safetensors", path), "not the pose3d network"),
        (lambda path: safetensors.torch.save_file({}, path, {"viewfill_format": "99"}), "format is 99"),
    ],
)
def test_bad_weights_are_refused(tmp_path, spoil, message):
    truth, reference, options = job(0)
    spoil(shutil.copytree(SHIPPED, tmp_path / "weights") / "pose3d.safetensors")
    with pytest.raises(InputError, match=message):
        run(truth, reference, **options, weights=tmp_path / "weights")


def test_the_shipped_weights_are_small():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 15e6
