"""The chunks of a PNG file that libvips drops, or misses when they follow the pixels."""

import contextlib
import struct
import zlib
from collections.abc import Iterator

from viewfill.images.cicp import Cicp
from viewfill.images.containers import Content

_COLOUR = (b"gAMA", b"cHRM", b"sRGB")
_TEXT = (b"tEXt", b"zTXt", b"iTXt")
_HEADER_END = 33  # the signature and IHDR
_LONGEST_CAPTION = 1000  # a longer text may be an encoded picture
_LONGEST_TEXT = 1 << 24  # once inflated
_XMP, _RAW_PROFILE = b"XML:com.adobe.xmp", b"Raw profile type "


def plain_chunks(content: Content, with_text: bool = True) -> bytes:
    """The chunks that say how to display a PNG with no profile, and its short texts, such as the author's name."""
    return b"".join(
        chunk(kind, body)
        for kind, body in _chunks(content, _COLOUR + _TEXT * with_text)
        if len(body) <= _LONGEST_CAPTION and not body.startswith((_XMP, _RAW_PROFILE))
    )


def exif(content: Content) -> bytes | None:
    return next((body for _, body in _chunks(content, (b"eXIf",))), None) or _raw_profile(content, b"exif")


def xmp(content: Content) -> bytes | None:
    return _text(content, _XMP) or _raw_profile(content, b"xmp")


def cicp(content: Content) -> Cicp | None:
    return next((Cicp(body[0], body[1], bool(body[3])) for _, body in _chunks(content, (b"cICP",)) if body[3:]), None)


def cicp_chunk(codes: Cicp) -> bytes:
    return chunk(b"cICP", bytes([codes.primaries, codes.curve, 0, codes.full_range]))


def xmp_chunk(packet: bytes) -> bytes:
    """Uncompressed iTXt with no language, which is the one form that XMP's specification allows."""
    return chunk(b"iTXt", _XMP + bytes(5) + packet)


def chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def with_chunks(png: bytes, chunks: bytes) -> bytes:
    return b"".join([png[:_HEADER_END], chunks, memoryview(png)[_HEADER_END:]]) if chunks else png


def _chunks(content: Content, kinds: tuple[bytes, ...]) -> Iterator[tuple[bytes, bytes]]:
    """The kind and body of each undamaged chunk of these kinds, in a PNG file or a run of chunks."""
    start = _HEADER_END if content[:4] == b"\x89PNG" else 0
    while start + 12 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, start)
        end = start + 12 + length
        if kind in kinds and chunk(kind, body := content[start + 8 : end - 4]) == content[start:end]:
            yield kind, body
        start = end


def _text(content: Content, keyword: bytes) -> bytes | None:
    for kind, body in _chunks(content, _TEXT):
        key, _, text = body.partition(b"\0")
        if key != keyword:
            continue
        if kind == b"tEXt":
            return text
        is_deflated = kind == b"zTXt" or text.startswith(b"\1")
        text = text[1:] if kind == b"zTXt" else text[2:].split(b"\0", 2)[-1]  # past iTXt's language and translation
        with contextlib.suppress(zlib.error):
            return zlib.decompressobj().decompress(text, _LONGEST_TEXT) if is_deflated else text
    return None


def _raw_profile(content: Content, kind: bytes) -> bytes | None:
    """ImageMagick and GIMP keep metadata as text: its kind, its length, then hexadecimal."""
    try:
        _, length, *lines = (_text(content, _RAW_PROFILE + kind) or b"").split()
        return bytes.fromhex(b"".join(lines)[: 2 * int(length)].decode())
    except ValueError:
        return None
