"""Making copied pixels look at home: colour, sharpness and seams."""
