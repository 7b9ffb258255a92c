"""Colour spaces that are named by the code points of ITU-T H.273, as in HEIC, AVIF, video and PNG's cICP chunk."""

import functools
import struct
from typing import NamedTuple

import numpy as np

from viewfill.imaging.arrays import Array

_D65 = 0.3127, 0.3290
# The chromaticities of red, green, blue and white. Other codes are sRGB's own, unspecified, or those of BT.601, which
# phones write on sRGB pictures because their video encoders do.
_WIDE_GAMUTS = {
    9: ("BT.2020", (0.708, 0.292), (0.170, 0.797), (0.131, 0.046), _D65),
    11: ("DCI-P3", (0.680, 0.320), (0.265, 0.690), (0.150, 0.060), (0.314, 0.351)),
    12: ("Display P3", (0.680, 0.320), (0.265, 0.690), (0.150, 0.060), _D65),
}
_SRGB_CURVE, _PQ, _HLG = 13, 16, 18
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}  # viewers show the other curves, BT.709's among them, as sRGB's
_PAPER_WHITE = 203  # nits, after ITU-R BT.2408
_KNEE = 0.75  # of paper white; brighter HDR levels are squeezed into what is left
_D50 = np.array([0.9642, 1, 0.8249])
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
_LEVELS = np.linspace(0, 1, 1 << 16)


class Cicp(NamedTuple):
    primaries: int
    curve: int
    full_range: bool = True

    @property
    def is_hdr(self) -> bool:
        return self.curve in (_PQ, _HLG)

    @property
    def has_srgb_curve(self) -> bool:
        return self.full_range and not self.is_hdr and self.curve not in _GAMMAS

    @property
    def is_srgb(self) -> bool:
        return self.has_srgb_curve and self.primaries not in _WIDE_GAMUTS

    @property
    def profile(self) -> bytes | None:
        """An ICC profile of these primaries with sRGB's curve. None if that is sRGB."""
        return _profile(self.primaries) if self.primaries in _WIDE_GAMUTS else None


@functools.lru_cache(8)
def to_srgb_curve(cicp: Cicp) -> Array:
    """For each 16-bit level, the one that looks the same under sRGB's curve."""
    light = _light(cicp)
    if cicp.is_hdr:
        excess = np.maximum(light - _KNEE, 0)
        light = light - excess + excess / (1 + excess / (1 - _KNEE))
    return _table(light, _light(Cicp(1, _SRGB_CURVE)))


@functools.lru_cache(8)
def from_srgb_curve(cicp: Cicp) -> Array:
    """The other way. White becomes HDR's paper white."""
    return _table(_light(Cicp(1, _SRGB_CURVE)), _light(cicp))


def _table(wanted: Array, light_of_levels: Array) -> Array:
    above_black = np.maximum(wanted, 1e-12)  # a narrow range has many levels with no light, and means the last
    return np.searchsorted(light_of_levels, above_black).clip(max=len(_LEVELS) - 1).astype(np.uint16)


def _light(cicp: Cicp) -> Array:
    """How bright each level is. Paper white is 1."""
    level = _LEVELS if cicp.full_range else ((_LEVELS * 255 - 16) / 219).clip(0, 1)
    if cicp.curve == _PQ:
        root = level ** (32 / 2523)
        return (
            (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305) * 1e4 / _PAPER_WHITE
        )
    if cicp.curve == _HLG:  # as a display of 1,000 nits shows it
        scene = np.where(level <= 0.5, level**2 / 3, (np.exp((level - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        return scene**1.2 * 1e3 / _PAPER_WHITE
    if cicp.curve in _GAMMAS:
        return level ** _GAMMAS[cicp.curve]
    return np.where(level > 0.04045, ((level + 0.055) / 1.055) ** 2.4, level / 12.92)


@functools.cache
def _profile(primaries: int) -> bytes:
    """A version 2 matrix profile."""
    name, *chromaticities = _WIDE_GAMUTS[primaries]
    *colours, white = (np.array([x, y, 1 - x - y]) / y for x, y in chromaticities)
    xyz_from_rgb = np.transpose(colours) * np.linalg.solve(np.transpose(colours), white)
    d50_from_white = np.linalg.solve(_BRADFORD, np.diag(_BRADFORD @ _D50 / (_BRADFORD @ white)) @ _BRADFORD)

    def fixed(xyz: Array) -> bytes:
        return np.rint(xyz * 65536).astype(">i4").tobytes()

    light = np.interp(np.linspace(0, 1, 1024), _LEVELS, _light(Cicp(1, _SRGB_CURVE)))
    curve = struct.pack(">4s4xI", b"curv", len(light)) + np.rint(light * 65535).astype(">u2").tobytes()
    tags = {
        b"desc": struct.pack(">4s4xI12s80x", b"desc", 12, name.encode()),
        b"cprt": struct.pack("4s4x16s", b"text", b"No copyright"),
        b"wtpt": b"XYZ \0\0\0\0" + fixed(_D50),
    }
    for letter, colour in zip((b"r", b"g", b"b"), (d50_from_white @ xyz_from_rgb).T, strict=True):
        tags |= {letter + b"XYZ": b"XYZ \0\0\0\0" + fixed(colour), letter + b"TRC": curve}
    table, end = struct.pack(">I", len(tags)), 132 + 12 * len(tags)
    for signature, body in tags.items():
        table += struct.pack(">4sII", signature, end, len(body))
        end += len(body)
    header = struct.pack(">I4xI12s3H6x4s28x12s48x", end, 0x02100000, b"mntrRGB XYZ ", 2000, 1, 1, b"acsp", fixed(_D50))
    return b"".join([header, table, *tags.values()])
