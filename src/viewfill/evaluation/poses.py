"""How well the pose networks alone recover known poses, on rendered rooms, beside predicting no motion."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from viewfill.datasets.rooms import rotation_of
from viewfill.errors import InputError
from viewfill.evaluation.dataset import Truth, read_samples
from viewfill.evaluation.findings import Column, Table
from viewfill.images import load_picture
from viewfill.learned.alignment import Alignment, align_2d, align_3d, unaligned
from viewfill.learned.geometry import grid, in_frame
from viewfill.learned.pair import Pair, make_pair
from viewfill.learned.stored import folder_of
from viewfill.learned.tensors import to_tensor
from viewfill.options import Options

_PIXELS = 256  # in one unit of a picture 512 wide
_MOTION_2D = (0.02, 0.012, 0.012, 0.02)  # the spread of the known angle, shifts and log scale


def pose_tables(folder: Path, options: Options) -> list[Table]:
    """Median errors over the rendered test scenes, with small holes and the true focal length."""
    weights, rng = folder_of(options), np.random.default_rng(options.seed)
    errors_3d, errors_2d = [], []
    for sample in read_samples(folder, "test"):
        for view in sample.views:
            truth = sample.truth(view)
            if truth is None or sample.focal is None:
                continue
            photo, reference = load_picture(sample.picture()), load_picture(sample.picture(view))
            pair = make_pair(
                photo, reference, sample.hole("small"), replace(options, focal=sample.focal * photo.size[0])
            )
            found = align_3d(pair, weights, polish=False)
            errors_3d.append([_errors_3d(alignment, truth) for alignment in (unaligned(pair), found)])
            errors_2d.append(_recovery_2d(replace(pair, reference=to_tensor(photo.pixels)), weights, rng))
    if not errors_3d:
        raise InputError(f"{folder}: it holds no rendered test scenes. Prepare it with --rendered N.")
    columns_3d = [Column("Rotation, degrees", 2), Column("Translation, % of depth", 2), Column("Pixels", 1)]
    columns_2d = [Column("Angle, degrees", 3), Column("Scale, %", 3), Column("Pixels", 2)]
    return [_table("Pose3DNet", columns_3d, errors_3d), _table("Pose2DNet", columns_2d, errors_2d)]


def _errors_3d(alignment: Alignment, truth: Truth) -> list[float]:
    assert truth.pose is not None
    pose, landing = alignment.pose[0].numpy(), to_tensor(truth.landing)
    turn = np.linalg.norm(cv2.Rodrigues(rotation_of(pose[3:6]) @ rotation_of(truth.pose[3:]).T)[0])
    shift = float(np.linalg.norm(pose[:3] - truth.pose[:3]))
    return [float(np.degrees(turn)), 100 * shift, _miss(alignment.landing(grid(landing)), landing.flatten(2).mT)]


def _recovery_2d(twins: Pair, weights: Path, rng: np.random.Generator) -> list[list[float]]:
    """Move a copy of the photo by a known similarity, and see it found again."""
    still, points = unaligned(twins), grid(twins.photo)
    true = replace(still, motion=torch.tensor(rng.normal(0, _MOTION_2D)[None], dtype=torch.float32))
    moved, valid = true.view(twins)
    pair = replace(twins, photo=moved, known=twins.known * valid)

    def errors(alignment: Alignment) -> list[float]:
        angle, _, _, zoom = (alignment.motion - true.motion)[0].abs().tolist()
        return [np.degrees(angle), 100 * zoom, _miss(alignment.landing(points), true.landing(points))]

    return [errors(still), errors(align_2d(pair, still, weights, polish=False))]


def _miss(landing: Tensor, true: Tensor) -> float:
    """The mean distance, in a picture 512 wide, over the points that are truly in view."""
    seen = in_frame(true)
    return _PIXELS * float(((landing - true).norm(dim=-1) * seen).sum() / seen.sum().clamp_min(1))


def _table(network: str, columns: list[Column], errors: list[list[list[float]]]) -> Table:
    still, found = np.median(errors, 0).tolist()
    return Table(
        f"{network}: median error on {len(errors)} rendered pairs", columns, {"no motion": still, network: found}
    )
