"""Threatened MDPs: friend-or-foe envs and scripted opponents."""

__all__: list[str] = []
