"""Learners that act and update step by step."""

__all__: list[str] = []
