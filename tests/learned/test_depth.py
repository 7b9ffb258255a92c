import numpy as np
import pytest

from viewfill import InputError
from viewfill.datasets.rooms import render_scene
from viewfill.images import encode, format_of, load_picture
from viewfill.learned import extra, inverse_depth

PICTURE = load_picture(np.random.default_rng(0).integers(256, size=(60, 80, 3), dtype=np.uint8))
RAMP = np.linspace(1000, 3000, 40).repeat(30).reshape(40, 30).T.astype(np.uint16)


def test_a_map_may_be_an_array_or_either_kind_of_file(tmp_path):
    np.save(tmp_path / "depth.npy", RAMP.astype(float))
    (tmp_path / "depth.png").write_bytes(encode(load_picture(RAMP), format_of("depth.png")))
    for source in (RAMP, tmp_path / "depth.npy", str(tmp_path / "depth.png")):
        depth = inverse_depth(source, PICTURE, (40, 30))
        assert depth.dtype == np.float32
        np.testing.assert_allclose(depth, RAMP / RAMP.mean(), rtol=1e-5)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (RAMP.T, "30x40"),
        (RAMP * np.nan, "finite"),
        (RAMP[0], "HxW"),
        ("absent.png", "absent.png"),
        ("absent.npy", "absent.npy"),
    ],
)
def test_bad_maps_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        inverse_depth(source, PICTURE, (40, 30))


def test_a_pickle_is_not_a_map(tmp_path):
    np.save(tmp_path / "depth.npy", np.array([{}]))
    with pytest.raises(InputError, match="array of numbers"):
        inverse_depth(tmp_path / "depth.npy", PICTURE, (40, 30))


def test_a_model_without_the_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr(extra, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install .+\[train\]"):
        inverse_depth("dpt", PICTURE, (40, 30))


@pytest.mark.parametrize(
    ("family", "power"), [(("dpt",), 1), (("depth_anything",), 1), (("depth_anything", "metric"), -1)]
)
def test_transformers_models_load_from_a_folder_and_metric_ones_are_inverted(tmp_path, family, power):
    import tiny_models

    transformers = tiny_models.transformers
    folder = getattr(tiny_models, family[0])(tmp_path, *family[1:])
    inputs = transformers.AutoImageProcessor.from_pretrained(folder)(images=PICTURE.pixels, return_tensors="pt")
    expected = (
        transformers.AutoModelForDepthEstimation.from_pretrained(folder)(**inputs).predicted_depth[0].detach().numpy()
        ** power
    )
    assert expected.std() > 0
    np.testing.assert_allclose(inverse_depth(folder, PICTURE, expected.shape), expected / expected.mean(), rtol=1e-4)


def test_a_model_with_only_pickled_weights_is_refused(tmp_path):
    import tiny_models

    weights = tmp_path / "model.safetensors"
    tiny_models.dpt(tmp_path)
    tiny_models.torch.save(tiny_models.safetensors_torch.load(weights.read_bytes()), tmp_path / "pytorch_model.bin")
    weights.unlink()
    with pytest.raises(InputError, match="safetensors"):
        inverse_depth(tmp_path, PICTURE, (40, 30))


def test_the_shipped_head_sees_the_depth_of_new_rooms():
    rooms = [render_scene(224, np.random.default_rng([77, seed])) for seed in range(4)]
    try:
        found = [inverse_depth("dpt", load_picture(room.pictures[0]), (128, 128)) for room in rooms]
    except InputError as error:
        if "download" not in str(error) and "not installed" not in str(error):
            raise
        pytest.skip(str(error))
    truths = [room.truths[0].inverse_depth for room in rooms]
    assert np.corrcoef(np.ravel(found), np.ravel(truths))[0, 1] > 0.75
