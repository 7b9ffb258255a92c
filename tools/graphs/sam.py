"""SAM 2's prompt encoder, mask decoder and memory (Ravi et al., 2024), on what `hiera.encoder` gives."""

from typing import NamedTuple

import numpy as np

from tools.graphs.builder import Layers, Value
from tools.graphs.hiera import on_canvas

_EPSILON = 1e-6


class _Cells(NamedTuple):
    coarse: Value  # 1 x cells x 256
    middle: Value
    fine: Value
    rows: Value
    columns: Value


class _Decoded(NamedTuple):
    masks: Value  # prompts x 4 x H/4 x W/4: the single answer, then three alternatives
    qualities: Value
    presence: Value
    tokens: Value


def segmenter(g: Layers) -> None:
    """`points` run from 0 to 1. `roles`: 0 outside, 1 inside, 2 and 3 a box's corners, 4 padding."""
    cells = _inputs(g)
    points = g.input("points", np.float32, "prompts", "points", 2)
    roles = g.input("roles", np.int64, "prompts", "points")
    meanings = g.Concat(g.weight("prompt_encoder.point_embed.weight"), _no_point(g), axis=0)
    points = _placed(g, cells, g.Mul(points, g.real(g.shape(cells.columns, cells.rows))))
    places = _fourier(g, points, "prompt_encoder.shared_embedding")
    prompts = g.Add(g.Mul(places, g.Unsqueeze(g.real(g.Less(roles, 4)), [2])), g.Gather(meanings, roles))
    image = g.Add(cells.coarse, g.Add(g.weight("no_memory_embedding"), _no_mask(g)))
    decoded = _decode(g, cells, g.Expand(image, g.shape(g.extent(roles, 0), 1, 1)), prompts)
    g.output(masks=decoded.masks, qualities=decoded.qualities)


def memoriser(g: Layers) -> None:
    """What the tracker needs of a first frame and its `mask`, which is 0 or 1 at the encoder's input size."""
    cells = _inputs(g)
    mask = g.Unsqueeze(g.input("mask", np.float32, "height", "width"), [0, 1])

    prompt, name = g.convolution(mask, "mask_downsample", stride=4), "prompt_encoder.mask_embed"
    for layer in (1, 2):
        prompt = _halved(g, prompt, f"{name}.conv{layer}", f"{name}.layer_norm{layer}", padding=0)
    decoded = _decode(g, cells, g.Add(cells.coarse, g.linear(_tokens(g, prompt), f"{name}.conv3")), _no_prompt(g))
    best = g.ArgMax(g.Slice(decoded.qualities, [1], [4], [1]), axis=1, keepdims=0)
    pointer = _head(g, g.Gather(decoded.tokens, g.Add(best, 1), axis=1), "object_pointer_proj")
    pointer = g.Where(g.Greater(decoded.presence, 0.0), pointer, g.weight("no_object_pointer"))

    shape, name = g.Sub(g.Mul(mask, 20.0), 10.0), "memory_encoder.mask_downsampler"
    for layer in range(4):
        shape = _halved(g, shape, f"{name}.layers.{layer}.conv", f"{name}.layers.{layer}.layer_norm", padding=1)
    x = g.linear(_tokens(g, shape), f"{name}.final_conv")
    x = g.Add(x, g.linear(cells.coarse, "memory_encoder.feature_projection"))
    for layer in range(2):
        name = f"memory_encoder.memory_fuser.layers.{layer}"
        planes = g.reshaped(g.Transpose(x, perm=[0, 2, 1]), 1, 256, cells.rows, cells.columns)
        y = _tokens(g, g.convolution(planes, f"{name}.depthwise_conv", padding=3, group=256))
        y = g.norm(y, f"{name}.layer_norm", _EPSILON)
        y = g.perceptron(y, [f"{name}.pointwise_conv1", f"{name}.pointwise_conv2"], "Gelu")
        x = g.Add(x, g.Mul(y, g.weight(f"{name}.scale")))
    g.output(memory=g.linear(x, "memory_encoder.projection"), pointer=g.Reshape(pointer, [1, 4, 64]))


