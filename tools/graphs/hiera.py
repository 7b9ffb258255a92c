"""SAM 2's image encoder: Hiera (Ryali et al., 2023) and a feature pyramid. Both sides must be multiples of 32."""

import numpy as np

from tools.graphs.builder import Layers, Value

_TRUNK, _NECK = "vision_encoder.backbone", "vision_encoder.neck.convs"
_WINDOWS = ((8,), (8, 4), (4, 14, 0, 14, 0, 14, 0), (14, 7))  # of each stage's blocks; 0 is the whole picture
_EPSILON = 1e-6
_CANVAS = 1024


def encoder(g: Layers) -> None:
    """`coarse` is H/16 x W/16 x 256. `middle` and `fine` hold the 4 and 16 smaller cells of each of those."""
    patches = g.convolution(g.picture(), f"{_TRUNK}.patch_embed.projection", stride=4, padding=3)
    x = _placed(g, g.Transpose(g.Squeeze(patches, [0]), perm=[1, 2, 0]))
    stages, blocks = [], iter(range(12))
    for stage, windows in enumerate(_WINDOWS):
        for index, window in enumerate(windows):
            x = _block(g, x, f"{_TRUNK}.blocks.{next(blocks)}", 2**stage, window, pools=stage > 0 and index == 0)
        stages.append(x)

    top = g.Resize(g.linear(stages[3], f"{_NECK}.0", exact=True), "", [2.0, 2.0, 1.0], mode="nearest")
    coarse = g.Add(g.linear(stages[2], f"{_NECK}.1", exact=True), top)
    rows, columns = g.extent(coarse, 0), g.extent(coarse, 1)
    middle = g.reshaped(_narrowed(g, stages[1], f"{_NECK}.2", "mask_decoder.conv_s1"), rows, 2, columns, 2, 64)
    fine = g.reshaped(_narrowed(g, stages[0], f"{_NECK}.3", "mask_decoder.conv_s0"), rows, 2, 2, columns, 2, 2, 32)
    g.output(
        coarse=coarse,
        middle=g.Reshape(g.Transpose(middle, perm=[0, 2, 1, 3, 4]), [-1, 64]),
        fine=g.Reshape(g.Transpose(fine, perm=[0, 3, 1, 4, 2, 5, 6]), [-1, 32]),
    )


def on_canvas(g: Layers, extents: Value, stride: int) -> tuple[Value, Value]:
    """The canvas's extents in cells, and where on it the picture starts.

    SAM 2 was trained at 1024 x 1024 alone. A smaller picture is given the positions of the middle of such a canvas, so
    that neighbouring cells differ as they did in training. Stretching the positions instead needs four times the
    pixels for as good an outline.
    """
    canvas = g.Max(extents, [_CANVAS // stride])
    return canvas, g.Div(g.Sub(canvas, extents), 2)


def _placed(g: Layers, x: Value) -> Value:
    """Add a 7 x 7 pattern stretched over the canvas, and an 8 x 8 one tiled across it."""
    rows, columns = g.extent(x, 0), g.extent(x, 1)
    down, across = (_stretching(g, extent) for extent in (rows, columns))
    pattern, tile = (
        g.Transpose(g.Squeeze(g.weight(f"{_TRUNK}.{name}"), [0]), perm=[1, 2, 0])
        for name in ("pos_embed", "pos_embed_window")
    )
    stretched = g.MatMul(across, g.Reshape(g.MatMul(down, g.Reshape(pattern, [7, -1])), [-1, 7, 96]))
    tiles = g.reshaped(g.Add(x, stretched), g.Div(rows, 8), 8, -1, 8 * 96)
    return g.reshaped(g.Add(tiles, g.Reshape(tile, [8, 1, -1])), rows, columns, 96)


def _stretching(g: Layers, extent: Value) -> Value:
    """Cubic resizing is linear, and as a matrix for each axis it is many times quicker."""
    length, start = on_canvas(g, extent, stride=4)
    matrix = g.Resize(np.eye(7), "", "", g.shape(length, 7), mode="cubic")
    return g.Slice(matrix, start, g.Add(start, extent), [0])


def _block(g: Layers, x: Value, name: str, heads: int, window: int, pools: bool) -> Value:
    channels = 96 * heads
    normed = g.norm(x, f"{name}.layer_norm1", _EPSILON)
    # The bias is added after padding, so that the padding need not pass through the layer.
    queries, keys, values = g.Split(g.linear(normed, f"{name}.attn.qkv", bias=False), axis=2, num_outputs=3, outputs=3)
    if pools:
        x, queries = _pooled(g, g.linear(normed, f"{name}.proj"), channels), _pooled(g, queries, channels)
    query_window = window // 2 if pools else window
    attended = g.MultiHeadAttention(
        _windows(g, queries, query_window, channels),
        _windows(g, keys, window, channels),
        _windows(g, values, window, channels),
        g.weight(f"{name}.attn.qkv.bias"),
        num_heads=heads,
    )
    x = g.Add(x, g.linear(_joined(g, attended, x, query_window, channels), f"{name}.attn.proj"))
    normed = g.norm(x, f"{name}.layer_norm2", _EPSILON)
    return g.Add(x, g.perceptron(normed, [f"{name}.mlp.proj_in", f"{name}.mlp.proj_out"], "Gelu"))


def _pooled(g: Layers, x: Value, channels: int) -> Value:
    pairs = g.reshaped(x, g.Div(g.extent(x, 0), 2), 2, -1, 2, channels)
    for axis in (1, 3):
        pairs = g.Max(*g.Split(pairs, axis=axis, num_outputs=2, outputs=2))
    return g.Squeeze(pairs, [1, 3])


def _needs_padding(window: int) -> bool:
    return window % 7 == 0


def _count(g: Layers, x: Value, axis: int, window: int) -> Value:
    return g.Div(g.Add(g.extent(x, axis), window - 1), window)


def _windows(g: Layers, x: Value, window: int, channels: int) -> Value:
    """H x W x C as windows x tokens x C."""
    if not window:
        return g.Reshape(x, [1, -1, channels])
    down, across = _count(g, x, 0, window), _count(g, x, 1, window)
    if _needs_padding(window):
        x = g.Pad(x, g.shape(0, 0, 0, g.Sub(g.shape(g.Mul(down, window), g.Mul(across, window), channels), g.Shape(x))))
    tiles = g.Transpose(g.reshaped(x, down, window, across, -1), perm=[0, 2, 1, 3])
    return g.Reshape(tiles, [-1, window * window, channels])


def _joined(g: Layers, windows: Value, like: Value, window: int, channels: int) -> Value:
    if not window:
        return g.Reshape(windows, g.Shape(like))
    down, across = _count(g, like, 0, window), _count(g, like, 1, window)
    tiles = g.Transpose(g.reshaped(windows, down, across, window, -1), perm=[0, 2, 1, 3])
    x = g.reshaped(tiles, g.Mul(down, window), -1, channels)
    return g.Slice(x, [0, 0, 0], g.Shape(like)) if _needs_padding(window) else x


def _narrowed(g: Layers, x: Value, first: str, second: str) -> Value:
    """Two linear layers in a row, multiplied out into one."""
    matrix = g.MatMul(g.weight(f"{first}.weight", "matrix"), g.weight(f"{second}.weight", "matrix"))
    return g.Add(g.MatMul(x, matrix), g.linear(g.weight(f"{first}.bias"), second, exact=True))
