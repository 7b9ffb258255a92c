import base64
import struct
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, IptcImagePlugin, PngImagePlugin
from samples import (
    ODD_PROFILE,
    displayed,
    error,
    exif_with,
    file_bytes,
    opened,
    scene,
    with_jpeg_segment,
)

from viewfill import InputError
from viewfill.images import FORMATS, encode, encode_preview, format_of, load_picture, losses
from viewfill.images.metadata import iptc_to_photoshop

each = pytest.mark.parametrize
every_format = each("kind", FORMATS, ids=lambda kind: kind.name)
JPEG, PNG, TIFF, WEBP, AVIF, HEIC = FORMATS

EXIF = exif_with({271: "Acme", 274: 6}, camera={42036: "A lens"}, gps={1: "N"})
THUMBNAIL = file_bytes(scene(16, 12), "JPEG")


def xmp(attributes="", elements=""):
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:tiff="http://ns.adobe.com/tiff/1.0/"
        xmlns:G="http://ns.google.com/photos/1.0/camera/" xmlns:D="http://ns.google.com/photos/1.0/depthmap/"
        xmlns:H="http://ns.adobe.com/hdr-gain-map/1.0/" xmlns:C="http://ns.google.com/photos/1.0/container/"
        xmlns:V="http://example.com/vendor/" xmp:Label="Ærø" {attributes}>{elements}</rdf:Description>
        </rdf:RDF></x:xmpmeta>""".encode()


def noise(channels, dtype):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (20, 30, channels), dtype, endpoint=True)


@each("kind", [PNG, TIFF], ids=lambda kind: kind.name)
@each("dtype", [np.uint8, np.uint16])
@each("channels", [1, 2, 3, 4])
def test_png_and_tiff_are_exact(kind, dtype, channels):
    picture = load_picture(noise(channels, dtype))
    np.testing.assert_array_equal(load_picture(encode(picture, kind)).pixels, picture.pixels, strict=True)
    assert losses(picture, kind) == []


@each("channels", [1, 3, 4])
def test_tiff_holds_floats(channels):
    pixels = noise(channels, np.uint16) / np.float32(65535)
    np.testing.assert_array_equal(load_picture(encode(load_picture(pixels), TIFF)).pixels, pixels, strict=True)


@each("kind", [WEBP, AVIF, HEIC], ids=lambda kind: kind.name)
def test_lossless_stays_lossless_even_under_clear_pixels(kind):
    pixels = noise(4, np.uint8)
    pixels[:10, :, 3] = 0
    once = load_picture(encode(load_picture(pixels), kind))
    np.testing.assert_array_equal(load_picture(encode(once, kind)).pixels, pixels)
    assert not load_picture(encode(once, kind, quality=80)).metadata.lossless


@each("kind", [AVIF, HEIC], ids=lambda kind: kind.name)
def test_deep_avif_and_heic_stay_deep(kind):
    picture = load_picture(noise(3, np.uint16))
    again = load_picture(encode(picture, kind))
    assert np.abs(again.pixels.astype(int) - picture.pixels).max() <= 16
    assert losses(picture, kind) == [f"{kind.name} holds 12 bits a channel, not 16."]
    assert losses(again, kind) == []


def test_jpeg_quality_is_95_unless_told():
    for quality, expected in (None, 95), (60, 60):
        ours = opened(encode(load_picture(scene()), JPEG, quality)).quantization[0]
        assert ours == opened(file_bytes(scene(), "JPEG", quality=expected)).quantization[0]


def test_what_a_format_cannot_hold_is_said():
    pixels = noise(4, np.uint16)
    pixels[:, :16, 3] = 0
    deep = load_picture(pixels)
    assert [word in " ".join(losses(deep, JPEG)) for word in ("8 bits", "transparency")] == [True, True]
    assert displayed(encode(deep, JPEG))[:, :16].min() > 250

    cmyk = load_picture(Image.fromarray(scene()).convert("CMYK"))
    assert "CMYK" in losses(cmyk, PNG)[0] and error(displayed(encode(cmyk, PNG)), scene()) < 1
    for kind in JPEG, TIFF:
        assert opened(encode(cmyk, kind)).mode == "CMYK" and error(displayed(encode(cmyk, kind)), scene()) < 4


def test_a_picture_too_long_for_the_format_is_refused():
    with pytest.raises(InputError, match="16383"):
        encode(load_picture(np.zeros((1, 17000), np.uint8)), WEBP)
    with pytest.raises(InputError, match=r"out\.bmp"):
        format_of("out.bmp")


@every_format
@each("source", ["JPEG", "TIFF"])
def test_profile_exif_and_xmp_come_back_upright(kind, source):
    packet = xmp('tiff:Orientation="6"')
    original = file_bytes(scene(), "JPEG", exif=EXIF, icc_profile=ODD_PROFILE, xmp=packet, quality=98, subsampling=0)
    photo = load_picture(original if source == "JPEG" else encode(load_picture(original), TIFF))
    file = encode(photo, kind)
    image = opened(file)
    exif = image.getexif()
    assert image.info["icc_profile"] == ODD_PROFILE
    assert (exif[271], exif.get_ifd(34665)[42036], exif.get_ifd(34853)[1]) == ("Acme", "A lens", "N")
    assert "Ærø".encode() in load_picture(file).metadata.xmp
    assert error(displayed(file), displayed(original)) < 5
    assert losses(photo, kind) == []


def test_bigtiff_keeps_its_exif():
    tags = {271: "Acme", 274: 6, 34665: {42036: "A lens", 41989: 50}}
    photo = load_picture(file_bytes(scene(), "TIFF", big_tiff=True, tiffinfo=tags))
    exif = opened(encode(photo, TIFF)).getexif()
    assert (exif[271], exif.get_ifd(34665)[42036], photo.size) == ("Acme", "A lens", (48, 64))


@each("channels", [1, 2])
def test_grey_avif_stays_grey(channels):
    photo = load_picture(file_bytes(noise(2, np.uint8) if channels == 2 else scene()[..., 0], "PNG", exif=EXIF))
    again = load_picture(encode(photo, AVIF))
    np.testing.assert_array_equal(again.pixels, photo.pixels, strict=True)
    assert opened(encode(photo, AVIF)).getexif()[271] == "Acme" and losses(photo, AVIF) == []
    assert "Grey was converted" in " ".join(losses(load_picture(noise(channels, np.uint16)), AVIF))


@every_format
def test_stripping_keeps_only_the_profile(kind):
    photo = load_picture(file_bytes(scene(), "JPEG", exif=EXIF, icc_profile=ODD_PROFILE, xmp=xmp()))
    stripped = load_picture(encode(photo, kind, strip_metadata=True))
    assert stripped.space.profile == ODD_PROFILE and stripped.metadata.xmp is None
    assert 271 not in opened(encode(photo, kind, strip_metadata=True)).getexif()


def _exif_with_thumbnail():
    main = struct.pack("<H HHI4s I", 1, 271, 2, 4, b"Foo\0", 26)
    thumbnail = struct.pack("<H HHII HHII I", 2, 513, 4, 1, 56, 514, 4, 1, len(THUMBNAIL), 0)
    return b"Exif\0\0II*\0\x08\0\0\0" + main + thumbnail + THUMBNAIL


def _photoshop_block():
    resources = {0x0404: b"\x1c\x02\x74\0\x07Someone", 0x040C: bytes(28) + THUMBNAIL}
    parts = (
        b"8BIM" + struct.pack(">HHI", key, 0, len(data)) + data + bytes(len(data) % 2)
        for key, data in resources.items()
    )
    return b"Photoshop 3.0\0" + b"".join(parts)


ENCODED = base64.b64encode(THUMBNAIL).decode()
HIDING_PLACES = {
    "exif thumbnail": file_bytes(scene(), "JPEG", exif=_exif_with_thumbnail()),
    "maker note": file_bytes(scene(), "JPEG", exif=exif_with({271: "Foo"}, camera={37500: b"Foo\0" + THUMBNAIL})),
    "photoshop thumbnail": with_jpeg_segment(file_bytes(scene(), "JPEG"), 0xED, _photoshop_block()),
    "xmp thumbnail": file_bytes(scene(), "JPEG", xmp=xmp(elements=f"<xmp:Thumbnails>{ENCODED}</xmp:Thumbnails>")),
    "xmp depth map": file_bytes(scene(), "JPEG", xmp=xmp(f'D:Data="{ENCODED}"')),
    "xmp of an unknown vendor": file_bytes(scene(), "JPEG", xmp=xmp(f'V:Original="{ENCODED}"')),
    "broken xmp": file_bytes(scene(), "JPEG", xmp=xmp(f'V:Original="{ENCODED}"')[:-9]),
    "appended": file_bytes(scene(), "JPEG") + THUMBNAIL,
    "second frame": file_bytes(scene(), "MPO", save_all=True, append_images=[Image.fromarray(scene(16, 12))]),
}


@every_format
@each("place", HIDING_PLACES)
def test_no_other_picture_survives(kind, place):
    file = encode(load_picture(HIDING_PLACES[place]), kind)
    searched = file + (load_picture(file).metadata.xmp or b"")  # which a PNG may compress
    assert b"\xff\xd8\xff\xe0" not in searched[1:] and ENCODED[:40].encode() not in searched


def test_xmp_no_longer_points_at_clips_and_gain_maps():
    packet = xmp('G:MotionPhoto="1" G:MicroVideoOffset="9" H:Version="1.0"', "<C:Directory>clip</C:Directory>")
    kept = opened(encode(load_picture(file_bytes(scene(), "JPEG", xmp=packet)), JPEG)).info["xmp"]
    assert b"xmp:Label" in kept and not any(word in kept for word in (b"Motion", b"Micro", b"H:Version", b"clip"))


def test_iptc_credit_and_print_size_are_kept():
    photo = load_picture(with_jpeg_segment(file_bytes(scene(), "JPEG", dpi=(300, 300)), 0xED, _photoshop_block()))
    assert IptcImagePlugin.getiptcinfo(opened(encode(photo, JPEG))) == {(2, 116): b"Someone"}
    for kind in JPEG, PNG, TIFF:
        assert tuple(map(float, opened(encode(photo, kind)).info["dpi"])) == pytest.approx((300, 300), abs=0.1)


def test_a_preview_in_iptc_is_blanked():
    preview = file_bytes(scene(16, 16), "JPEG")
    iptc = b"\x1c\x02\x74\0\x07Someone\x1c\x02\xca" + struct.pack(">H", len(preview)) + preview
    block = b"Photoshop 3.0\0" + iptc_to_photoshop(iptc)
    photo = load_picture(with_jpeg_segment(file_bytes(scene(), "JPEG"), 0xED, block))
    for file in encode(photo, JPEG), encode(photo, TIFF):
        assert b"Someone" in file and preview[-60:] not in file


def test_png_keeps_its_gamma_and_its_author():
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 100000))
    chunks.add_text("Author", "Someone")
    photo = load_picture(file_bytes(scene(), "PNG", pnginfo=chunks))
    assert {"gamma": 1.0, "Author": "Someone"}.items() <= opened(encode(photo, PNG)).info.items()
    stripped = opened(encode(photo, PNG, strip_metadata=True)).info
    assert stripped["gamma"] == 1.0 and "Author" not in stripped


def test_png_metadata_is_found_in_every_kind_of_text():
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("Cl\xe9", "a keyword in Latin-1")
    chunks.add_text("Raw profile type exif", f"\nexif\n{len(EXIF)}\n{EXIF.hex(chr(10), 36)}", zip=True)
    chunks.add_itxt("XML:com.adobe.xmp", xmp().decode(), zip=True)
    file = encode(load_picture(file_bytes(scene(), "PNG", pnginfo=chunks)), PNG)
    assert opened(file).getexif()[271] == "Acme" and b"xmp:Label" in load_picture(file).metadata.xmp
    assert opened(file).size == (48, 64) and b"Raw profile" not in file


@every_format
def test_junk_metadata_costs_no_pixels(kind):
    random = np.random.default_rng(0)
    for _ in range(6):
        exif, profile = bytearray(EXIF), bytearray(ODD_PROFILE)
        for block, start in (exif, 6), (profile, 0):
            for place in random.integers(start, min(200, len(block)), 4):
                block[place] = random.integers(256)
        file = file_bytes(scene(), "JPEG", icc_profile=bytes(profile), xmp=random.bytes(50))
        photo = load_picture(with_jpeg_segment(file, 0xE1, bytes(exif)))
        assert error(load_picture(encode(photo, kind)).pixels, photo.pixels) < 6
        assert any("XMP is damaged" in loss for loss in losses(photo, kind))


def test_previews_are_in_srgb():
    photo = load_picture(file_bytes(scene(), "PNG", icc_profile=ODD_PROFILE))
    assert error(displayed(encode_preview(photo, photo.size, PNG)), scene()[..., [1, 0, 2]]) < 1


@every_format
def test_utf8_texts_and_unknown_tags_are_kept(kind):
    name = "Zoë 海辺\0".encode()
    exif = exif_with({315: "x" * (len(name) - 1)}, camera={45000: "odd"}).replace(b"x" * (len(name) - 1) + b"\0", name)
    exif = exif.replace(struct.pack(">HH", 315, 2), struct.pack(">HH", 315, 129))
    tags = load_picture(encode(load_picture(file_bytes(scene(), "JPEG", exif=exif)), kind)).metadata.exif.tags
    assert (tags[315].kind, tags[315].content, tags[34665][45000].content) == (129, name, b"odd\0")


def test_a_maker_note_too_long_for_jpeg_does_not_take_the_rest_along():
    photo = load_picture(file_bytes(scene(), "PNG", exif=exif_with({271: "Acme"}, camera={37500: bytes(70000)})))
    assert opened(encode(photo, JPEG)).getexif()[271] == "Acme" and "maker note" in losses(photo, JPEG)[0]


@every_format
@each("code", ["utf-16", "utf-16-le", "utf-16-be", "utf-32-be", "utf-8-sig"])
def test_xmp_in_any_unicode_is_kept(kind, code):
    photo = load_picture(file_bytes(scene(), "JPEG", xmp=(xmp().decode() + " \0").encode(code)))
    assert "Ærø".encode() in load_picture(encode(photo, kind)).metadata.xmp


def test_png_holds_xmp_where_readers_look():
    file = encode(load_picture(file_bytes(scene(), "JPEG", xmp=xmp())), PNG)
    assert file.index(b"iTXtXML:com.adobe.xmp\0\0\0\0\0<x:") < file.index(b"IDAT") and b"zTXt" not in file


@every_format
@each("edits", [1, 5000])
def test_text_in_extended_xmp_is_kept_and_its_pictures_are_not(kind, edits):
    history, digest = "Dodged the porch. " * edits, b"0123456789ABCDEF" * 2
    rest = xmp(f'V:History="{history}" D:Data="{ENCODED}"').replace(b"xmp:Label", b"xmp:Nickname")
    file = file_bytes(
        scene(), "JPEG", xmp=xmp(f'xmlns:N="http://ns.adobe.com/xmp/note/" N:HasExtendedXMP="{digest.decode()}"')
    )
    for start in range(0, len(rest), 60000):  # each goes before the last, and all before the standard packet
        head = b"http://ns.adobe.com/xmp/extension/\0" + digest + struct.pack(">II", len(rest), start)
        file = with_jpeg_segment(file, 0xE1, head + rest[start : start + 60000])
    photo = load_picture(file)
    again = load_picture(encode(photo, kind)).metadata
    packets = [again.xmp, *filter(None, [again.extended_xmp])]
    text = "".join(ElementTree.canonicalize(packet.decode()) for packet in packets)
    assert history in text and text.count("Ærø") == 2 and ENCODED[:40] not in text and losses(photo, kind) == []
    assert len(packets) == 1 + (kind is JPEG and edits > 1) and b"xmp:Label" in again.xmp
