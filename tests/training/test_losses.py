import pytest
import tiny_models
from tiny_models import torch

from viewfill import InputError
from viewfill.learned.geometry import grid
from viewfill.learned.tensors import standardised
from viewfill.training.losses import photometric_loss, relief_loss, scale_free_loss
from viewfill.training.perceptual import PerceptualLoss

PICTURES = torch.rand(2, 3, 32, 32, generator=torch.Generator().manual_seed(0))
ALL = torch.ones(2, 1, 32, 32)


def test_looking_away_does_not_lower_the_photometric_loss():
    half = ALL * (torch.arange(32) < 16)
    whole, part, nothing = (photometric_loss(PICTURES + 0.1, PICTURES, valid, ALL) for valid in (ALL, half, 0 * ALL))
    assert whole == pytest.approx(0.1) and part == pytest.approx(0.1) and nothing > 0.4
    assert photometric_loss(PICTURES + half, PICTURES, ALL, 1 - half) == 0


def test_depth_losses_ignore_only_what_their_truth_leaves_open():
    depth, noise = PICTURES[:, :1] / PICTURES[:, :1].mean((2, 3), keepdim=True), torch.zeros(2)
    tilted = 3 * depth + grid(depth)[..., 0].view(1, 1, 32, 32) + 2
    assert relief_loss(tilted, depth, ALL, noise) < 0.01 < 0.5 < relief_loss(-depth, depth, ALL, noise)
    assert scale_free_loss(3 * depth, depth, ALL) < 1e-5 < 0.1 < scale_free_loss(tilted, depth, ALL)


def test_vgg19_gives_the_first_relu_of_each_block(tmp_path):
    layers = tiny_models.vgg19(tmp_path)
    found = PerceptualLoss(str(tmp_path)).features(PICTURES)
    for features, end in zip(found, (2, 7, 12, 21, 30), strict=True):
        torch.testing.assert_close(features, layers[:end](standardised(PICTURES)))


@pytest.mark.parametrize("kind", ["basic", "bottleneck"])
def test_a_resnet_trunk_agrees_with_another_implementation(tmp_path, kind):
    config = tiny_models.transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16, 24, 32], depths=[2] * 4, layer_type=kind
    )
    model, weights = tiny_models.transformers.ResNetModel(config).eval(), {}
    for name, tensor in model.state_dict().items():
        *place, part, field = name.split(".")
        is_convolution = part == "convolution"
        match place:
            case ["embedder", _]:
                weights[f"{'conv1' if is_convolution else 'bn1'}.{field}"] = tensor
            case [_, _, stage, _, block, "shortcut"]:
                weights[f"layer{int(stage) + 1}.{block}.downsample.{int(not is_convolution)}.{field}"] = tensor
            case [_, _, stage, _, block, _, layer]:
                weights[
                    f"layer{int(stage) + 1}.{block}.{'conv' if is_convolution else 'bn'}{int(layer) + 1}.{field}"
                ] = tensor
    tiny_models.safetensors_torch.save_file(weights, tmp_path / "model.safetensors")
    expected = model(standardised(PICTURES), output_hidden_states=True).hidden_states[1:]
    torch.testing.assert_close(PerceptualLoss(str(tmp_path)).features(PICTURES)[1:], list(expected))


def test_the_texture_term_minds_lost_detail_more_than_misplaced_detail(tmp_path):
    tiny_models.vgg19(tmp_path)
    plain, textured = (PerceptualLoss(str(tmp_path), texture) for texture in (0, 10))
    misplaced, flat = PICTURES.roll(3, 3), torch.full_like(PICTURES, 0.5)
    before, after = (loss(flat, PICTURES) / loss(misplaced, PICTURES) for loss in (plain, textured))
    assert after > 1.5 * before


def test_other_trunks_are_refused(tmp_path):
    with pytest.raises(InputError, match="--trunk"):
        PerceptualLoss(str(tmp_path))
    with pytest.raises(InputError, match="no plain VGG or ResNet"):
        PerceptualLoss(tiny_models.backbone(tmp_path))
