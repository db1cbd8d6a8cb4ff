"""Learners that fit a policy to a dataset."""

__all__: list[str] = []
