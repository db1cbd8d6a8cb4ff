"""Stepping games and collecting data from envs."""

__all__: list[str] = []
