"""Video clips, and the frames of one that are worth aligning."""

import bisect
import contextlib
import io
import itertools
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from viewfill.errors import InputError
from viewfill.images.cicp import Cicp
from viewfill.images.colour import SRGB, ColourSpace, convert, to_depth
from viewfill.images.picture import Picture
from viewfill.imaging.arrays import Array
from viewfill.options import check_size

FRAMES = 8
_CANDIDATES = 5  # frames compared for each that is kept
_SHARPNESS_SIDE = 960


class Clip:
    """The frames that a player shows, numbered from 0, whatever the edit list and however uneven the rate."""

    def __init__(self, container: Any, stream: Any) -> None:
        self._container, self._stream, self._codec = container, stream, stream.codec_context
        self._codec.thread_type = "AUTO"
        self.size: tuple[int, int] = self._codec.width, self._codec.height  # as stored
        packets = (packet for packet in container.demux(self._stream) if packet.size)
        listed = [(_time(packet), packet.is_keyframe, packet.is_discard) for packet in packets]
        self._ticks = sorted(tick for tick, _, is_hidden in listed if not is_hidden)
        self._keys = sorted(tick for tick, is_key, _ in listed if is_key) or self._ticks[:1]
        self._wanted = 0  # the time of the frame that is being decoded towards

    def __len__(self) -> int:
        return len(self._ticks)

    @property
    def seconds(self) -> Array:
        """When each frame is shown."""
        return (np.array(self._ticks) - self._ticks[0]) * float(self._stream.time_base)

    @property
    def key_frames(self) -> Array:
        """The numbers of those that are decoded without any before them."""
        return np.flatnonzero(np.isin(self._ticks, self._keys))

    def frames(self, numbers: Iterable[int]) -> Iterator[Any]:
        """PyAV's frames with these rising numbers, as far as the clip really has them."""
        decoded: Iterator[Any] = iter(())
        last = None
        for tick in (self._ticks[number] for number in numbers):
            key = self._keys[max(0, bisect.bisect_right(self._keys, tick) - 1)]
            if last is None or key > last:
                self._container.seek(key, stream=self._stream)
                decoded = self._decoded()
            last = self._wanted = tick
            if frame := next((frame for frame in decoded if _time(frame) >= tick), None):
                yield frame

    def _decoded(self) -> Iterator[Any]:
        for packet in self._container.demux(self._stream):
            # On the way to a frame, only those that others depend on are needed.
            is_passed = packet.pts is not None and packet.pts < self._wanted
            self._codec.skip_frame = "NONREF" if is_passed else "DEFAULT"
            yield from packet.decode()


@contextlib.contextmanager
def read_clip(file: Path | bytes, name: str) -> Iterator[Clip]:
    import av

    damaged = InputError(f"{name}: the clip is damaged or in an unknown codec. Export it again as H.264 MP4.")
    try:
        # Through a stream, because FFmpeg reads "%d" and "scheme:" in a file's name as instructions.
        with (
            file.open("rb") if isinstance(file, Path) else io.BytesIO(file) as stream,
            av.open(stream, "r") as container,
        ):
            video = container.streams.best("video")
            if not video or not video.codec_context:
                raise damaged
            clip = Clip(container, video)
            check_size(name, clip.size)
            if not len(clip):
                raise damaged
            yield clip
    except av.FFmpegError as error:
        raise damaged from error


def upright_rgb(frame: Any, most_shrink: int = 1) -> Array:
    """A frame as it displays, in 8-bit sRGB. It may be shrunk, as `Picture.decode` allows."""
    shrink = max(n for n in (1, 2, 4, 8) if n <= most_shrink and frame.width % n == frame.height % n == 0)
    size = (
        {"width": frame.width // shrink, "height": frame.height // shrink, "interpolation": "AREA"}
        if shrink > 1
        else {}
    )
    codes = Cicp(frame.color_primaries, frame.color_trc)
    if codes.is_srgb:
        pixels = frame.to_ndarray(format="rgb24", **size)
    else:
        pixels = to_depth(
            convert(frame.to_ndarray(format="rgb48le", **size), ColourSpace(3, cicp=codes), SRGB), np.uint8
        )
    turns = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
    return cv2.rotate(pixels, turns[_turns(frame)]) if _turns(frame) else np.ascontiguousarray(pixels)


def choose_frames(file: Path | bytes, name: str) -> tuple[Picture, ...]:
    """Cut the clip into spans of equally many frames, and keep the sharpest of a few frames from each."""
    with read_clip(file, name) as clip:
        spans, keys = np.array_split(np.arange(len(clip)), min(FRAMES, len(clip))), clip.key_frames
        runs = [_run(span, keys) for span in spans]
        frames = clip.frames(np.concatenate(runs))
        best = [max(itertools.islice(frames, len(run)), key=_sharpness, default=None) for run in runs]
    if not any(best):
        raise InputError(f"{name}: none of the clip's frames can be decoded. Export it again as H.264 MP4.")
    return tuple(_picture(frame, name, file if isinstance(file, Path) else None) for frame in best if frame)


def _picture(frame: Any, name: str, path: Path | None) -> Picture:
    size = (frame.height, frame.width) if _turns(frame) % 2 else (frame.width, frame.height)
    return Picture(name, size, SRGB, partial(upright_rgb, frame), path=path, opaque=True)


def _turns(frame: Any) -> int:
    """Quarter turns, anticlockwise."""
    return round(frame.rotation / 90) % 4


def _time(timed: Any) -> int:
    """Of a packet or a frame. AVI has only the time of decoding."""
    return next((tick for tick in (timed.pts, timed.dts) if tick is not None), 0)


def _run(span: Array, keys: Array) -> Array:
    """A few frames from the span's middle, or from the key frame nearest to it, which spares decoding those between."""
    middle = span[max(0, (len(span) - _CANDIDATES) // 2)]
    near = keys[np.abs(keys - middle) <= (len(span) - _CANDIDATES) / 2]
    start = near[np.argmin(np.abs(near - middle))] if len(near) else middle
    return span[span >= start][:_CANDIDATES]


def _sharpness(frame: Any) -> float:
    """Of the first plane, which is brightness. Converting the frame would take longer than decoding it did."""
    plane, dtype = frame.planes[0], np.uint8 if frame.format.components[0].bits <= 8 else np.uint16
    rows = np.frombuffer(plane, dtype)[: plane.height * plane.line_size // dtype().itemsize].reshape(plane.height, -1)
    step = max(1, min(max(frame.width, frame.height) // _SHARPNESS_SIDE, plane.height, plane.width))
    small = cv2.resize(rows[:, : plane.width], None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    return float(cv2.norm(cv2.Laplacian(small, cv2.CV_32F)))
