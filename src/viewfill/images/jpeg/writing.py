"""Writing JPEG files: the picture, in place if it came from one, then its metadata and its gain map."""

import hashlib
import logging
import struct
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2

from viewfill.images import gain_maps, xmp
from viewfill.images.exif import Exif
from viewfill.images.formats import JPEG
from viewfill.images.gain_maps import GainMap
from viewfill.images.jpeg import coefficients, editing, segments
from viewfill.images.jpeg.frame import Frame
from viewfill.images.jpeg.segments import Segment
from viewfill.images.metadata import Metadata, iptc_to_photoshop
from viewfill.images.picture import Picture
from viewfill.images.vips import to_vips
from viewfill.imaging.arrays import Array, Mask

_CONTAINER = "http://ns.google.com/photos/1.0/container/"
_XMP_ROOM = segments.XMP.room - 1500  # the rest is for the notes of an extension and of a gain map
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}  # OpenCV's codes for undoing each orientation, before transposing
_PRIMARY_PICTURE = 0x030000


def is_edited_jpeg(picture: Picture) -> bool:
    """Whether the picture can be put into the JPEG that it came from."""
    original = picture.original or picture
    if original.metadata.format is not JPEG or not original.metadata.file or original.space != picture.space:
        return False
    return (original.pixels.shape, original.pixels.dtype) == (picture.pixels.shape, picture.pixels.dtype)


def why_not_in_place(metadata: Metadata) -> str | None:
    """For an edited JPEG: why its other blocks cannot be kept."""
    assert metadata.file
    if not Frame.read(segments.split(metadata.file.content, header_only=True)[0]):
        return "its coding is unusual"
    return None if coefficients.is_installed() else "jpeglib is not installed"


def read_ahead(photo: Picture) -> None:
    """Begin to read a JPEG's coefficients on another core, for a result that will be saved as JPEG."""
    if photo.metadata.format is JPEG and (file := photo.metadata.file) and not why_not_in_place(photo.metadata):
        pool = ThreadPoolExecutor(1)
        file.read_ahead.append(pool.submit(_read, file.content))
        pool.shutdown(wait=False)


def in_place(picture: Picture, changed: Mask) -> list[Segment]:
    """An edited JPEG's coded picture. It lies as the original did, so it needs the same orientation tag."""
    file, orientation = picture.metadata.file, picture.metadata.orientation
    assert file
    pixels = _as_stored(picture.pixels, orientation)
    if not why_not_in_place(picture.metadata):
        try:
            parts, frame, planes = file.read_ahead.pop().result() if file.read_ahead else _read(file.content)
            where = _as_stored(changed.view("u1"), orientation)[..., 0].view(bool)
            return editing.patched(parts, frame, planes, pixels, where)
        except OSError as error:  # jpeglib works through temporary files
            logging.getLogger("viewfill").warning("%s: the whole JPEG was encoded again (%s).", picture.name, error)
    return editing.encoded_alike(file.content, pixels)


def afresh(picture: Picture, quality: int) -> list[Segment]:
    """A coded picture, upright."""
    return segments.split(to_vips(picture.pixels, picture.space.channels).jpegsave_buffer(Q=quality, keep="none"))[0]


def assembled(
    coded: list[Segment], metadata: Metadata, profile: bytes | None, gain_map: tuple[GainMap, list[Segment]] | None
) -> bytes:
    """The file. The metadata has been fitted to JPEG, and a gain map comes with its own coded picture."""
    packet, extension = (
        _extended(metadata.xmp) if metadata.xmp and len(metadata.xmp) > _XMP_ROOM else (metadata.xmp, [])
    )
    second, notes = b"", []
    if gain_map:
        second = _gain_map_file(*gain_map)
        packet = xmp.merged(packet, _directory(len(second))) if gain_map[0].is_adobes else packet
        notes = [segments.ISO_GAIN_MAP.holding(gain_map[0].iso[:4])] if gain_map[0].iso else []  # only the versions
    head = [
        *_jfif(coded, metadata, is_apples=bool(gain_map and gain_map[0].is_apples)),
        *([Segment(segments.EXIF.marker, metadata.exif.block())] if metadata.exif else []),
        *([segments.XMP.holding(packet)] if packet else []),
        *extension,
        *_profile(profile),
        *notes,
    ]
    iptc = _pieces(iptc_to_photoshop(metadata.iptc), segments.PHOTOSHOP.room) if metadata.iptc else []
    rest = [*map(segments.PHOTOSHOP.holding, iptc), *_bare(coded)]
    if gain_map:
        before, after = (2 + sum(map(Segment.length, part)) for part in (head, rest))
        head.append(_index(before, after, len(second)))
    return segments.join([*head, *rest]) + second


