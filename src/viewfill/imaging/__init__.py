"""Boxes, filters, resampling and the array types: what every step needs, and none of them owns."""
