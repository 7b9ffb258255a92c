"""Copy a reference's pixels into the photo so that no seam shows."""

import cv2

from viewfill.align.hole_groups import Window
from viewfill.align.warp import Warp
from viewfill.blend.layer import Layer, draw
from viewfill.blend.sharpness import fit_sharpening, sharpen
from viewfill.imaging.arrays import Array, Mask, to_float
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import blur, cauchy, mean_square, resize, touched, weighted
from viewfill.imaging.membrane import membrane

_APRON = 8  # as far as the filters reach


def paste(pixels: Array, waiting: Mask, window: Window, warp: Warp, where: Mask) -> None:
    """Fill `where` in place. `pixels`, `where` and `waiting` (all that is not yet filled) are the window's box."""
    channels = warp.view.picture.space.channels
    photo = pixels[..., :channels]
    known = ~touched(waiting, window.size)
    shared = known & warp.image.valid & (window.photo.valid | window.hole)
    layer = Layer(window, warp, photo, shared)
    shade, sharpening = _shade(layer.shortfall, shared), fit_sharpening(layer, photo, shared)

    def blended(tile: Box) -> Array:
        box = tile.grown(_APRON) & Box.of_size(window.box.size)
        patch = sharpen(layer.pixels(box), sharpening) + layer.enlarged(shade, box)
        rim = ~waiting[box.slices] & layer.enlarged(warp.image.valid, box)
        patch += _feather(to_float(photo[box.slices]) - patch, rim)
        return patch[tile.within(box).slices]

    draw(photo, where, blended)
    if pixels.shape[2] > channels:
        alpha = membrane(to_float(resize(pixels[..., channels:], window.size)), known)
        draw(pixels[..., channels:], where, lambda tile: layer.enlarged(alpha, tile))


def _shade(shortfall: Array, shared: Mask) -> Array:
    """What the layer lacks at the rim, carried smoothly over the hole. A large lack is other content, not light."""
    detail = shortfall - cv2.blur(shortfall, (7, 7)).reshape(shortfall.shape)
    small = cauchy(cv2.blur(mean_square(shortfall), (3, 3)), 0.082) ** 0.7
    smooth = cauchy(cv2.blur(mean_square(detail), (7, 7)), 0.075) ** 2
    return membrane(shortfall, shared * small * smooth * 0.7)


def _feather(shortfall: Array, rim: Mask) -> Array:
    """What it still lacks, carried a few pixels in."""
    weight = rim * cauchy(mean_square(shortfall), 0.15)
    return weighted(blur(weighted(shortfall, weight), 1.9), 0.8 / (blur(weight, 1.9) + 0.069))
