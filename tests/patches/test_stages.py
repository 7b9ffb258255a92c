"""Each stage of synthesis earns its place: some scene comes out measurably worse with it switched off."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage import data

from viewfill.imaging.arrays import to_float
from viewfill.imaging.filters import blur, dilate
from viewfill.patches import complete, completion, estimates, multiscale
from viewfill.patches.mosaic import Mosaic
from viewfill.patches.pyramid import Lattice

SIDE = 192
Y, X = np.indices((SIDE, SIDE), np.float32)
DISC = np.hypot(X - 96, Y - 96) < 36


def grain(strength, sigma=0.7):
    noise = blur(np.random.default_rng(0).standard_normal((SIDE, SIDE), np.float32), sigma)
    return strength * noise / noise.std()


def lamplit_wall():
    return 0.2 + 0.6 * np.exp(-((X - 96) ** 2 + (Y - 96) ** 2) / 6000) + grain(0.004), DISC


def wallpaper():
    """A motif that is longer than any patch, and finer than the coarsest level."""
    return 0.5 + np.tile(grain(0.1)[:53, :47], (4, 5))[:SIDE, :SIDE], DISC


def lawn_by_a_wall():
    return 0.5 + grain(0.08) * (X > 50), DISC


def strata():
    return 0.5 + 0.1 * np.sin(Y / 5 + Y**2 / 900) + grain(0.05), (np.abs(X - 96) < 45) & (np.abs(Y - 96) < 60)


def cup_by_the_frame():
    return to_float(cv2.resize(data.coffee()[..., 1], (SIDE, SIDE), interpolation=cv2.INTER_AREA)), X > 140


def scratched_face():
    return to_float(data.camera()[60 : 60 + SIDE, 150 : 150 + SIDE]), (X + 2 * Y) % 60 < 10


def error(filled, truth, hole):
    return np.sqrt(np.square(filled - truth)[hole].mean())


def lost_detail(filled, truth, hole):
    return abs(np.log(np.abs(cv2.Laplacian(filled, -1))[hole].mean() / np.abs(cv2.Laplacian(truth, -1))[hole].mean()))


def seams(filled, truth, hole):
    """The size of the largest steps between neighbouring pixels."""
    return np.quantile(np.abs(cv2.Laplacian(filled, -1))[hole], 0.98)


def rim_error(filled, truth, hole):
    return error(filled, truth, hole & dilate(~hole, 2))


def unchanged(recipe):
    return recipe


def nothing(*_):
    return None


STAGES = {  # the scene, the measure, and what switches the stage off: fields of the recipe, or a function's stand-in
    "gradient energy": (lawn_by_a_wall, lost_detail, {"texture": 0}),
    "first guess": (lamplit_wall, error, {"guess": 0}),
    "guess at finer levels": (lamplit_wall, error, ("estimates._correct", nothing)),
    "nearness": (lamplit_wall, rim_error, {"nearness": 0}),
    "pairwise potentials": (strata, error, {"overlap": 0, "coherence": 0}),
    "repeats": (wallpaper, error, {"correlated_pixels": 0}),
    "repeats as the estimate": (wallpaper, error, ("repeats.Repeats.guide", nothing)),
    "colour shifts": (lamplit_wall, error, {"max_shift": 0}),
    "averaged shading": (lamplit_wall, seams, {"ghost": 1e-6}),
    "healing": (lamplit_wall, rim_error, ("rendering.membrane", lambda error, _: 0 * error)),
    "thin holes": (scratched_face, error, ("recipe.Recipe.for_thin_hole", unchanged)),
    "borders": (cup_by_the_frame, error, ("recipe.Recipe.for_border", unchanged)),
}


def measured(scene, measure):
    """The mean over a few seeds."""
    truth, hole = scene()
    results = [truth.astype(np.float32) for _ in range(3)]
    for seed, filled in enumerate(results):
        complete(filled[..., None], hole, seed=seed)
    return np.mean([measure(filled, truth.astype(np.float32), hole) for filled in results])


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_earns_its_place(monkeypatch, stage):
    scene, measure, switch = STAGES[stage]
    with_it = measured(scene, measure)
    if isinstance(switch, dict):
        monkeypatch.setattr(completion, "PHOTO", replace(completion.PHOTO, **switch))
    else:
        monkeypatch.setattr(f"viewfill.patches.{switch[0]}", switch[1])
    assert with_it < 0.93 * measured(scene, measure)


def test_seams_run_where_patches_agree():
    picture = np.dstack([to_float(data.gravel()[:SIDE, :SIDE])] * 4)
    lattice = Lattice.over(DISC, 8, SIDE, SIDE)
    sources = np.random.default_rng(0).integers(0, SIDE - 16, lattice.corners.shape)
    mosaic = Mosaic(lattice, sources, np.zeros((len(sources), 4), np.float32))

    def roughness(owners):
        offsets = mosaic.offsets[owners[DISC[lattice.box.slices]]]
        quilt = np.full((SIDE, SIDE), np.nan)
        quilt[DISC] = picture[Y[DISC].astype(int) + offsets[:, 1], X[DISC].astype(int) + offsets[:, 0], 0]
        return sum(np.nanmean(np.square(np.diff(quilt, axis=axis))) for axis in (0, 1))

    assert roughness(mosaic.cut(picture)) < 0.8 * roughness(mosaic.cut(np.zeros_like(picture)))


def test_a_level_keeps_to_what_it_inherits(monkeypatch):
    """An estimate that is made bright draws bright patches into a dark hole."""

    def inherit(level, *rest, inherit=estimates.inherit):
        weights = inherit(level, *rest)
        level.features[level.hole, :3] = 0.9
        return weights

    monkeypatch.setattr(estimates, "inherit", inherit)
    monkeypatch.setattr(completion, "PHOTO", replace(completion.PHOTO, correlated_pixels=0))
    picture = np.dstack([np.where(X > 150, 0.9, 0.2).astype(np.float32)] * 3)
    complete(picture, DISC)
    assert picture[96, 96, 0] > 0.6


def test_sources_are_sought_at_the_same_height(monkeypatch):
    offsets = []
    monkeypatch.setattr(multiscale.rendering, "paste", lambda *given: offsets.append(given[3].offsets))
    complete(0.5 + grain(0.02)[..., None], DISC)
    across, down = np.abs(offsets[0]).mean(0)
    assert down < 0.6 * across
