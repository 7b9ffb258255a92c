"""Writes an ONNX graph operator by operator. Its weights stay outside, as places in a prepared file."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from viewfill.imaging.arrays import Array
from viewfill.recognition.weights import WEIGHTS_FILE, Form, Placed, in_form

Value = str  # the name of a tensor in the graph
_RUNTIME_OPERATORS = {"DynamicQuantizeMatMul", "MultiHeadAttention", "QLinearAdd"}  # ONNX Runtime's own
_ALIGNMENT = 64
_IMAGENET_MEAN, _IMAGENET_DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


class Graph:
    """`graph.Relu(x)` adds that operator and returns its output. An operand may be a number, a list or an array."""

    def __init__(self, checkpoint: Mapping[str, Array], int8: bool) -> None:
        self.checkpoint, self.int8 = checkpoint, int8
        self.layout: list[Placed] = []
        self._proto = helper.make_graph([], "viewfill", [], [])
        self._known: dict[Any, Value] = {}
        self._end = 0

    def __getattr__(self, operator: str) -> Callable[..., Any]:
        return functools.partial(self._node, operator)

    def input(self, name: str, dtype: type, *shape: int | str) -> Value:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._proto.input.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def output(self, **values: Value) -> None:
        for name, value in values.items():
            self._proto.node.append(helper.make_node("Identity", [value], [name]))
            self._proto.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))

    def weight(self, name: str, form: Form = "plain") -> Value:
        if (name, form) not in self._known:
            array = in_form(self.checkpoint[name], form)
            tensor = self._proto.initializer.add(
                name=f"w{len(self.layout)}",
                dims=array.shape,
                data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
                data_location=onnx.TensorProto.EXTERNAL,
            )
            for key, value in {"location": WEIGHTS_FILE, "offset": self._end, "length": array.nbytes}.items():
                tensor.external_data.add(key=key, value=str(value))
            self.layout.append(Placed(name, form, self._end))
            self._end += math.ceil(array.nbytes / _ALIGNMENT) * _ALIGNMENT
            self._known[name, form] = tensor.name
        return self._known[name, form]

    def serialised(self) -> bytes:
        operators = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(self._proto, opset_imports=operators, ir_version=9).SerializeToString()

    def _node(self, operator: str, *operands: Any, outputs: int = 1, **attributes: Any) -> Any:
        inputs = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        names = [f"{len(self._proto.node)}.{index}" for index in range(outputs)]
        domain = "com.microsoft" if operator in _RUNTIME_OPERATORS else None
        self._proto.node.append(helper.make_node(operator, inputs, names, domain=domain, **attributes))
        return names[0] if outputs == 1 else names

    def _constant(self, value: Any) -> Value:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._known:
            self._known[key] = f"c{len(self._known)}"
            self._proto.initializer.append(numpy_helper.from_array(array, self._known[key]))
        return self._known[key]


class Layers(Graph):
    """The layers that the networks share, named as in their checkpoints. Channels come last."""

    def picture(self) -> Value:
        """An input of RGB bytes, normalised, as 1 x 3 x H x W."""
        planes = self.Transpose(self.input("picture", np.uint8, "height", "width", 3), perm=[2, 0, 1])
        levels = self.real(self.Unsqueeze(planes, [0]))
        mean, deviation = (255 * each.reshape(3, 1, 1) for each in (_IMAGENET_MEAN, _IMAGENET_DEVIATION))
        return self.Div(self.Sub(levels, mean), deviation)

    def real(self, x: Value) -> Value:
        return self.Cast(x, to=onnx.TensorProto.FLOAT)

    def extent(self, x: Value, axis: int) -> Value:
        return self.Shape(x, start=axis, end=axis + 1)

    def reshaped(self, x: Value, *extents: Value | int) -> Value:
        return self.Reshape(x, self.shape(*extents))

    def shape(self, *extents: Value | int) -> Value:
        return self.Concat(*(each if isinstance(each, str) else [each] for each in extents), axis=0)

    def linear(self, x: Value, name: str, bias: bool = True, exact: bool = False) -> Value:
        """A linear layer or a 1 x 1 convolution. `exact` keeps it in float32 in an int8 graph."""
        weight, offsets = f"{name}.weight", [self.weight(f"{name}.bias")] if bias else []
        if self.int8 and not exact:
            matrix, steps = self.weight(weight, "int8 matrix"), self.weight(weight, "steps")
            return self.DynamicQuantizeMatMul(x, matrix, steps, "", *offsets)
        return functools.reduce(self.Add, offsets, self.MatMul(x, self.weight(weight, "matrix")))

    def perceptron(self, x: Value, names: Sequence[str], activation: str = "Relu", exact: bool = False) -> Value:
        for name in names[:-1]:
            x = self._node(activation, self.linear(x, name, exact=exact))
        return self.linear(x, names[-1], exact=exact)

    def convolution(self, x: Value, name: str, stride: int = 1, padding: int = 0, group: int = 1) -> Value:
        """With channels first, as ONNX has it."""
        weights = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.Conv(x, *weights, strides=[stride] * 2, pads=[padding] * 4, group=group)

    def norm(self, x: Value, name: str, epsilon: float = 1e-5) -> Value:
        return self.LayerNormalization(x, self.weight(f"{name}.weight"), self.weight(f"{name}.bias"), epsilon=epsilon)

    def attention(self, queries: Value, keys: Value, values: Value, name: str, out: str = "o_proj") -> Value:
        """With eight heads, on batch x tokens x channels."""
        inputs = {"q": queries, "k": keys, "v": values}
        projected = [self.linear(x, f"{name}.{part}_proj") for part, x in inputs.items()]
        return self.linear(self.MultiHeadAttention(*projected, num_heads=8), f"{name}.{out}")

    def grid(self, rows: Value, columns: Value) -> Value:
        """(x, y) of every cell, as 1 x cells x 2."""
        cells = self.Unsqueeze(self.Range(0, self.Squeeze(self.Mul(rows, columns)), 1), [0, 2])
        return self.real(self.Concat(self.Mod(cells, columns), self.Div(cells, columns), axis=2))

    def sine_positions(self, turns: Value, channels: int) -> Value:
        """DETR's encoding of places (x, y) from 0 to 1, which SAM 2's memory uses too: 1 x places x channels."""
        index = np.arange(channels // 2)
        frequencies = 2 * np.pi / 10000 ** (index // 2 * 4 / channels)
        y_then_x = np.kron([[0, 1], [1, 0]], frequencies)
        return self.Sin(self.Add(self.MatMul(turns, y_then_x), np.tile(index % 2 * np.pi / 2, 2)))
