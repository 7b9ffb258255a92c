"""Where training and test scenes come from: footage, rendered rooms, their geometry, and holes."""
