import io
import pickle

import numpy as np
import pytest
from PIL import Image
from psd_tools import PSDImage
from samples import HOLE, ODD_PROFILE, PAIR_HOLE, error, file_bytes, painted, rectangle, scene, stereo_pair

import viewfill
from viewfill.images.colour import to_depth
from viewfill.imaging.arrays import to_float

each = pytest.mark.parametrize


def opened(result):
    return PSDImage.open(io.BytesIO(result.encode_layers()))


def composited(psd):
    """The colours and alpha that psd-tools makes of the layers, not of the flat picture stored with them."""
    from psd_tools.composite import composite

    colours, _, alpha = composite(psd, force=True)
    return colours, alpha


@pytest.fixture(scope="module")
def half_seen():
    """A fill whose reference shows the left of the hole, and is darker than the photo."""
    left, right = stereo_pair()
    avoid = rectangle(120, 0, 120, 180, (240, 180))
    return viewfill.fill(painted(left, PAIR_HOLE), PAIR_HOLE, [(right * 0.7).astype(np.uint8)], avoid={1: avoid})


def test_flattened_layers_equal_the_result(half_seen):
    psd = opened(half_seen)
    assert [layer.name for layer in psd] == ["Photo", "reference 1", "Synthesis"]
    np.testing.assert_array_equal(np.rint(composited(psd)[0] * 255), half_seen.image)
    np.testing.assert_array_equal(np.asarray(Image.open(io.BytesIO(half_seen.encode_layers()))), half_seen.image)
    np.testing.assert_array_equal(np.asarray(psd[0].topil()), half_seen.photo.pixels)


def test_masks_say_where_each_layer_was_used(half_seen):
    for layer, number in zip(opened(half_seen)[1:], (1, -1), strict=True):
        used = half_seen.source[layer.top : layer.bottom, layer.left : layer.right] == number
        assert used.sum() == (half_seen.source == number).sum() > 100
        np.testing.assert_array_equal(np.asarray(layer.mask.topil()) > 0, used)


def test_a_reference_goes_on_past_its_mask_in_the_photos_colours(half_seen):
    layer = half_seen.layers()[0]
    spare = (layer.pixels[..., 3] == 255) & ~half_seen.mask[layer.box.slices]
    assert spare.sum() > 1000
    assert error(layer.pixels[spare, :3], stereo_pair()[0][layer.box.slices][spare]) < 12  # unmatched, it is 30


def test_a_result_from_another_process_still_has_its_layers(half_seen):
    psd = opened(pickle.loads(pickle.dumps(half_seen)))
    np.testing.assert_array_equal(np.rint(composited(psd)[0] * 255), half_seen.image)


@each("dtype", [np.uint8, np.uint16, np.float32])
@each("channels", [1, 2, 3, 4])
def test_every_depth_and_kind_of_pixel(dtype, channels):
    rgba = np.dstack([painted(scene(), HOLE), np.full(HOLE.shape, 200, np.uint8)])
    result = viewfill.fill(
        to_depth(rgba[..., {1: [0], 2: [0, 3], 3: [0, 1, 2], 4: [0, 1, 2, 3]}[channels]], dtype), HOLE
    )
    psd = opened(result)
    colours, alpha = composited(psd)
    assert psd.depth == (8 if dtype is np.uint8 else 16)
    flat = colours if channels % 2 else np.dstack([colours, alpha])
    np.testing.assert_allclose(flat, to_float(result.image), atol=1e-4)
    np.testing.assert_allclose(psd.numpy()[..., :channels], to_float(result.image), atol=0.005)


def test_inks_profile_and_resolution_are_kept():
    inks = viewfill.fill(Image.fromarray(scene()).convert("CMYK"), HOLE)
    np.testing.assert_array_equal(np.asarray(Image.open(io.BytesIO(inks.encode_layers()))), inks.image)
    tagged = opened(viewfill.fill(file_bytes(scene(), "JPEG", icc_profile=ODD_PROFILE, dpi=(300, 300)), HOLE))
    assert tagged.image_resources.get_data(1039) == ODD_PROFILE
    assert tagged.image_resources.get_data(1005).horizontal == 300 << 16


def test_saving_needs_a_psd_name(half_seen, tmp_path):
    with pytest.raises(viewfill.InputError, match=r"\.psd"):
        half_seen.save_layers(tmp_path / "layers.tif")
    half_seen.save_layers(tmp_path / "海.PSD")
    assert len(PSDImage.open(tmp_path / "海.PSD")) == 3
