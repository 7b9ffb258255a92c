"""Completion posed as an MRF over patches, and solved by Priority-BP from coarse to fine."""

from viewfill.patches.completion import complete
from viewfill.patches.texture import grow_texture

__all__ = ["complete", "grow_texture"]
