"""For each pixel of the hole, the reference to believe, if any."""
