"""The poison applied to running envs."""

__all__: list[str] = []
