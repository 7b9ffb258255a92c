"""All of a photo's fills as one result, from which each download is made."""

from dataclasses import replace

import numpy as np

from viewfill.images import Reference
from viewfill.imaging.arrays import Array, Mask
from viewfill.pipeline.outcome import KEPT, SYNTHESISED, Outcome
from viewfill.result import Result
from viewfill.web.editor.fills import patches_of
from viewfill.web.editor.marks import Bitmap, Mark, widened
from viewfill.web.editor.patches import sources_after
from viewfill.web.editor.project import Project
from viewfill.web.editor.state import Sheet, State
from viewfill.web.editor.workbench import Slot


def result_of(project: Project, photo: Sheet, output: str) -> Result:
    """For a "mask", what the next fill would cover counts too."""
    original, options = project.workbench.frames(photo.upload)[0], project.options()
    names = {id: name for fill in photo.fills[-1:] for id, name in fill.legend.items() if id != SYNTHESISED}
    at_hand = [sheet for sheet in project.state.sheets if sheet.id in names]
    ids = list(dict.fromkeys([*(sheet.id for sheet in at_hand), *names]))  # then those that have left the project
    source = _numbered(photo, ids)
    mask = source != KEPT
    outcome = Outcome(project.workbench.retouched(photo).pixels, source, 0, "editor")
    if output == "mask":
        mask |= widened(photo.hole, original.size, options.growth(original.size))
    elif output == "layers" and at_hand:
        outcome = replace(outcome, aligned=_filled_at_once(project, photo, mask, at_hand).aligned)
    references = [Reference(names[id], (original,)) for id in ids]  # only their names are read
    return Result("fill", original, references, outcome, mask, options, 0)


def _numbered(photo: Sheet, ids: list[int]) -> Array:
    """Each pixel's source as the library counts them: by the picture's place in `ids`, from 1."""
    source, patches = np.zeros(photo.upload.size[::-1], np.int8), patches_of(photo.fills)
    for patch in patches:
        pictures = sources_after(patches, patch.box)
        for number, id in (SYNTHESISED, SYNTHESISED), *enumerate(ids, 1):
            source[patch.box.slices][pictures == id] = number
    return source


def _filled_at_once(project: Project, photo: Sheet, mask: Mask, references: list[Sheet]) -> Outcome:
    """A project keeps only the pixels that were used. Layers also hold what lies round them, so align once more."""
    unfilled = replace(photo, fills=(), hole=(Mark(Bitmap.of(mask), widened=True),))
    others = (sheet for sheet in project.state.sheets if sheet.id != photo.id)
    bench, options = project.workbench, replace(project.options(), with_shadow=False)
    with bench.lock:
        return bench.fill(State((unfilled, *others), photo.id), [Slot(sheet) for sheet in references], options).outcome
