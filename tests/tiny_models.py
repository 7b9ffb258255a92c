"""Small untrained models with the real architectures, saved as their publishers save them."""

from pathlib import Path

import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
safetensors_torch = pytest.importorskip("safetensors.torch")

_TRANSFORMER = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2}


def backbone(folder: Path) -> str:
    torch.manual_seed(0)
    transformers.Dinov2Model(transformers.Dinov2Config(**_TRANSFORMER, image_size=56)).save_pretrained(folder)
    return str(folder)


def dpt(folder: Path) -> str:
    config = transformers.DPTConfig(
        **_TRANSFORMER,
        intermediate_size=16,
        image_size=64,
        backbone_out_indices=[0, 1, 2, 3],
        neck_hidden_sizes=[8] * 4,
        fusion_hidden_size=8,
        initializer_range=0.2,
    )
    return _saved_depth_model(transformers.DPTForDepthEstimation, config, 64, folder)


def depth_anything(folder: Path, kind: str = "relative") -> str:
    trunk = transformers.Dinov2Config(
        **_TRANSFORMER, image_size=56, out_indices=[1, 2, 3, 4], reshape_hidden_states=False
    )
    config = transformers.DepthAnythingConfig(
        backbone_config=trunk,
        reassemble_hidden_size=16,
        neck_hidden_sizes=[8] * 4,
        fusion_hidden_size=8,
        head_hidden_size=8,
        initializer_range=0.1,
        depth_estimation_type=kind,
    )
    return _saved_depth_model(transformers.DepthAnythingForDepthEstimation, config, 56, folder)


def _saved_depth_model(kind, config, side: int, folder: Path) -> str:
    torch.manual_seed(0)
    model = kind(config)
    [*model.head.parameters()][-1].data.fill_(1)  # keeps the last ReLU open
    model.save_pretrained(folder)
    size = f'{{"height": {side}, "width": {side}}}'
    (folder / "preprocessor_config.json").write_text(f'{{"image_processor_type": "DPTImageProcessor", "size": {size}}}')
    return str(folder)


def vgg19(folder: Path):
    """VGG19's layers, four channels wide."""
    torch.manual_seed(0)
    layers = []
    for convolutions in (2, 2, 4, 4, 4):
        for _ in range(convolutions):
            layers += [torch.nn.Conv2d(4 if layers else 3, 4, 3, padding=1), torch.nn.ReLU()]
            torch.nn.init.kaiming_normal_(layers[-2].weight)
        layers.append(torch.nn.MaxPool2d(2))
    features = torch.nn.Sequential(*layers)
    folder.mkdir(exist_ok=True)
    safetensors_torch.save_file(features.state_dict(prefix="features."), folder / "model.safetensors")
    return features
