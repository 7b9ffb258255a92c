"""3DFill's data sets, metrics and tables. Only the learned methods among those measured need torch."""
