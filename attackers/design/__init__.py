"""Changing a known zero-sum game so that a mixed target is its only equilibrium."""

__all__: list[str] = []
