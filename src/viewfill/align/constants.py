"""The constants that `python -m tools.alignment.fit` fits. Lengths are in working pixels."""

# Stereo. A fair match costs 24.
STEP_COST = 11.0  # of a neighbour one plane away
JUMP_COST = 77.0  # of one further away
FAINT_TEXTURE = 6.0  # the squared slope at which a measurement has half of its weight
MATCH_WEIGHT = 10.0  # a tracked corner is worth so many pixels of stereo

# The surface. Weights are counted in measured pixels, and each penalty is at half strength at its scale.
HINGE = 1.2  # on a gap, for each pixel of a border
FOLD = 120.0  # on a change of slope across the picture, likewise
FOLD_DOWN = 0.65  # times that, down the picture
LINE_GAP = 2.0  # where a straight line crosses a border
LINE_FOLD = 2200.0
LINE_EDGE = 0.5  # how far an edge loosens those two, as a power of how far it loosens the hinge
TENSION_ACROSS = 1.3  # on a slope; floors slope down the picture, and little slopes across it
TENSION_DOWN = 0.23
LEVEL = 0.001  # on leaving the reference's own plane
COLOUR_EDGE = 48.0  # the difference of two superpixels' colours that loosens their joint by a factor of e
STEP_EDGE = 20.0  # likewise, of the pixels along their border
MISS_SCALE = 1.0
GAP_SCALE = 0.53
FOLD_SCALE = 0.008
LINE_SCALE = 3.0
TRIANGULATED_STIFFNESS = 0.07  # with depth measured behind the hole too, the surface need not guess it

# The mesh.
EVIDENCE = 130.0  # the weight of a well-textured cell, against the next three
BEND = 8.0
STRETCH = 0.64
ANCHOR = 0.007
MISMATCH_SCALE = 0.55
