"""How a JPEG's samples are laid out in blocks, and derived from colours."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

from viewfill.images.jpeg.segments import ADOBE, BASELINE, EXTENDED, JFIF, PROGRESSIVE, Segment


@dataclass(frozen=True)
class Component:
    """One plane."""

    id: int
    sampling: tuple[int, int]  # its blocks across and down in each minimum coded unit
    shrink: tuple[int, int]  # the pixels across and down in each of its samples
    blocks: tuple[int, int]  # across and down in the whole picture


@dataclass(frozen=True)
class Frame:
    header: Segment
    size: tuple[int, int]  # as stored
    components: tuple[Component, ...]
    has_chroma: bool  # whether the first three planes are Y, Cb and Cr

    @staticmethod
    def read(segments: Sequence[Segment]) -> "Frame | None":
        """Of a picture that a decoder has accepted. None unless it is Huffman-coded in 8 bits, as nearly all are."""
        headers = [segment for segment in segments if segment.marker in (BASELINE, EXTENDED, PROGRESSIVE)]
        if len(headers) != 1 or headers[0].body[0] != 8:
            return None
        body = headers[0].body
        height, width, count = struct.unpack_from(">HHB", body, 1)
        ids, samplings = body[6::3], [divmod(both, 16) for both in body[7::3]] if count > 1 else [(1, 1)]
        widest, tallest = map(max, zip(*samplings, strict=True))
        components = []
        for id, (across, down) in zip(ids, samplings, strict=True):
            x, y = widest // across, tallest // down
            components.append(Component(id, (across, down), (x, y), (-(-width // (8 * x)), -(-height // (8 * y)))))
        return Frame(headers[0], (width, height), tuple(components), _has_chroma(segments, ids))


def _has_chroma(segments: Sequence[Segment], ids: bytes) -> bool:
    """The standard does not say what the planes mean. This is how libjpeg, and so nearly every viewer, decides."""
    if len(ids) == 3 and JFIF.first(segments) is not None:
        return True
    if len(ids) > 1 and len(adobe := ADOBE.first(segments) or b"") >= 7:
        return adobe[6] != 0
    return len(ids) == 3 and ids != b"RGB"
