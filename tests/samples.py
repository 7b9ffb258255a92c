"""Small pictures and files for the tests of the API, the file formats and the command line.

The thing to remove is magenta, a colour that the scene lacks.
"""

import functools
import io
import struct
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps
from skimage.data import stereo_motorcycle

pillow_heif.register_heif_opener()

MAGENTA = (255, 0, 255)
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
# A valid profile that no one could mistake for sRGB: its red is sRGB's green, and its green sRGB's red.
ODD_PROFILE = SRGB_PROFILE.replace(b"rXYZ", b"#XYZ").replace(b"gXYZ", b"rXYZ").replace(b"#XYZ", b"gXYZ")


@functools.cache
def _motorcycle():
    return stereo_motorcycle()[:2]


def scene(width=64, height=48):
    return _motorcycle()[0][260 : 260 + height, 330 : 330 + width].copy()


def stereo_pair():
    """Two real 240x180 views of the engine."""
    left, right = _motorcycle()
    return left[200:380, 280:520].copy(), right[200:380, 235:475].copy()


def rectangle(x, y, width, height, size=(64, 48)):
    mask = np.zeros(size[::-1], bool)
    mask[y : y + height, x : x + width] = True
    return mask


HOLE = rectangle(10, 8, 12, 9)  # in scene(); off centre, so that any turn or flip misses it
PAIR_HOLE = rectangle(100, 70, 40, 36, (240, 180))  # in stereo_pair()


def painted(pixels, mask, colour=MAGENTA):
    pixels = pixels.copy()
    pixels[mask, :3] = colour
    return pixels


def has_magenta(rgb):
    levels = rgb.astype(int)
    return bool(((levels[..., 0] > 180) & (levels[..., 2] > 180) & (levels[..., 1] < 70)).any())


def error(first, second):
    return np.abs(first.astype(float) - second).mean()


def file_bytes(picture, kind, **settings):
    """A file as Pillow writes it."""
    file = io.BytesIO()
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(file, kind, **settings)
    return file.getvalue()


def write(path, picture, **settings):
    path = Path(path)
    path.write_bytes(file_bytes(picture, Image.registered_extensions()[path.suffix.lower()], **settings))
    return path


def opened(file):
    """A path or a file's bytes, as Pillow reads it."""
    return Image.open(io.BytesIO(file if isinstance(file, bytes) else Path(file).read_bytes()))


def displayed(file, mode="RGB"):
    return np.asarray(ImageOps.exif_transpose(opened(file)).convert(mode))


def exif_with(tags, camera=None, gps=None):
    exif = Image.Exif()
    exif.update(tags | ({34665: camera} if camera else {}) | ({34853: gps} if gps else {}))
    return exif.tobytes()


def with_jpeg_segment(jpeg, marker, payload):
    return jpeg[:2] + struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload + jpeg[2:]


def write_clip(path, frames):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()
    return path
