"""HDR gain maps: second pictures that say how much brighter an HDR screen should show each part of a photo."""

import struct
from dataclasses import dataclass, replace

import numpy as np

from viewfill.images import heif, xmp
from viewfill.images.cicp import Cicp
from viewfill.images.colour import to_rgb8
from viewfill.images.exif import Exif
from viewfill.images.files import open_picture
from viewfill.images.formats import JPEG
from viewfill.images.heif import Heif, Item, Property
from viewfill.images.jpeg import segments
from viewfill.images.jpeg.editing import colour_markers
from viewfill.images.jpeg.segments import Segment
from viewfill.images.picture import Picture
from viewfill.imaging.arrays import Array, Mask, from_float, to_float
from viewfill.imaging.boxes import Box, clusters, size_of
from viewfill.imaging.filters import dilate, distance_to, resize, touched

ADOBE = "http://ns.adobe.com/hdr-gain-map/1.0/"  # also Ultra HDR's
APPLE = "http://ns.apple.com/HDRGainMap/1.0/"
_APPLE_KIND = "http://ns.apple.com/pixeldatainfo/1.0/"
_TURNS = b"irot", b"imir"
_PICTURE_LIST, _MOST_PICTURES = 0xB002, 16  # in a JPEG's index of the pictures that follow it
_HALO = 3  # pixels of the map: it is softer than the photo, and rings
_KNOTS, _SAMPLES = 9, 20_000  # of the curve from brightness to gain, and the pixels that it is fitted to
_STIFFNESS = 2e-3  # a steeper curve mottles plain walls


@dataclass(frozen=True)
class GainMap:
    """The gains, upright, and the numbers that say how to apply them, in the forms that the file had."""

    picture: Picture
    xmp: bytes | None  # Adobe's or Apple's
    iso: bytes | None  # ISO 21496-1's
    profile: bytes | None  # of the HDR picture, for gains that apply in its colours
    hdr_properties: tuple[Property, ...] | None = None  # how a HEIC or AVIF file describes the HDR picture

    @property
    def is_adobes(self) -> bool:
        return bool(xmp.properties(self.xmp, ADOBE))

    @property
    def is_apples(self) -> bool:
        return bool(xmp.properties(self.xmp, APPLE))

    @property
    def needs_maker_note(self) -> bool:
        """Until iOS 18, Apple kept the map's strength there."""
        return not (self.iso or self.is_adobes or "HDRGainMapHeadroom" in xmp.properties(self.xmp, APPLE))


def read_gain_map(photo: Picture) -> GainMap | None:
    """Of the file that a photo came from. Raises `InputError` if the map is damaged."""
    if not photo.metadata.file:
        return None
    content = photo.metadata.file.content
    return _from_jpeg(content, photo) if photo.metadata.format is JPEG else _from_heif(content, photo.name)


def filled_gains(gains: Array, colours: Array, changed: Mask, place: Box) -> Array:
    """The gains for an edited picture, in which the photo lies at `place`. They are guessed afresh where it changed."""
    across, down = gains.shape[1] / place.size[0], gains.shape[0] / place.size[1]
    left, right = round(place.left * across), round((changed.shape[1] - place.right) * across)
    top, bottom = round(place.top * down), round((changed.shape[0] - place.bottom) * down)
    gains = np.pad(gains, [(top, bottom), (left, right), (0, 0)], "edge")
    hole = dilate(touched(changed, size_of(gains)), _HALO)
    if not hole.any():
        return gains
    guide = to_rgb8(resize(colours, size_of(gains)))
    for box in clusters(hole, _margin):
        window = (box.grown(_margin(box)) & Box.of_size(size_of(gains))).slices
        guess = _guess(to_float(gains[window]), to_float(guide[window]), hole[window])
        np.copyto(gains[window], from_float(guess, gains.dtype), where=hole[window][..., None])
    return gains


def _margin(box: Box) -> float:
    return 16 + max(box.size) / 4


