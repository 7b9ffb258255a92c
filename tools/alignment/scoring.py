"""Fill a case by alignment and blending alone, so that neither gathering nor synthesis clouds the score."""

import numpy as np

from tools.alignment.cases import Case
from viewfill.align.driver import align_in_batches
from viewfill.align.hole_groups import BUDGETS, HoleGroup
from viewfill.blend.paste import paste
from viewfill.evaluation.metrics import psnr
from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import resize
from viewfill.imaging.membrane import membrane
from viewfill.runtime.threads import serial_blas


@serial_blas()
def filled(case: Case, effort: str = "best") -> Array:
    """The references that agree most with the photo are pasted first. What none shows is smoothed over."""
    scene, waiting = case.scene(), case.hole.copy()
    group = HoleGroup(scene.view, case.hole, Box.around(case.hole), BUDGETS[effort])
    picture, box = scene.photo.pixels.copy(), group.close.box
    for batch in align_in_batches(scene, group, lambda *_: np.zeros((1, 1), bool)):
        for frame in sorted(batch, key=lambda frame: -frame.likeness):
            if frame.warp and (where := waiting[box.slices] & resize(frame.warp.image.valid, box.size)).any():
                paste(picture[box.slices], waiting[box.slices], group.close, frame.warp, where)
                waiting[box.slices] &= ~where
        if waiting.sum() < 0.03 * case.hole.sum():
            break
    if waiting.any():
        picture[waiting] = membrane(picture.astype(np.float32), ~waiting)[waiting].round()
    return picture


def score(case: Case) -> float:
    return psnr(filled(case), case.truth)
