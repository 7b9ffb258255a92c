import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import (
    HOLE,
    ODD_PROFILE,
    PAIR_HOLE,
    displayed,
    error,
    exif_with,
    file_bytes,
    has_magenta,
    opened,
    painted,
    rectangle,
    scene,
    stereo_pair,
    write,
    write_clip,
)
from skimage.data import brick

import viewfill
from viewfill import api
from viewfill.images.colour import to_depth
from viewfill.options import Options

TRUTH, OTHER_VIEW = stereo_pair()
PHOTO = painted(TRUTH, PAIR_HOLE)
UNRELATED = brick()[:180, :240]


def assert_recovered(image):
    """Synthesis from the photo alone is off by about 50."""
    assert error(image[PAIR_HOLE], TRUTH[PAIR_HOLE]) < 20


@st.composite
def jobs(draw):
    width, height = draw(st.integers(1, 70)), draw(st.integers(1, 70))
    random = np.random.default_rng(draw(st.integers(0, 99)))

    def picture(width, height):
        colours = draw(st.sampled_from([scene(width, height), np.zeros((height, width, 3), np.uint8)]))
        alpha = draw(st.sampled_from([np.full((height, width), 255), random.choice([0, 90, 255], (height, width))]))
        channels = draw(st.sampled_from([0, [0], [0, 3], [0, 1, 2], [0, 1, 2, 3]]))
        dtype = draw(st.sampled_from([np.uint8, np.uint16, np.float32, np.float64]))
        return to_depth(np.dstack([colours, alpha.astype(np.uint8)]), dtype)[..., channels]

    block = rectangle(*(draw(st.integers(0, side)) for side in (width, height) * 2), (width, height))
    specks = random.random((height, width)) < draw(st.sampled_from([0.02, 0.5]))
    mask = draw(st.sampled_from([block, ~block, specks]))
    references = [picture(draw(st.integers(1, 90)), draw(st.integers(1, 90))) for _ in range(draw(st.integers(0, 2)))]
    options = {"grow": draw(st.sampled_from([None, 0, 9])), "effort": draw(st.sampled_from(["best", "fast"]))}
    return picture(width, height), mask, references, options


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(jobs())
def test_the_promises_hold_for_any_picture_and_mask(job):
    image, mask, references, options = job
    inputs = [image, mask, *references]
    before = [array.copy() for array in inputs]
    if mask.all():
        with pytest.raises(viewfill.InputError):
            viewfill.fill(image, mask, references, **options)
        return
    result = viewfill.fill(image, mask, references, **options)
    assert (result.image.shape, result.image.dtype) == (image.shape, image.dtype)
    assert result.mask[mask].all() and not result.mask.all()
    np.testing.assert_array_equal(result.image[~result.mask], image[~result.mask])
    np.testing.assert_array_equal(result.source != 0, result.mask)
    assert np.isfinite(result.image).all() and 0 <= result.confidence <= 1
    assert all(map(np.array_equal, inputs, before))
    assert not any(np.shares_memory(given, made) for given in inputs for made in (result.image, result.mask))


def test_a_reference_may_differ_in_size_turn_profile_and_format():
    larger = OTHER_VIEW.repeat(2, 0).repeat(2, 1)
    stored = np.rot90(larger)[..., [1, 0, 2]].copy()
    reference = file_bytes(stored, "JPEG", quality=95, exif=exif_with({274: 6}), icc_profile=ODD_PROFILE)
    result = viewfill.fill(PHOTO, PAIR_HOLE, [reference])
    assert_recovered(result.image)
    assert result.report["references"][0]["percent"] > 80


def test_a_clip_counts_as_one_reference(tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", [np.roll(OTHER_VIEW, shift, axis=0) for shift in range(3)])
    result = viewfill.fill(PHOTO, PAIR_HOLE, [clip])
    assert_recovered(result.image)
    assert result.source.max() == 1 and result.report["references"][0]["frames"] == 3


def test_sources_are_numbered_as_the_caller_listed_them(tmp_path):
    photo = write(tmp_path / "a.png", PHOTO)
    result = viewfill.fill(photo, PAIR_HOLE, [photo, UNRELATED, OTHER_VIEW])
    assert set(np.unique(result.source)) - {-1} == {0, 3}
    assert "% from reference 3" in result.summary()
    assert [remark.partition(":")[0] for remark in result.remarks()] == ["reference 2 was not used"]


def test_too_much_synthesis_can_be_refused():
    with pytest.raises(viewfill.SynthesisLimitError, match=r"100% .* limit of 50%"):
        viewfill.fill(PHOTO, PAIR_HOLE, [UNRELATED], max_synthesised=50)


def test_transparent_pixels_come_out_opaque():
    result = viewfill.fill(np.dstack([painted(scene(), HOLE), ~HOLE * np.uint8(255)]))
    assert result.image[..., 3].min() == 255 and not has_magenta(result.image)


def test_avoided_pixels_are_not_copied():
    stripes = np.zeros((48, 64), bool)
    stripes[:, 30::4] = True
    result = viewfill.fill(painted(scene(), stripes), rectangle(34, 16, 14, 14), avoid=stripes)
    assert not has_magenta(result.image[result.mask])


def test_threads_and_a_kept_scene_give_the_same_results():
    holes = [np.roll(PAIR_HOLE, 20 * step, axis=1) for step in range(3)]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda hole: viewfill.fill(TRUTH, hole, [OTHER_VIEW], seed=3).image, holes))
    for hole, image in zip(holes, together, strict=True):
        kept = api.load_scene(TRUTH, [OTHER_VIEW], Options())
        np.testing.assert_array_equal(api.fill_scene(kept, hole, Options(seed=3)).image, image)


