"""JPEG files below the level of pixels, so that an edit leaves the rest of a photo exactly as it was.

The terms are those of ITU-T T.81.
"""
