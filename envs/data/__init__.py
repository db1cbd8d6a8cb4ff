"""Datasets, games and policies: validated and read-only."""
