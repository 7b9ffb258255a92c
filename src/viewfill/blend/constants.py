"""The constants that `python -m tools.alignment.fit` fits. Colours run from 0 to 1."""

# The light that is carried over the hole.
LIGHT_SCALE = 0.082  # a larger difference at the rim is other content
DETAIL_SCALE = 0.075  # and so is one with this much detail
RIM_HOLD = 0.7

# The feather at the seam.
FEATHER_SCALE = 0.15
FEATHER_SIGMA = 1.9  # pixels
FEATHER_GAIN = 0.8
FEATHER_FADE = 0.069
