import numpy as np
import pytest
from tiny_models import torch

pytest.importorskip("accelerate")

from viewfill.datasets.rooms import render_scene
from viewfill.learned.geometry import grid, in_frame, look
from viewfill.learned.tensors import to_tensor
from viewfill.training.augmentation import recoloured, spread
from viewfill.training.pairs import PairAugmenter


def test_true_matches_follow_the_crops_rolls_and_mirrors():
    torch.manual_seed(0)
    room = render_scene(160, np.random.default_rng(3))
    truth = room.truths[0]
    one = {
        "photo": 255 * to_tensor(room.pictures[0]),
        "reference": 255 * to_tensor(room.pictures[1]),
        "places": torch.tensor([[0, 1]]),
        "hole": torch.zeros(1, 1, 8, 8),
        "truth": to_tensor(np.dstack([truth.inverse_depth, truth.landing, truth.weight]).astype(np.float32)),
        "focal": torch.tensor([room.focal]),
    }
    batch = PairAugmenter(torch.ones(2, 1, 8, 8), 128)({name: torch.cat([value] * 8) for name, value in one.items()})
    total, weight = batch["matches"].flatten(2).split(2, 1)
    landing = (total / (weight + 1e-6)).mT
    seen = weight * in_frame(landing)[:, None]
    matched, unmoved = (
        ((look(batch["reference"], points) - batch["photo"].flatten(2)).abs() * seen).sum()
        for points in (landing, grid(batch["photo"]).expand(8, -1, -1))
    )
    assert set(batch["lenses"][:, 0, 0].sign().tolist()) == {-1, 1} and matched < unmoved / 4


def test_channels_are_swapped_alike_in_both_pictures():
    torch.manual_seed(0)
    pictures = torch.rand(8, 3, 4, 4)
    first, second = recoloured(pictures, 2 * pictures, chance=1)
    assert torch.equal(2 * first, second) and not torch.equal(first, pictures)
    assert torch.equal(*recoloured(pictures, chance=0), pictures)


def test_spreading_keeps_known_values_and_stays_between_them():
    values, known = (torch.arange(40) / 40).expand(1, 1, 30, 40), torch.ones(1, 1, 30, 40)
    known[..., 5:25, 10:30] = 0
    filled = spread(values + 9 * (1 - known), known)
    assert torch.equal(filled * known, values * known) and (filled - values).abs().max() < 0.15