def _guess(gains: Array, rgb: Array, hole: Mask) -> Array:
    """Cameras make the gain a curve of brightness that drifts across the picture. Fit both round the hole."""
    from viewfill.imaging.membrane import membrane  # Numba is slow to import

    known = np.flatnonzero(~hole)
    if not known.size:
        return np.zeros_like(gains)
    known = known[:: len(known) // _SAMPLES + 1]
    brightness, knots = rgb @ np.array([0.3, 0.59, 0.11], np.float32), np.linspace(0, 1, _KNOTS, dtype=np.float32)
    tint = rgb[..., ::2] - brightness[..., None]
    hats = np.maximum(1 - np.abs(brightness.ravel()[known, None] - knots) * (_KNOTS - 1), 0)
    weight = 1 / (1 + distance_to(hole).ravel()[known, None] / 8)
    evidence = np.hstack([hats, tint.reshape(-1, 2)[known], gains.reshape(hole.size, -1)[known]]) * weight
    moments = evidence.T @ evidence / (weight**2).sum()
    # At brightnesses that nothing near has, the curve stays level. Only a strong tint counts.
    prior = np.vstack([np.diff(np.eye(_KNOTS, _KNOTS + 2), axis=0), 2 * np.eye(2, _KNOTS + 2, _KNOTS)])
    terms = _KNOTS + 2
    fit = np.linalg.solve(moments[:terms, :terms] + _STIFFNESS * prior.T @ prior, moments[:terms, terms:])
    curve = np.dstack([np.interp(brightness, knots, column) for column in fit[:_KNOTS].T])
    expected = (curve + tint @ fit[_KNOTS:]).astype(np.float32)
    return expected + membrane(gains - expected, ~hole)


def _from_jpeg(content: bytes, photo: Picture) -> GainMap | None:
    for start in _second_pictures(content):
        header, _ = segments.split(content, start, header_only=True)
        packet, iso = segments.XMP.first(header), segments.ISO_GAIN_MAP.first(header)
        if iso or xmp.properties(packet, ADOBE) or xmp.properties(packet, APPLE):
            coded = [segment for segment in segments.split(content, start)[0] if not segment.is_metadata]
            # It is stored the same way up as the photo.
            turn = Segment(
                segments.EXIF.marker, Exif("<", {}).describing(photo.size, photo.metadata.orientation).block()
            )
            picture = open_picture(segments.join([*colour_markers(header), turn, *coded]), photo.name)
            profile = b"".join(part[2:] for part in sorted(segments.PROFILE.payloads(header)))
            return GainMap(picture, packet and xmp.without_pictures(packet, None), iso, profile or None)
    return None


def _second_pictures(content: bytes) -> list[int]:
    """Where they start: as the index lists them, or right after the photo, for an editor may have spoilt the index."""
    header, _ = segments.split(content, header_only=True)
    index = segments.PICTURE_INDEX.first(header)
    if index is None and not xmp.properties(segments.XMP.first(header), ADOBE):
        return []
    starts = []
    if index and (tags := Exif.read(index)):
        origin, entries = content.find(index), tags.content(_PICTURE_LIST) or b""
        places = range(16, min(len(entries) - 15, 16 * _MOST_PICTURES), 16)
        starts = [origin + struct.unpack_from(tags.order + "8xI", entries, place)[0] for place in places]
    starts = [start for start in starts if content.startswith(segments.START, start)]
    if not starts and (following := content.find(segments.START, segments.split(content)[1])) > 0:
        return [following]
    return starts


def _from_heif(content: bytes, name: str) -> GainMap | None:
    file = Heif.read(content)
    if not file or not (item := file.gain_map):
        return None
    # As a file of its own, turned as the photo is.
    properties = [each for each in item.properties if each.kind not in (b"auxC", *_TURNS)]
    properties += [each for each in file.primary.properties if each.kind in _TURNS]
    alone = Item(item.kind, item.content, properties, {b"dimg": item.parts} if item.parts else {})
    picture = open_picture(bytes(Heif(file.brands, alone, [alone, *dict.fromkeys(item.parts)])), name)

    packet = None
    if item.is_apples_gain_map:
        notes = [note.content for note in file.referring_to(item, b"cdsc") if note.media_type == heif.XMP]
        packet = xmp.without_pictures(notes[0], None) if notes else None
        if "AuxiliaryImageType" not in xmp.properties(packet, _APPLE_KIND):  # which is how a JPEG says what it is
            kind = f"<apdi:AuxiliaryImageType>{heif.APPLE_GAIN_MAP.decode()}</apdi:AuxiliaryImageType>"
            packet = xmp.merged(packet, xmp.new_packet(f'xmlns:apdi="{_APPLE_KIND}"', kind))
    found = GainMap(picture, packet, None, None)
    if not (hdr := file.tone_mapped):
        return found
    codes = hdr.colour_codes
    profile = hdr.find(b"colr", b"prof") or (Cicp(*codes[:2]).profile if codes else None)
    kept = tuple(each for each in hdr.properties if each.kind in (b"colr", b"pixi", b"clli"))
    return replace(found, iso=hdr.content[1:], profile=profile, hdr_properties=kept)  # after the item's own version
