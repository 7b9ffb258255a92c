import struct

import cv2
import numpy as np
import pytest
from samples import error, scene, write_clip

from viewfill import InputError
from viewfill.images import load_frames


def numbered(number, count, sharp):
    """A frame whose top rows tell its place in the clip."""
    frame = scene(96, 64) if sharp else cv2.GaussianBlur(scene(96, 64), (0, 0), 2)
    frame[:16] = 20 + 200 * number // count
    return frame


@pytest.mark.parametrize("count", [40, 800])
def test_frames_are_sharp_and_spread(tmp_path, count):
    clip = write_clip(tmp_path / "clip.mp4", [numbered(n, count, sharp=n % 5 == 3) for n in range(count)])
    frames = [frame.pixels for frame in load_frames(clip.rename(tmp_path / "100%d.MOV"))]
    places = [(np.median(frame[:12]) - 20) / 200 for frame in frames]
    assert places == pytest.approx((np.arange(8) + 0.5) / 8, abs=0.06)
    for frame in frames:
        assert error(frame[20:], scene(96, 64)[20:]) < error(frame[20:], numbered(0, 1, sharp=False)[20:])


def test_a_short_clip_gives_all_its_frames_from_bytes_too(tmp_path):
    frames = load_frames(write_clip(tmp_path / "clip.mov", [scene()] * 3).read_bytes(), "upload")
    assert [(frame.name, frame.size) for frame in frames] == [("upload", (64, 48))] * 3


def test_a_phone_held_upright_gives_upright_frames(tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", [scene()] * 2).read_bytes()
    matrix = clip.index(b"tkhd") + 44
    quarter_turn = struct.pack(">5i", 0, 1 << 16, 0, -1 << 16, 0)
    frame = load_frames(clip[:matrix] + quarter_turn + clip[matrix + 20 :])[0]
    assert error(frame.pixels, np.rot90(scene(), -1)) < 10


def test_a_truncated_clip_is_refused_quietly(tmp_path, capfd):
    clip = write_clip(tmp_path / "clip.mp4", [scene()] * 20).read_bytes()
    with pytest.raises(InputError, match=r"cut\.mp4"):
        load_frames(clip[: len(clip) // 2], "cut.mp4")
    assert capfd.readouterr().err == ""
