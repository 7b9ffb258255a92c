"""DETR (Carion et al., 2020): a ResNet-50, and a transformer that answers 100 queries with a class and a box each."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import onnx

from tools.graphs.builder import Layers, Value

Ranges = Mapping[str, tuple[float, float]]  # the lowest and highest value to keep, for each of the trunk's activations
_TRUNK = "model.backbone.conv_encoder.model"
_BLOCKS = (3, 4, 6, 3)


def detector(g: Layers, ranges: Ranges) -> None:
    features = (_Int8Trunk(g, ranges) if g.int8 else Trunk(g)).features()
    rows, columns = g.extent(features, 1), g.extent(features, 2)
    positions = g.sine_positions(g.Div(g.Add(g.grid(rows, columns), 1.0), g.real(g.shape(columns, rows))), 256)
    cells = g.linear(g.Reshape(features, [1, -1, 2048]), "model.input_projection")
    for layer in range(6):
        name = f"model.encoder.layers.{layer}"
        placed = g.Add(cells, positions)
        cells = _feed_forward(g, _attend(g, cells, placed, placed, cells, f"{name}.self_attn"), name)

    queries = g.Unsqueeze(g.weight("model.query_position_embeddings.weight"), [0])
    answers, keys = g.Mul(queries, 0.0), g.Add(cells, positions)
    for layer in range(6):
        name = f"model.decoder.layers.{layer}"
        placed = g.Add(answers, queries)
        answers = _attend(g, answers, placed, placed, answers, f"{name}.self_attn")
        answers = _attend(g, answers, g.Add(answers, queries), keys, cells, f"{name}.encoder_attn")
        answers = _feed_forward(g, answers, name)

    answers = g.Squeeze(g.norm(answers, "model.decoder.layernorm"), [0])
    boxes = g.perceptron(answers, [f"bbox_predictor.layers.{layer}" for layer in range(3)], exact=True)
    g.output(classes=g.Softmax(g.linear(answers, "class_labels_classifier", exact=True)), boxes=g.Sigmoid(boxes))


def _attend(g: Layers, x: Value, queries: Value, keys: Value, values: Value, name: str) -> Value:
    return g.norm(g.Add(x, g.attention(queries, keys, values, name, out="out_proj")), f"{name}_layer_norm")


def _feed_forward(g: Layers, x: Value, name: str) -> Value:
    return g.norm(g.Add(x, g.perceptron(x, [f"{name}.fc1", f"{name}.fc2"])), f"{name}.final_layer_norm")


class Trunk:
    """The ResNet-50 in float32. `activations` are those whose ranges the int8 version needs."""

    def __init__(self, g: Layers) -> None:
        self.g = g
        self.activations: dict[str, Value] = {}

    def features(self) -> Value:
        x = self._convolve(self._enter(self.g.picture()), "conv1", "bn1", stride=2)
        x = self._pool(x)
        for stage, blocks in enumerate(_BLOCKS, 1):
            for block in range(blocks):
                name, stride = f"layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1
                y = self._convolve(x, f"{name}.conv1", f"{name}.bn1")
                y = self._convolve(y, f"{name}.conv2", f"{name}.bn2", stride)
                y = self._convolve(y, f"{name}.conv3", f"{name}.bn3", rectify=False)
                if block == 0:
                    x = self._convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride, rectify=False)
                x = self._join(x, y, name)
        return self._leave(x)

    def _enter(self, picture: Value) -> Value:
        return self.activations.setdefault("picture", picture)

    def _convolve(self, x: Value, name: str, norm: str, stride: int = 1, rectify: bool = True) -> Value:
        g, (gain, bias) = self.g, self._batch_norm(norm)
        kernel = g.Mul(g.weight(f"{_TRUNK}.{name}.weight"), g.Reshape(gain, [-1, 1, 1, 1]))
        y = g.Conv(x, kernel, bias, **self._geometry(name, stride))
        return self.activations.setdefault(name, g.Relu(y) if rectify else y)

    def _pool(self, x: Value) -> Value:
        return self.g.MaxPool(x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)

    def _join(self, x: Value, y: Value, name: str) -> Value:
        return self.activations.setdefault(name, self.g.Relu(self.g.Add(x, y)))

    def _leave(self, x: Value) -> Value:
        return self.g.Transpose(x, perm=[0, 2, 3, 1])

    def _batch_norm(self, name: str) -> tuple[Value, Value]:
        """As a gain and a bias. ONNX Runtime folds them into the convolution when it opens the graph."""
        g, parts = self.g, ("weight", "bias", "running_mean", "running_var")
        weight, bias, mean, variance = (g.weight(f"{_TRUNK}.{name}.{part}") for part in parts)
        gain = g.Div(weight, g.Sqrt(g.Add(variance, 1e-5)))
        return gain, g.Sub(bias, g.Mul(mean, gain))

    def _geometry(self, name: str, stride: int) -> dict[str, list[int]]:
        side = self.g.checkpoint[f"{_TRUNK}.{name}.weight"].shape[-1]
        return {"strides": [stride] * 2, "pads": [side // 2] * 4}


class _Bytes(NamedTuple):
    """An activation as `step * (levels - zero)`."""

    levels: Value
    step: np.float32
    zero: np.uint8


class _Int8Trunk(Trunk):
    """Bytes from end to end. A range that starts at zero does the rectifying."""

    def __init__(self, g: Layers, ranges: Ranges) -> None:
        super().__init__(g)
        self._ranges = ranges

    def _enter(self, picture: Value) -> _Bytes:
        coding = self._coding("picture")
        return _Bytes(self.g.QuantizeLinear(picture, *coding), *coding)

    def _convolve(self, x: _Bytes, name: str, norm: str, stride: int = 1, rectify: bool = True) -> _Bytes:
        g, weight, coding = self.g, f"{_TRUNK}.{name}.weight", self._coding(name)
        gain, bias = self._batch_norm(norm)
        steps = g.Mul(g.weight(weight, "steps"), gain)
        counts = g.Clip(g.Round(g.Div(bias, g.Mul(steps, x.step))), -1e9, 1e9)  # a dead channel's step is nearly 0
        kernel = g.weight(weight, "int8"), steps, np.int8(0)
        bias = g.Cast(counts, to=onnx.TensorProto.INT32)
        return _Bytes(g.QLinearConv(*x, *kernel, *coding, bias, **self._geometry(name, stride)), *coding)

    def _pool(self, x: _Bytes) -> _Bytes:
        return x._replace(levels=super()._pool(x.levels))

    def _join(self, x: _Bytes, y: _Bytes, name: str) -> _Bytes:
        coding = self._coding(name)
        return _Bytes(self.g.QLinearAdd(*x, *y, *coding), *coding)

    def _leave(self, x: _Bytes) -> Value:
        return self.g.Mul(self.g.real(super()._leave(x.levels)), x.step)

    def _coding(self, name: str) -> tuple[np.float32, np.uint8]:
        lowest, highest = self._ranges[name]
        step = (highest - lowest) / 255
        return np.float32(step), np.uint8(round(-lowest / step))
