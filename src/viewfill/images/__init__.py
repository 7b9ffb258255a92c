"""Photo files, their metadata, masks and clips. No other package imports the image-file libraries."""

from viewfill.images.colour import to_rgb8
from viewfill.images.formats import FORMATS, Format, format_of
from viewfill.images.masks import load_hole, load_mask
from viewfill.images.picture import Picture, Reference
from viewfill.images.reading import PictureSource, load_frames, load_picture, name_of
from viewfill.images.writing import encode, encode_preview, losses, suffix_for

__all__ = [
    "FORMATS",
    "Format",
    "Picture",
    "PictureSource",
    "Reference",
    "encode",
    "encode_preview",
    "format_of",
    "load_frames",
    "load_hole",
    "load_mask",
    "load_picture",
    "losses",
    "name_of",
    "suffix_for",
    "to_rgb8",
]