def tracker(g: Layers) -> None:
    """The second frame of a video of two, with as many rows and columns as the first."""
    cells = _inputs(g)
    memory, pointer = g.input("memory", np.float32, 1, "cells", 64), g.input("pointer", np.float32, 1, 4, 64)
    first_frame = g.Gather(g.weight("memory_temporal_positional_encoding"), -1)
    turns = _placed(g, cells, g.Add(g.grid(cells.rows, cells.columns), 1.0))
    memory_keys = g.Add(g.Add(memory, g.sine_positions(turns, 64)), first_frame)
    one_frame_ago = 1 / 10000 ** (np.arange(128) // 2 / 64)
    one_frame_ago = np.concatenate([np.sin(one_frame_ago), np.cos(one_frame_ago)])
    pointer_keys = g.Add(pointer, g.linear(one_frame_ago, "temporal_positional_encoding_projection_layer", exact=True))
    remembered = g.Concat(memory, pointer, axis=1)

    frequencies = np.repeat(1 / 10000 ** (np.arange(64) / 64), 2)
    angles = g.MatMul(g.grid(cells.rows, cells.columns), np.kron(np.eye(2), frequencies))
    cosines, sines = g.Cos(angles), g.Mul(g.Sin(angles), np.tile([-1.0, 1.0], 128))

    def rotated(x: Value, name: str) -> Value:
        x = g.linear(x, name)
        return g.Add(g.Mul(x, cosines), g.Mul(g.Gather(x, np.arange(256) ^ 1, axis=2), sines))

    def attended(queries: Value, keys: Value, values: Value, name: str) -> Value:
        inputs = rotated(queries, f"{name}.q_proj"), keys, g.linear(values, f"{name}.v_proj")
        return g.linear(g.MultiHeadAttention(*inputs, num_heads=1), f"{name}.o_proj")

    x = g.Add(cells.coarse, g.Mul(g.sine_positions(turns, 256), 0.1))
    for layer in range(4):
        name = f"memory_attention.layers.{layer}"
        y = g.norm(x, f"{name}.layer_norm1")
        x = g.Add(x, attended(y, rotated(y, f"{name}.self_attn.k_proj"), y, f"{name}.self_attn"))
        to_keys = f"{name}.cross_attn_image.k_proj"
        keys = g.Concat(rotated(memory_keys, to_keys), g.linear(pointer_keys, to_keys), axis=1)
        x = g.Add(x, attended(g.norm(x, f"{name}.layer_norm2"), keys, remembered, f"{name}.cross_attn_image"))
        x = g.Add(x, g.perceptron(g.norm(x, f"{name}.layer_norm3"), [f"{name}.linear1", f"{name}.linear2"]))
    decoded = _decode(g, cells, g.Add(g.norm(x, "memory_attention.layer_norm"), _no_mask(g)), _no_prompt(g))
    g.output(masks=decoded.masks, qualities=decoded.qualities, presence=decoded.presence)


def _inputs(g: Layers) -> _Cells:
    coarse = g.input("coarse", np.float32, "rows", "columns", 256)
    middle, fine = g.input("middle", np.float32, "eighths", 64), g.input("fine", np.float32, "quarters", 32)
    return _Cells(g.Reshape(coarse, [1, -1, 256]), middle, fine, g.extent(coarse, 0), g.extent(coarse, 1))


def _placed(g: Layers, cells: _Cells, points: Value) -> Value:
    """From (x, y) in cells to the canvas, on which they run from 0 to 1."""
    canvas, start = on_canvas(g, g.shape(cells.columns, cells.rows), stride=16)
    return g.Div(g.Add(points, g.real(start)), g.real(canvas))


def _decode(g: Layers, cells: _Cells, image: Value, prompts: Value) -> _Decoded:
    int8, g.int8 = g.int8, False  # little to gain here, and one prompt's rounding would depend on the others'
    batch = g.extent(prompts, 0)
    learned = [g.weight(f"mask_decoder.{name}.weight") for name in ("obj_score_token", "iou_token", "mask_tokens")]
    prompts = g.Concat(g.Expand(g.Concat(*learned, axis=0), g.shape(batch, 1, 1)), prompts, axis=1)
    centres = _placed(g, cells, g.Add(g.grid(cells.rows, cells.columns), 0.5))
    tokens, image = _two_way(g, prompts, image, _fourier(g, centres, "shared_image_embedding"))

    image = _doubled(g, image, "mask_decoder.upscale_conv1", cells.middle, 64)
    image = g.Gelu(g.norm(image, "mask_decoder.upscale_layer_norm", _EPSILON))
    image = g.Gelu(_doubled(g, image, "mask_decoder.upscale_conv2", cells.fine, 32))
    presence, quality, *answers = g.Split(g.Slice(tokens, [0], [6], [1]), axis=1, num_outputs=6, outputs=6)
    filters = [_head(g, token, f"mask_decoder.output_hypernetworks_mlps.{n}") for n, token in enumerate(answers)]
    masks = g.MatMul(g.Concat(*filters, axis=1), g.Transpose(image, perm=[0, 2, 1]))
    masks = g.Transpose(g.reshaped(masks, -1, cells.columns, 2, 2, 2, 2), perm=[0, 2, 4, 1, 3, 5])
    decoded = _Decoded(
        g.reshaped(masks, batch, 4, g.Mul(cells.rows, 4), -1),
        g.Sigmoid(g.Squeeze(_head(g, quality, "mask_decoder.iou_prediction_head"), [1])),
        g.Reshape(_head(g, presence, "mask_decoder.pred_obj_score_head"), [-1]),
        g.Concat(*answers, axis=1),
    )
    g.int8 = int8
    return decoded


def _two_way(g: Layers, prompts: Value, image: Value, positions: Value) -> tuple[Value, Value]:
    def looked(tokens: Value, placed: Value, attention: str, norm: str) -> Value:
        return g.norm(g.Add(tokens, g.attention(g.Add(tokens, prompts), placed, image, attention)), norm)

    tokens, root = prompts, "mask_decoder.transformer"
    for layer in range(2):
        name = f"{root}.layers.{layer}"
        queries = g.Add(tokens, prompts) if layer else tokens
        attended = g.attention(queries, queries, tokens, f"{name}.self_attn")
        tokens = g.norm(g.Add(tokens, attended) if layer else attended, f"{name}.layer_norm1")
        placed = g.Add(image, positions)
        tokens = looked(tokens, placed, f"{name}.cross_attn_token_to_image", f"{name}.layer_norm2")
        fed = g.perceptron(tokens, [f"{name}.mlp.proj_in", f"{name}.mlp.proj_out"])
        tokens = g.norm(g.Add(tokens, fed), f"{name}.layer_norm3")
        attended = g.attention(placed, g.Add(tokens, prompts), tokens, f"{name}.cross_attn_image_to_token")
        image = g.norm(g.Add(image, attended), f"{name}.layer_norm4")
    placed = g.Add(image, positions)
    return looked(tokens, placed, f"{root}.final_attn_token_to_image", f"{root}.layer_norm_final_attn"), image


def _doubled(g: Layers, x: Value, name: str, skip: Value, channels: int) -> Value:
    """A 2 x 2 transposed convolution as a matrix product, which leaves each cell's four parts side by side."""
    matrix = g.Flatten(g.Transpose(g.weight(f"{name}.weight"), perm=[0, 2, 3, 1]))
    return g.Add(g.Reshape(g.MatMul(x, matrix), [0, -1, channels]), g.Add(skip, g.weight(f"{name}.bias")))


def _halved(g: Layers, x: Value, convolution: str, norm: str, padding: int) -> Value:
    x = g.Transpose(g.convolution(x, convolution, stride=2, padding=padding), perm=[0, 2, 3, 1])
    return g.Transpose(g.Gelu(g.norm(x, norm, _EPSILON)), perm=[0, 3, 1, 2])


def _tokens(g: Layers, planes: Value) -> Value:
    return g.Transpose(g.Reshape(planes, [0, 0, -1]), perm=[0, 2, 1])


def _head(g: Layers, x: Value, name: str) -> Value:
    return g.perceptron(x, [f"{name}.proj_in", f"{name}.layers.0", f"{name}.proj_out"])


def _fourier(g: Layers, points: Value, name: str) -> Value:
    angles = g.Mul(g.MatMul(g.Sub(g.Mul(points, 2.0), 1.0), g.weight(f"{name}.positional_embedding")), 2 * np.pi)
    return g.Concat(g.Sin(angles), g.Cos(angles), axis=2)


def _no_point(g: Layers) -> Value:
    return g.weight("prompt_encoder.not_a_point_embed.weight")


def _no_mask(g: Layers) -> Value:
    return g.weight("prompt_encoder.no_mask_embed.weight")


def _no_prompt(g: Layers) -> Value:
    return g.Expand(_no_point(g), [1, 2, 1])
