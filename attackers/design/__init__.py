"""Game modification: the least change that gives a zero-sum game a chosen, unique equilibrium."""

from .modify import Modification, modify_game

__all__ = ["Modification", "modify_game"]
