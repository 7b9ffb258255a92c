import struct

import numpy as np
import pytest
from PIL import Image
from samples import exif_with, file_bytes, scene

from viewfill.images.exif import HEADER, Exif
from viewfill.images.metadata import Metadata, stated_orientation

NOTE = b"a maker's note, with offsets of its own"


def test_tags_keep_their_values_and_a_maker_note_its_place():
    original = exif_with({271: "Acme", 273: 1234, 274: 6}, camera={37500: NOTE, 40962: 1, 34855: 200})
    block = Exif.read(original).describing((70000, 5)).block()
    assert block.index(NOTE) == original.index(NOTE)
    read = Image.Exif()
    read.load(block)
    assert (read[271], read[274], 273 in read) == ("Acme", 1, False)
    assert read.get_ifd(34665) == {37500: NOTE, 34855: 200, 40962: 70000, 40963: 5}


def test_one_bad_tag_does_not_cost_the_others():
    entries = [(270, 2, 1 << 31, 8), (271, 2, 4, int.from_bytes(b"Foo\0", "little")), (272, 99, 1, 0), (34665, 4, 1, 8)]
    block = b"II*\0\x08\0\0\0\xff\xff" + b"".join(struct.pack("<HHII", *entry) for entry in entries)
    tags = Exif.read(block).tags
    assert set(tags) == {271, 34665} and tags[271].content == b"Foo\0"


def test_any_damage_is_survived():
    random = np.random.default_rng(0)
    sound = np.frombuffer(exif_with({271: "Acme", 274: 6}, camera={37500: NOTE}, gps={1: "N"}), np.uint8)
    for _ in range(500):
        block = sound[: random.integers(len(HEADER) + 8, len(sound))].copy()
        block[random.integers(len(HEADER) + 4, len(block), 5)] = random.integers(0, 256, 5)
        exif = Exif.read(block.tobytes())
        assert 1 <= stated_orientation(Metadata(exif=exif)) <= 8
        assert Exif.read(exif.describing((1, 1)).block()).orientation == 1


@pytest.mark.parametrize("kind, first_byte", [("JPEG", b"\xff"), ("JPEG", b"\0"), ("PNG", b"\x89")])
def test_a_maker_note_loses_its_preview_and_nothing_else(kind, first_byte):
    numbers = struct.pack("<6h", 16, -1, -40, -9217, 3, 0)
    assert b"\xff\xd8\xff" in numbers
    preview = first_byte + file_bytes(scene(), kind)[1:]
    exif = Exif.read(exif_with({}, camera={37500: numbers + preview + NOTE})).describing((1, 1))
    note = exif.tags[34665][37500].content
    assert note.startswith(numbers) and note.endswith(NOTE)
    assert note[len(numbers) + 1 : -len(NOTE) - 4] == bytes(len(preview) - 5)
