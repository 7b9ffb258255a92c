"""The recognition networks as ONNX graphs without weights. `python -m tools.graphs` writes them into the package."""
