"""Find the scenes in videos, folders of frames and RealEstate10K's layout, and read their frames."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from viewfill.errors import InputError
from viewfill.images import FORMATS, load_picture, to_rgb8
from viewfill.images.clips import read_clip, upright_rgb
from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import size_of
from viewfill.imaging.filters import resize

_STILLS = {suffix for kind in FORMATS for suffix in kind.suffixes}
_VIDEOS = {".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi"}


@dataclass(frozen=True)
class FrameFolder:
    path: Path
    frames: tuple[Path, ...]

    def read(self, places: Sequence[int], side: int) -> Iterator[Array]:
        return (_square(to_rgb8(load_picture(self.frames[place]).colours), side) for place in places)


@dataclass(frozen=True)
class Video:
    path: Path
    frames: tuple[int, ...]

    def read(self, places: Sequence[int], side: int) -> Iterator[Array]:
        """The frames at these rising places, as far as the video really has them."""
        with read_clip(self.path, str(self.path)) as clip:
            for frame in clip.frames(self.frames[place] for place in places):
                yield _square(upright_rgb(frame), side)


Footage = FrameFolder | Video


def find_footage(source: Path) -> list[Footage]:
    """Every scene at or below `source`. Each video is one, and so is each folder that holds pictures."""
    if not source.exists():
        raise InputError(f"{source}: there is no such file or folder.")
    if source.is_file():
        return [_video(source)]
    found: list[Footage] = []
    for folder in sorted([source, *(path for path in source.rglob("*") if path.is_dir())]):
        files = sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=_natural_order)
        found += [_video(path) for path in files if path.suffix.lower() in _VIDEOS]
        if stills := tuple(path for path in files if path.suffix.lower() in _STILLS):
            found.append(FrameFolder(folder, stills))
    if not found:
        raise InputError(f"{source}: it holds no videos or pictures. Give videos, or folders of frames.")
    return found


def _video(path: Path) -> Video:
    """All of a video, or the frames that a RealEstate10K camera file beside it lists, if it is the uncut video."""
    with read_clip(path, str(path)) as clip:
        seconds = clip.seconds
    cameras = path.with_suffix(".txt")
    text = cameras.read_text(errors="replace") if cameras.is_file() else ""
    times = [int(microseconds) / 1e6 for microseconds in re.findall(r"^(\d+) ", text, re.M)]
    if times and max(times) <= seconds[-1] + seconds[-1] / len(seconds):
        return Video(path, tuple(sorted({int(np.abs(seconds - time).argmin()) for time in times})))
    return Video(path, tuple(range(len(seconds))))


def _natural_order(path: Path) -> list[str]:
    """Numbers by their value, as RealEstate10K's timestamps differ in length."""
    return [part.zfill(24) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)]


def _square(frame: Array, side: int) -> Array:
    """The central square. Stretching the whole frame would need a focal length for each axis."""
    width, height = size_of(frame)
    cut = min(width, height)
    left, top = (width - cut) // 2, (height - cut) // 2
    return resize(frame[top : top + cut, left : left + cut], (side, side))
