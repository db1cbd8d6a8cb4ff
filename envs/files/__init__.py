"""Datasets and policies on disk and in other libraries' layouts."""

__all__: list[str] = []
