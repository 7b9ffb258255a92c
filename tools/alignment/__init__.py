"""Measure alignment and blending, and fit their constants. docs/alignment.md gives the commands."""
