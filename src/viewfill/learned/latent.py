"""The shape of InpaintNet's Gaussian latent, for torch and for ONNX Runtime alike."""

from collections.abc import Sequence

STRIDE = 16  # pictures' sides must be multiples of this
CHANNELS = 16


def latent_shape(pictures: Sequence[int]) -> tuple[int, int, int, int]:
    count, _, rows, columns = pictures
    return count, CHANNELS, rows // STRIDE, columns // STRIDE
