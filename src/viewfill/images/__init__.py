"""Photo files, their metadata, masks and clips. No other package imports the image-file libraries."""

from viewfill.images.colour import to_rgb8
from viewfill.images.formats import FORMATS, READABLE_SUFFIXES, Format, format_of
from viewfill.images.jpeg.writing import read_ahead
from viewfill.images.masks import is_widened, load_hole, load_mask, widened_mask
from viewfill.images.picture import Picture, Reference
from viewfill.images.psd import Layer, check_layers, encode_layers
from viewfill.images.reading import PictureSource, load_frames, load_picture, name_of
from viewfill.images.writing import encode, encode_preview, losses, suffix_for

__all__ = [
    "FORMATS",
    "READABLE_SUFFIXES",
    "Format",
    "Layer",
    "Picture",
    "PictureSource",
    "Reference",
    "check_layers",
    "encode",
    "encode_layers",
    "encode_preview",
    "format_of",
    "is_widened",
    "load_frames",
    "load_hole",
    "load_mask",
    "load_picture",
    "losses",
    "name_of",
    "read_ahead",
    "suffix_for",
    "to_rgb8",
    "widened_mask",
]
