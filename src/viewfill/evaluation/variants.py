"""3DFill with a module left out, or with another focal length: the rows of Tables 3 and 4."""

from dataclasses import replace
from functools import partial

from viewfill.evaluation.cases import Filler, Job
from viewfill.images import load_picture
from viewfill.imaging.arrays import Array
from viewfill.learned.depth import is_map, is_own
from viewfill.learned.depth_models import load_backbone, load_head, load_model
from viewfill.learned.method import Modules, fill
from viewfill.learned.pair import Pair, lenses_of, make_pair
from viewfill.learned.stored import folder_of
from viewfill.learned.weights import count_parameters, load_network
from viewfill.options import Options

_WHOLE = Modules(rejection=False)  # rejecting a badly aligned reference would hide what an ablation costs
_ABLATIONS = {
    "w/o IA": replace(_WHOLE, align_3d=False, align_2d=False),
    "w/o 3D": replace(_WHOLE, align_3d=False),
    "w/o 2D": replace(_WHOLE, align_2d=False),
    "w/o IR": replace(_WHOLE, seamless=False, inpaint=False),
    "w/o InpaintNet": replace(_WHOLE, inpaint=False),
    "whole": _WHOLE,
}
_FOCALS = (1050, 900, 750, 600, 450)  # for a picture 512 pixels long


class Variants:
    """The variants of one job share its depth maps."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._latest: tuple[Job, Pair] | None = None

    def ablations(self) -> dict[str, Filler]:
        return {row: partial(self._fill, modules, None) for row, modules in _ABLATIONS.items()}

    def focals(self) -> dict[str, Filler]:
        return {str(focal): partial(self._fill, _WHOLE, focal) for focal in _FOCALS}

    def _fill(self, modules: Modules, focal: float | None, job: Job) -> Array:
        photo, reference = load_picture(job.photo), load_picture(job.references[0])
        if self._latest is None or self._latest[0] is not job:
            self._latest = job, make_pair(photo, reference, job.hole, self._options)
        options = self._options if focal is None else replace(self._options, focal=focal * max(photo.size) / 512)
        lenses = lenses_of(photo, reference, options.focal)
        pair = replace(self._latest[1], lenses=lenses, is_focal_known=bool(options.focal))
        return fill(photo, reference, job.hole, options, modules, pair).layer


def parameters_in_use(options: Options) -> int:
    """Of the three networks and the depth model, its frozen backbone included."""
    folder = folder_of(options)
    count = sum(load_network(name, folder).parameters for name in ("pose3d", "pose2d", "inpaint"))
    if is_own(options.depth):
        head = load_head(folder)
        return count + head.parameters + count_parameters(load_backbone(head.settings["backbone"]))
    return count if is_map(options.depth) else count + count_parameters(load_model(str(options.depth)))
