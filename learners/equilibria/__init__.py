"""Nash equilibria of stage games, for any number of players, many games at a time.

Inside this package G games are one array (G, n, *A) in which each player's payoffs span [0, 1], so no result depends
on the scale of the payoffs. A profile is the players' mixed strategies end to end, (G, sum(A)).
"""

from .solve import EquilibriumError, equilibrium, stage_equilibria

__all__ = ["EquilibriumError", "equilibrium", "stage_equilibria"]
