"""The jobs of Priority-BP, under a user's options."""

from functools import partial
from typing import Any

import numpy as np

from viewfill.align.view import View
from viewfill.images import Picture
from viewfill.imaging.arrays import Array, Mask, white
from viewfill.options import Options
from viewfill.patches import complete, grow_texture
from viewfill.pipeline.outcome import SYNTHESISED, Outcome
from viewfill.runtime.threads import serial_blas

_NEARLY_OPAQUE = 0.99


def synthesise(pixels: Array, hole: Mask, photo: Picture, avoid: Mask | None, options: Options) -> Array:
    """Fill `hole` in place, with nothing that is avoided or transparent in `photo`. Returns `Outcome.settled`."""
    return complete(pixels, hole, avoid=View(photo, avoid).unusable, **_settings(options))


@serial_blas()
def texture(sample: Picture, size: tuple[int, int], tile: bool, options: Options) -> Outcome:
    pixels, made, settled = grow_texture(sample.pixels, size, tile=tile, avoid=_cut_out(sample), **_settings(options))
    return Outcome(pixels, made.view(np.int8) * np.int8(SYNTHESISED), 0.0, "patches", (), settled)


def _cut_out(sample: Picture) -> Mask | None:
    """What is transparent, with its soft edge. In a sample that is mostly translucent, like smoke, no edge is."""
    clear, alpha = View(sample).unusable, sample.alpha
    if clear is None or alpha is None:
        return None
    soft = alpha < _NEARLY_OPAQUE * white(alpha.dtype)
    return soft if np.count_nonzero(soft & ~clear) < np.count_nonzero(~soft) else clear


def _settings(options: Options) -> dict[str, Any]:
    return {
        "patch_size": options.patch_size,
        "seed": options.seed,
        "fast": options.effort == "fast",
        "progress": partial(options.report, "synthesising"),
    }
