"""Threads, compiled kernels and atomic writes."""
