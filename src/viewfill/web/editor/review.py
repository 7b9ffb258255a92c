"""Second thoughts about fills: which were copied from where they should not be, and the paint to do one over."""

import functools
from collections.abc import Collection

from viewfill.imaging.arrays import Array
from viewfill.pipeline.outcome import KEPT
from viewfill.web.editor.fills import Fill, FilledRegion, patches_of
from viewfill.web.editor.marks import Bitmap, Mark, painted
from viewfill.web.editor.patches import sources_after
from viewfill.web.editor.state import Sheet, State
from viewfill.web.problems import Refusal


def is_forbidden(state: State, fill: Fill, region: FilledRegion) -> bool:
    """Whether the region has pixels from a place that was marked, after its fill, as never to be copied."""
    for sheet in state.sheets:
        for frame in range(sheet.upload.frames if sheet.avoid else 0):
            marks = tuple(mark for mark in sheet.avoided_in(frame) if mark not in fill.guides)
            if marks and _takes_from(region, marks, sheet.upload.size, (sheet.id, frame), sheet is state.photo):
                return True
    return False


def marks_to_redo(photo: Sheet, regions: Collection[int]) -> tuple[Mark, ...]:
    """Paint over just what still shows of these regions. One that was taken from a chosen reference is so again."""
    marks = []
    for fill, region in photo.regions:
        if region.id in regions:
            box, later = region.shape.box, photo.fills[photo.fills.index(fill) + 1 :]
            showing = region.shape.mask & (sources_after(patches_of(later), box) == KEPT)
            choices = {(mark.reference, mark.frame) for mark in fill.marks if not mark.erase}
            reference, frame = choices.pop() if len(choices) == 1 else (None, None)
            shape = Bitmap.within(box, showing) if showing.any() else region.shape
            marks.append(Mark(shape, reference=reference, frame=frame, widened=True))
    if not marks:
        raise Refusal(404, "That fill has been undone.")
    return tuple(marks)


@functools.lru_cache(256)  # it is asked again after every edit
def _takes_from(
    region: FilledRegion, marks: tuple[Mark, ...], size: tuple[int, int], frame: tuple[int, int], is_photo: bool
) -> bool:
    if is_photo:  # synthesis keeps no record of the patches that it took
        return region.is_partly_synthesised and bool(painted(marks, size).any())
    points: Array = region.copied[(region.copied[:, :2] == frame).all(1), 2:]
    x, y = points.clip(0, (size[0] - 1, size[1] - 1)).T
    return bool(len(points) and painted(marks, size)[y, x].any())
