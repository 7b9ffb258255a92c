"""The frames of a video clip that are worth aligning."""

import contextlib
import io
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from viewfill.errors import InputError
from viewfill.images.in_memory import from_array
from viewfill.images.picture import Picture
from viewfill.imaging.arrays import Array
from viewfill.options import check_size

FRAMES = 8
_CANDIDATES = 5  # frames compared for each that is kept
_WORTH_SEEKING = 60  # frames; a seek decodes onward from the key frame before, so short hops are quicker read through
_SHARPNESS_SIDE = 960

# FFmpeg prints its own complaints about a damaged clip, beside ours. OpenCV reads this when it opens its first clip.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")


def choose_frames(file: Path | bytes, name: str) -> tuple[Picture, ...]:
    """Cut the clip into equal spans, and keep the sharpest of a few frames from the middle of each."""
    with open_clip(file, name) as clip:
        check_size(name, (int(clip.get(cv2.CAP_PROP_FRAME_WIDTH)), int(clip.get(cv2.CAP_PROP_FRAME_HEIGHT))))
        count = max(1, int(clip.get(cv2.CAP_PROP_FRAME_COUNT)))
        spans = np.array_split(np.arange(count), min(FRAMES, count))
        best = [max(_read(clip, _middle(span)), key=_sharpness, default=None) for span in spans]
    # An edit list can hide the last few frames that the header counts, so only the last span may be missing.
    frames = [frame for frame in best if frame is not None]
    if len(frames) < max(1, len(spans) - 1):
        raise _damaged(name)
    path = file if isinstance(file, Path) else None
    return tuple(replace(from_array(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), name), path=path) for frame in frames)


@contextlib.contextmanager
def open_clip(file: Path | bytes, name: str) -> Iterator[cv2.VideoCapture]:
    # Through a stream, because FFmpeg reads "%d" and "scheme:" in a file's name as instructions.
    with file.open("rb") if isinstance(file, Path) else io.BytesIO(file) as stream:
        clip = cv2.VideoCapture(stream, cv2.CAP_FFMPEG, [])
        try:
            if not clip.isOpened():
                raise _damaged(name)
            clip.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
            yield clip
        finally:
            clip.release()


def _damaged(name: str) -> InputError:
    return InputError(f"{name}: the clip is damaged or in an unknown codec. Export it again as H.264 MP4.")


def _middle(span: Array) -> Array:
    return span[max(0, (len(span) - _CANDIDATES) // 2) :][:_CANDIDATES]


def _read(clip: cv2.VideoCapture, numbers: Array) -> Iterator[Array]:
    """These consecutive frames, as far as the clip has them."""
    gap = int(numbers[0] - clip.get(cv2.CAP_PROP_POS_FRAMES))
    if gap > _WORTH_SEEKING:
        clip.set(cv2.CAP_PROP_POS_FRAMES, int(numbers[0]))
    else:
        for _ in range(gap):
            clip.grab()
    for _ in numbers:
        found, frame = clip.read()
        if found:
            yield frame


def _sharpness(frame: Array) -> float:
    step = max(1, max(frame.shape) // _SHARPNESS_SIDE)
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    small = cv2.resize(grey, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    return float(cv2.norm(cv2.Laplacian(small, cv2.CV_16S)))