def test_progress_can_cancel():
    def cancel(step, fraction):
        raise TimeoutError(step)

    with pytest.raises(TimeoutError):
        viewfill.fill(scene(), HOLE, progress=cancel)


def test_extend_takes_the_border_from_a_reference():
    result = viewfill.extend(TRUTH[10:, :-16], [OTHER_VIEW], right=16, top=10)
    np.testing.assert_array_equal(result.mask, ~rectangle(0, 10, 224, 170, (240, 180)))
    np.testing.assert_array_equal(result.image[10:, :-16], TRUTH[10:, :-16])
    assert error(result.image[:10, 60:180], TRUTH[:10, 60:180]) < 25


def test_texture_has_the_size_and_type_asked_for():
    result = viewfill.texture(UNRELATED[:48, :48], size=(90, 70))
    assert (result.image.shape, result.image.dtype) == ((70, 90), np.uint8)
    assert result.image.std() > 0.6 * UNRELATED[:48, :48].std()


def test_align_leaves_unseen_pixels_clear():
    result = viewfill.align(TRUTH, OTHER_VIEW[:, :170])
    assert result.image[:, 200:, 3].max() == 0 and result.mask[40:140, 40:140].mean() > 0.8
    np.testing.assert_array_equal(result.image[..., 3] == 255, result.mask)
    assert error(result.image[result.mask, :3], TRUTH[result.mask]) < 20
    with pytest.raises(viewfill.InputError, match="cannot be aligned"):
        viewfill.align(TRUTH, UNRELATED)


def test_clean_removes_what_is_passing_but_not_what_is_kept():
    subject = rectangle(170, 110, 30, 40, (240, 180))
    views = [np.roll(TRUTH, shift, axis=(0, 1)) for shift in [(2, 5), (-3, -4)]]
    photo = painted(PHOTO, subject)
    result = viewfill.clean(photo, views, keep=subject)
    assert not has_magenta(result.image[PAIR_HOLE])
    np.testing.assert_array_equal(result.image[subject], photo[subject])


@pytest.mark.parametrize(
    "call",
    [
        lambda: viewfill.fill(scene(), HOLE, grwo=2),
        lambda: viewfill.fill(None, HOLE),
        lambda: viewfill.fill(scene(), HOLE, [None]),
        lambda: viewfill.clean(scene(), []),
        lambda: viewfill.clean(scene(), [scene()], keep=(999, 1)),
        lambda: viewfill.extend(scene()),
        lambda: viewfill.extend(scene(), left=-1),
        lambda: viewfill.extend(scene(), left=20000, top=20000),
        lambda: viewfill.texture(scene(), (0, 5)),
        lambda: viewfill.texture(scene(), (80, 80), avoid=HOLE),
        lambda: viewfill.texture(scene(), (20000, 20000)),
    ],
)
def test_bad_input_raises_input_error(call):
    with pytest.raises(viewfill.InputError):
        call()


def test_saving_keeps_metadata_and_spares_the_photo(tmp_path, caplog):
    deep = viewfill.fill(to_depth(scene(), np.uint16), HOLE)
    deep.save(tmp_path / "flat.jpg")
    assert "8 bits" in caplog.text

    photo = write(tmp_path / "a.jpg", scene(), exif=exif_with({271: "Acme"}), icc_profile=ODD_PROFILE)
    result = pickle.loads(pickle.dumps(viewfill.fill(photo, HOLE)))
    with pytest.raises(viewfill.InputError, match="overwrite"):
        result.save(photo)
    result.save(photo, overwrite=True)
    assert opened(photo).getexif()[271] == "Acme" and opened(photo).info["icc_profile"] == ODD_PROFILE


def test_the_layer_over_the_photo_is_the_result():
    result = viewfill.fill(painted(scene(), HOLE), HOLE)
    layer = displayed(result.encode_layer(), "RGBA")
    np.testing.assert_array_equal(np.where(layer[..., 3:] == 255, layer[..., :3], scene()), result.image)
    assert not layer[~result.mask].any()
    np.testing.assert_array_equal(displayed(result._repr_png_()), result.image)


def test_align_is_still_the_function_once_the_subpackage_is_imported():
    from viewfill.align import Scene

    assert isinstance(api.load_scene(scene(), [], Options()), Scene)
    assert viewfill.align is api.align and callable(viewfill.mrf.solve)
