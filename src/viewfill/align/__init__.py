"""Bring a reference into the photo's view: matches, cameras, depth, and the warp that they give."""

from viewfill.align.scene import Scene

__all__ = ["Scene"]