def with_orientation(metadata: Metadata, size: tuple[int, int]) -> Metadata:
    """For a picture that is written in place. Even stripped of metadata, it must say which way up it is."""
    if metadata.orientation == 1:
        return metadata
    stored_size = size[::-1] if metadata.orientation > 4 else size
    return replace(metadata, exif=(metadata.exif or Exif("<", {})).describing(stored_size, metadata.orientation))


def _read(content: bytes) -> tuple[list[Segment], Frame, list[coefficients.Plane]]:
    parts, _ = segments.split(content)
    frame = Frame.read(parts)
    assert frame
    return parts, frame, coefficients.read_planes(frame, parts)


def _as_stored(upright: Array, orientation: int) -> Array:
    turned = cv2.flip(upright, _FLIPS[orientation]) if orientation in _FLIPS else upright
    turned = cv2.transpose(turned) if orientation > 4 else turned
    return turned.reshape(*turned.shape[:2], -1)


def _bare(coded: list[Segment]) -> list[Segment]:
    """The coded picture with Adobe's word on what its planes mean, and no other metadata."""
    adobe = [marker for marker in editing.colour_markers(coded) if marker.marker == segments.ADOBE.marker]
    return adobe + [segment for segment in coded if not segment.is_metadata]


def _jfif(coded: list[Segment], metadata: Metadata, is_apples: bool = False) -> list[Segment]:
    frame = Frame.read(coded)
    if not frame or len(frame.components) != (3 if frame.has_chroma else 1):  # JFIF means grey or YCbCr
        return []
    across, down = (min(max(1, round(dots)), 65535) for dots in metadata.dots_per_inch)
    return [segments.JFIF.holding(struct.pack(">3B2H2x", 1, 1, 1, across, down) + b"AMPF" * is_apples)]


def _pieces(whole: bytes, room: int) -> list[bytes]:
    return [whole[start : start + room] for start in range(0, len(whole), room)]


def _profile(profile: bytes | None) -> list[Segment]:
    pieces = _pieces(profile or b"", segments.PROFILE.room - 2)
    return [segments.PROFILE.holding(bytes([number, len(pieces)]) + piece) for number, piece in enumerate(pieces, 1)]


def _extended(packet: bytes) -> tuple[bytes, list[Segment]]:
    """A standard packet that fits its segment, and the segments of its extension (XMP, part 3)."""
    standard, rest = xmp.divided(packet, _XMP_ROOM)
    digest, room = hashlib.md5(rest, usedforsecurity=False).hexdigest().upper(), segments.EXTENDED_XMP.room - 40
    note = xmp.new_packet(f'xmlns:xmpNote="{xmp.NOTE}" xmpNote:HasExtendedXMP="{digest}"')
    parts = [
        segments.EXTENDED_XMP.holding(digest.encode() + struct.pack(">2I", len(rest), room * number) + piece)
        for number, piece in enumerate(_pieces(rest, room))
    ]
    return xmp.merged(standard if len(standard) <= _XMP_ROOM else None, note), parts


def _gain_map_file(gain_map: GainMap, coded: list[Segment]) -> bytes:
    packet = [segments.XMP.holding(gain_map.xmp)] if gain_map.xmp and len(gain_map.xmp) <= segments.XMP.room else []
    iso = [segments.ISO_GAIN_MAP.holding(gain_map.iso[: segments.ISO_GAIN_MAP.room])] if gain_map.iso else []
    return segments.join([*_jfif(coded, Metadata()), *packet, *iso, *_profile(gain_map.profile), *_bare(coded)])


def _directory(length: int) -> bytes:
    """What Ultra HDR has the photo's XMP say of the gain map that follows it."""
    items = "".join(
        f'<rdf:li rdf:parseType="Resource"><Container:Item {item} Item:Mime="image/jpeg"/></rdf:li>'
        for item in ('Item:Semantic="Primary"', f'Item:Semantic="GainMap" Item:Length="{length}"')
    )
    names = f'xmlns:Container="{_CONTAINER}" xmlns:Item="{_CONTAINER}item/" xmlns:hdrgm="{gain_maps.ADOBE}"'
    return xmp.new_packet(
        f'{names} hdrgm:Version="1.0"', f"<Container:Directory><rdf:Seq>{items}</rdf:Seq></Container:Directory>"
    )


def _index(before: int, after: int, second: int) -> Segment:
    """The segment that lists two pictures (CIPA DC-007), from the bytes of the first that lie before and after it."""
    tags = struct.pack(">H HHI4s HHII HHII I", 3, 0xB000, 7, 4, b"0100", 0xB001, 4, 1, 2, 0xB002, 7, 32, 50, 0)
    header = b"MM\0*\0\0\0\x08" + tags
    offset = len(header) + 32 + after  # from the header, which follows eight bytes of the segment
    return segments.PICTURE_INDEX.holding(
        header + struct.pack(">3I4x3I4x", _PRIMARY_PICTURE, before + 8 + offset, 0, 0, second, offset)
    )
