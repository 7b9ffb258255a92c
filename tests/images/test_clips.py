import io
import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from samples import error, scene, write_clip

from viewfill import InputError
from viewfill.images import load_frames
from viewfill.images.cicp import Cicp
from viewfill.images.colour import SRGB, ColourSpace, convert, to_depth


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


def h264(frames, ticks, kind="mp4", codes=None, **options):
    """With a frame at each tick of a thirtieth of a second. An edit list hides those before 0."""
    with av.open(file := io.BytesIO(), "w", format=kind) as clip:
        stream = clip.add_stream("libx264", 30, {"crf": "12", "preset": "veryfast", **options})
        codec = stream.codec_context
        codec.height, codec.width, codec.time_base = *frames[0].shape[:2], Fraction(1, 30)
        if codes:
            codec.color_primaries, codec.color_trc, codec.colorspace = codes
        for pixels, tick in zip(frames, ticks, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame = frame.reformat(format="yuv420p", dst_colorspace=codes[2] if codes else None)
            frame.pts, frame.time_base = tick, codec.time_base
            clip.mux(stream.encode(frame))
        clip.mux(stream.encode())
    return file.getvalue()


TIMES = {
    "trimmed": range(-60, 100),
    "uneven": [*range(120), *range(120, 2000, 47)],
    "late": range(900, 1060),
}


@pytest.mark.parametrize("times", TIMES)
@pytest.mark.parametrize("kind, keys", [("mp4", "250"), ("mov", "7"), ("mp4", "45")])
def test_frames_are_spread_over_what_a_player_shows(times, kind, keys):
    ticks = TIMES[times]
    clip = h264([numbered(n, len(ticks), sharp=True) for n in range(len(ticks))], ticks, kind, g=keys)
    numbers = [(np.median(frame.pixels[:12]) - 20) / 200 * len(ticks) for frame in load_frames(clip)]
    hidden = sum(tick < 0 for tick in ticks)
    assert (np.array(numbers) - hidden) / (len(ticks) - hidden) == pytest.approx((np.arange(8) + 0.5) / 8, abs=0.075)


@pytest.mark.parametrize("codes", [(1, 1, 1), (6, 6, 6), (9, 18, 9), (9, 16, 9)], ids=["709", "601", "hlg", "pq"])
def test_colours_are_read_as_they_are_tagged(codes):
    colour = np.full((64, 96, 3), (30, 190, 60), np.uint8)
    coded = to_depth(convert(colour, SRGB, ColourSpace(3, cicp=Cicp(*codes[:2]))), np.uint8)
    (frame,) = load_frames(h264([coded], [0], codes=codes))
    assert error(frame.pixels, colour) < 7 and error(frame.preview((12, 8)), colour[:8, :12]) < 7


def test_a_damaged_clip_gives_frames_or_a_message():
    random, sound = np.random.default_rng(0), h264([scene()] * 20, range(20))
    refusals = 0
    for _ in range(150):
        clip = bytearray(sound)
        for place in random.integers(12, len(clip), 4):
            clip[place] = random.integers(256)
        try:
            assert all(frame.pixels.shape[1::-1] == frame.size for frame in load_frames(bytes(clip)))
        except InputError:
            refusals += 1
    assert 0 < refusals < 150
