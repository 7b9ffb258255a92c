"""A U-Net on the comparison planes, which also looks up each part of the subject in the picture beside it."""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from viewfill.gather.comparison import PLANES

_HOLE, _CHANGE, _EXCESS = 4, slice(7, 10), 11  # places among the planes


def _conv(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU())


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            _conv(width, width), nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
        )

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.body(features))


class _Attention(nn.Module):
    def __init__(self, keys: int, values: int, outputs: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.key, self.value = nn.Conv2d(keys, 32 * heads, 1), nn.Conv2d(values, 16 * heads, 1)
        self.out = nn.Conv2d(16 * heads, outputs, 1)

    def forward(self, asking: Tensor, known: Tensor, values: Tensor) -> Tensor:
        query, key, value = (
            each.reshape(each.shape[0], self.heads, each.shape[1] // self.heads, -1)
            for each in (self.key(asking), self.key(known), self.value(values))
        )
        weights = (query.transpose(2, 3) * 32**-0.5 @ key).softmax(-1)
        found = (value @ weights.transpose(2, 3)).flatten(1, 2)
        return self.out(found.reshape(asking.shape[0], -1, asking.shape[2], asking.shape[3]))


class Comparer(nn.Module):
    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.look = nn.Sequential(nn.Conv2d(3, 16, 4, 4), nn.ReLU(), _conv(16, 32, 2), _conv(32, 64, 2), _conv(64, 64))
        self.down = nn.ModuleList([
            _conv(PLANES, 24, 2, 2),
            nn.Sequential(_conv(24, 32, 2), _conv(32, 32)),
            nn.Sequential(_conv(32, 48, 2), _Residual(48)),
            _conv(48, 96, 2),
        ])  # fmt: skip
        self.recall = _Attention(64, 64 + 96 + 2, 96, 1)
        self.join = nn.Sequential(_conv(96 + 64, 96, kernel=1), _Residual(96))
        self.bottom = nn.Sequential(_conv(96, 96, 2), _Residual(96))
        self.context, self.settle = _Attention(96, 96, 96, 4), _Residual(96)
        self.narrow = nn.ModuleList(nn.Conv2d(*widths, 1) for widths in ((96, 96), (96, 48), (48, 32), (32, 24)))
        self.up = nn.ModuleList([_Residual(96), _Residual(48), _conv(32, 32), _conv(24, 16)])
        self.head = nn.Conv2d(16, 4 * outputs, 3, 1, 1)

    def forward(self, planes: Tensor) -> Tensor:
        planes = planes.float() * (1 / 64) - 2
        subject, skips, features = planes[:, :3], [], planes
        for stage in self.down:
            skips.append(features := stage(features))
        ours, theirs = self.look(torch.cat([subject, subject + 2 * planes[:, _CHANGE]])).chunk(2)
        marks = functional.avg_pool2d(torch.cat([planes[:, _HOLE, None], planes[:, _EXCESS, None]], 1), 16)
        features = features + self.recall(ours, theirs, torch.cat([theirs, features, marks.to(features.dtype)], 1))
        skips[-1] = self.join(torch.cat([features, ours], 1))
        features = self.bottom(skips[-1])
        features = self.settle(features + self.context(features, features, features))
        for narrow, stage, skip in zip(self.narrow, self.up, skips[::-1], strict=True):
            features = stage(skip + functional.interpolate(narrow(features), scale_factor=2.0))
        return functional.pixel_shuffle(self.head(features), 2)


def export(network: Comparer, path: Path) -> None:
    """As ONNX, with the weights kept at half precision, which halves the file."""
    sizes = {2: "height", 3: "width"}
    torch.onnx.export(
        network.cpu().eval().to(memory_format=torch.contiguous_format),
        (torch.zeros(1, PLANES, 64, 96, dtype=torch.uint8),),
        path,
        input_names=["planes"],
        output_names=["maps"],
        dynamic_axes={"planes": sizes, "maps": sizes},
        dynamo=False,
    )
    model = onnx.load(path)
    for weight in model.graph.initializer:
        if (values := onnx.numpy_helper.to_array(weight)).size > 1000:
            name = weight.name
            weight.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))
    onnx.save(model, path)
