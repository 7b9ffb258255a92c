"""From the library's result, which is as large as the photo, to the `Fill` that a project keeps."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from viewfill import report
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box
from viewfill.imaging.projection import transform
from viewfill.imaging.sampling import at_points
from viewfill.pipeline.outcome import KEPT, SYNTHESISED, Region
from viewfill.result import Result
from viewfill.web.editor.fills import Fill, FilledRegion, patches_of
from viewfill.web.editor.marks import Bitmap
from viewfill.web.editor.patches import Patch, boxes_over, sources_after
from viewfill.web.editor.state import State
from viewfill.web.editor.workbench import Slot

_SAMPLES = 10_000  # of where a region's pixels came from
_COVERED = 0.95  # of an earlier region, for a fill to take its place


def recorded(result: Result, state: State, slots: Sequence[Slot], new_id: Callable[[], int]) -> Fill:
    """`result` filled what is painted in `state`, from these references."""
    photo = state.photo
    ids = np.array([KEPT, *(slot.sheet.id for slot in slots), SYNTHESISED], np.int16)
    patches = tuple(
        Patch(box, result.picture.pixels[box.slices].copy(), ids[result.source[box.slices]])
        for box in boxes_over(result.mask)
    )
    regions = tuple(
        _region(new_id(), region, shape, result, slots) for region, shape in _shapes(result.regions, result.mask)
    )
    entries = _by_picture(result.report["references"], slots)
    return Fill(
        new_id(),
        photo.hole,
        tuple(mark for sheet in state.sheets for mark in sheet.avoid),
        patches,
        regions,
        tuple(
            old.id for _, old in photo.regions if result.mask[old.shape.box.slices][old.shape.mask].mean() >= _COVERED
        ),
        report.summary(result.report | {"references": list(entries.values()), "regions": []}),  # doubts go apart
        {id: _account(entry) for id, entry in entries.items()},
        _legend(state, [*patches_of(photo.fills), *patches]),
    )


def _by_picture(entries: Sequence[dict[str, Any]], slots: Sequence[Slot]) -> dict[int, dict[str, Any]]:
    """The report's entries, with those for the frames of one clip made one."""
    merged: dict[int, dict[str, Any]] = {}
    for slot, entry in zip(slots, entries, strict=True):
        merged.setdefault(slot.sheet.id, entry | {"percent": 0})["percent"] += entry["percent"]
    return merged


def _account(entry: dict[str, Any]) -> str:
    if entry["percent"]:
        return f"{report.percent(min(entry['percent'], 100))} of the last fill"
    return ": ".join(filter(None, ["not used in the last fill", entry["rejection"]]))


def _legend(state: State, patches: Sequence[Patch]) -> dict[int, str]:
    earlier = state.photo.fills[-1].legend if state.photo.fills else {}
    names = {**earlier, **{sheet.id: sheet.upload.name for sheet in state.sheets}, SYNTHESISED: "Synthesised"}
    showing = {id for patch in patches for id in np.unique(sources_after(patches, patch.box)).tolist()}
    return {id: name for id, name in names.items() if id in showing}


def _shapes(regions: Sequence[Region], mask: Mask) -> Iterator[tuple[Region, Bitmap]]:
    """Regions come as boxes, which may overlap. Each piece of the mask belongs to the smallest that holds it."""
    whole = Box.around(mask)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(np.ascontiguousarray(mask[whole.slices]).view(np.uint8))
    starts = statistics[:, :2] + whole[:2]
    ends = starts + statistics[:, 2:4]
    is_free = np.arange(len(statistics)) > 0
    for region in sorted(regions, key=lambda region: region.box[2] * region.box[3]):
        x, y, width, height = region.box
        box = Box(x, y, x + width, y + height) & whole
        is_its = is_free & (starts >= box[:2]).all(1) & (ends <= box[2:]).all(1)
        is_free &= ~is_its
        if is_its.any():
            yield region, Bitmap.within(box, is_its[labels[box.within(whole).slices]])


def _region(id: int, region: Region, shape: Bitmap, result: Result, slots: Sequence[Slot]) -> FilledRegion:
    copied = np.vstack([np.empty((0, 4)), *_origins(shape, result, slots)]).round().astype(np.int32)
    doubt = region.remedy and region.remedy.replace("--avoid", "“Never copy this”")
    return FilledRegion(id, shape, region.place, doubt, region.synthesised_percent > 0, copied)


def _origins(shape: Bitmap, result: Result, slots: Sequence[Slot]) -> Iterator[Array]:
    """Rows of (picture, frame, x, y), for a grid of the region's pixels. Any frame that could have given one counts."""
    step = max(1, round(np.sqrt(shape.box.area / _SAMPLES)))
    points = np.argwhere(shape.mask[::step, ::step])[:, ::-1] * step + shape.box[:2]
    sources = result.source[points[:, 1], points[:, 0]]
    for window, source in result.outcome.aligned:
        is_within = (points >= window.box[:2]).all(1) & (points < window.box[2:]).all(1)
        given = points[is_within & (sources == source.index + 1)].astype(np.float32)
        on_window = transform(np.linalg.inv(window.photo_from_window), given)
        on_window = on_window[at_points(source.warp.image.valid, on_window)]
        sheet, first = slots[source.index]
        frame = (first or 0) + result.references[source.index].frames.index(source.warp.view.picture)
        yield np.c_[np.full((len(on_window), 2), (sheet.id, frame)), at_points(source.warp.positions, on_window)]
