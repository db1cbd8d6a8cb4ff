"""Datasets as the NumPy arrays of other multi-agent libraries."""
