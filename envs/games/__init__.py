"""Named Markov games."""

__all__: list[str] = []
