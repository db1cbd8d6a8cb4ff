"""Benchmarks: each figure is a ratio or a limit measured in one run."""
