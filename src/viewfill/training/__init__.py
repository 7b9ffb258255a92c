"""Training 3DFill's networks and the depth head. All but `presets` needs the `train` extra."""
