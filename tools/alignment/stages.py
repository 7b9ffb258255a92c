"""Measure what each stage of alignment and blending earns, by switching it off."""

import argparse
import importlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from unittest import mock

import numpy as np

from tools.alignment import cases
from tools.alignment.scoring import score
from viewfill.align.camera_pair import CameraPair
from viewfill.align.measurement import Measurement


def _nothing_measured(pair: CameraPair, _: int) -> Measurement:
    return Measurement(*np.zeros((2, *pair.reference.image.valid.shape), np.float32))


def _patch(module: str, **stand_ins: object) -> Callable[[], AbstractContextManager]:
    return partial(mock.patch.multiple, importlib.import_module(f"viewfill.{module}"), **stand_ins)


WITHOUT = {
    "tracks": _patch("align.camera_pair", track=lambda fixed, moving, seeds: (seeds[:0], seeds)),
    "stereo": _patch("align.depth_map", measure=_nothing_measured),
    "vouching": _patch("align.depth_map", vouched_for=lambda measured, pair: measured),
    "better plane": _patch("align.depth_map", on_better_plane=lambda *_: None),
    "edges": _patch("align.constants", COLOUR_EDGE=1e9, STEP_EDGE=1e9),
    "lines": _patch("align.constants", LINE_GAP=0, LINE_FOLD=0),
    "triangulation": _patch("align.driver", triangulate=lambda depth_map, *_: depth_map),
    "chaining": _patch("align.driver", _chained=lambda *_: None),
    "mesh": _patch("align.warp", correct=lambda *_: np.float32(0)),
    "loose masks": _patch("align.warp", _MARGIN=0),
    "colour": _patch("blend.layer", recolour=lambda layer, _: layer),
    "light": _patch("blend.constants", RIM_HOLD=0),
    "sky": _patch("blend.paste", changed_backdrop=lambda *_: None),
    "focus": _patch("blend.paste", fit_defocus=lambda *_: np.zeros((1, 1), np.float32)),
    "grain": _patch("blend.paste", fit_grain=lambda _: None),
    "feather": _patch("blend.constants", FEATHER_GAIN=0),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cases.add_arguments(parser)
    parser.add_argument("--stages", nargs="*", choices=WITHOUT, default=list(WITHOUT))
    args = parser.parse_args()
    drawn = list(cases.cases_from(args).values())
    whole = np.array([score(case) for case in drawn])
    print(f"{len(drawn)} cases: {whole.mean():.2f} dB")
    for stage in args.stages:
        with WITHOUT[stage]():
            gains = whole - [score(case) for case in drawn]
        print(f"{stage:15}{gains.mean():+.2f} ± {gains.std() / len(gains) ** 0.5:.2f} dB")


if __name__ == "__main__":
    main()
