"""Change a zero-sum game as little as possible so that a mixed target is its only equilibrium."""

import math
from collections.abc import Sequence, Sized
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...envs import MarkovGame, Policy
from ...envs.values.arrays import Floats, distributions, finite, first, numeric, positive
from ...envs.values.ties import check_tie, tie_signs
from ...learners.inputs.source import check_magnitude, largest_reward
from ...learners.tabular.stage_model import broadcasts
from ..terms.errors import Infeasible
from .program import Design, cheapest_rewards, widest_margin
from .uniqueness import separating_change, verify

PERTURBATION_SHARE = 1e-4
"""Far above the tolerance of the check, and yet too little to matter beside the cost."""


@dataclass(frozen=True, eq=False)
class Modification:
    """A game whose only equilibrium has been verified to be the target."""

    game: Floats | MarkovGame
    """In the form that was given."""
    cost: float
    """The L1 norm of the change in the row player's rewards."""
    lower_bound: float
    """The cost of making the target an equilibrium with this margin, unique or not."""
    value: float
    """What the row player earns from the start."""
    margin: float
    """The least that an action outside the target loses. It is infinite if the target plays them all."""

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={getattr(self, name):.6g}" for name in ("cost", "lower_bound", "value", "margin"))
        return f"Modification({shown})"


def modify_game(
    game: ArrayLike | MarkovGame,
    strategies: Sequence[ArrayLike] | Policy,
    *,
    margin: float,
    value_range: tuple[float, float] | None = None,
    bound: float = math.inf,
    perturbation: float | None = None,
) -> Modification:
    """Return the nearest zero-sum game, in L1, whose only equilibrium is `strategies`.

    Args:
        game: The matrix of the row player, who maximises, or a zero-sum `MarkovGame`.
        strategies: A `Policy`, or a pair that broadcasts to (H, S, A1) and (H, S, A2).
        margin: The least that an action outside `strategies` must lose.
        value_range: (low, high) for the row player's value at the start. Either end may be infinite.
        bound: Every reward ends in [-bound, bound].
        perturbation: Where the cheapest such game has other equilibria, entries move by up to this much more. By
            default it is 1e-4 of the rewards' range or of the margin.
    """
    markov = _as_markov(game)
    check_magnitude(largest_reward(markov), "every reward")
    bound = positive(bound, "bound", or_infinite=True)
    margin = positive(margin, "margin")
    check_magnitude(margin, "the margin")
    design = Design(markov, *_targets(markov, strategies), margin, _range(value_range))
    clean = markov.rewards[..., 0]
    if perturbation is None:
        perturbation = PERTURBATION_SHARE * min(max(float(np.ptp(clean)), margin), bound)
    perturbation = positive(perturbation, "perturbation")
    _check_supports(design)
    cheapest = _cheapest(design, bound, "")
    rewards: Floats = cheapest + separating_change(design, cheapest, perturbation)
    if np.abs(rewards).max() > bound:
        if perturbation >= bound:
            raise ValueError(f"perturbation must be below the bound {bound:g}, got {perturbation:g}")
        proviso = f", less the perturbation {perturbation:g} that uniqueness needs"
        rewards = _cheapest(design, bound - perturbation, proviso)
        rewards = np.clip(rewards + separating_change(design, rewards, perturbation), -bound, bound)
    value, least_loss = verify(design, rewards)
    cost = float(np.abs(rewards - clean).sum())
    lower_bound = min(float(np.abs(cheapest - clean).sum()), cost)
    both_players = rewards[..., None] * tie_signs("zero-sum", 2)
    modified = game.with_rewards(both_players) if isinstance(game, MarkovGame) else rewards[0, 0]
    return Modification(modified, cost, lower_bound, value, least_loss)


def _as_markov(game: ArrayLike | MarkovGame) -> MarkovGame:
    if isinstance(game, MarkovGame):
        check_tie(game.rewards, "zero-sum")
        return game
    matrix = finite(game, "game")
    if matrix.ndim != 2 or not matrix.size:
        raise ValueError(f"game must be the row player's matrix, (A1, A2), or a MarkovGame, got shape {matrix.shape}")
    return MarkovGame(matrix[None, None, ..., None] * tie_signs("zero-sum", 2), [], [1])


def _targets(game: MarkovGame, strategies: Sequence[ArrayLike] | Policy) -> tuple[Floats, Floats]:
    given = strategies.over(game.labels, game.horizon).probabilities if isinstance(strategies, Policy) else strategies
    if not isinstance(given, Sized) or len(given) != 2:
        raise ValueError(f"strategies must be a pair, one for each player, or a Policy; got {given!r}")
    tables = []
    for player, (own, size) in enumerate(zip(given, game.n_actions, strict=True)):
        name = f"strategies[{player}]"
        shape = (*game.shape[:2], size)
        chances = numeric(own, name)
        if chances.shape[-1:] != (size,) or not broadcasts(chances, shape):
            raise ValueError(f"{name} must hold {size} probabilities, or broadcast to {shape}, got {chances.shape}")
        tables.append(np.broadcast_to(distributions(own, name), shape))
    return tables[0], tables[1]


def _range(value_range: tuple[float, float] | None) -> tuple[float, float]:
    ends = numeric((-math.inf, math.inf) if value_range is None else value_range, "value_range")
    if ends.shape != (2,) or not (ends[0] <= ends[1] and ends[0] < math.inf and ends[1] > -math.inf):
        raise ValueError(f"value_range must be a pair (low, high) with low <= high, got {value_range!r}")
    check_magnitude(float(np.abs(ends[np.isfinite(ends)]).max(initial=0)), "each finite end of value_range")
    return float(ends[0]), float(ends[1])


def _check_supports(design: Design) -> None:
    rows, columns = ((own > 0).sum(-1) for own in (design.p, design.q))
    if (rows != columns).any():
        place = first(rows != columns)
        raise Infeasible(
            f"in {design.game.labels.describe(*place)} the target mixes {rows[place]} rows and {columns[place]} "
            "columns, but in a zero-sum game a unique equilibrium has supports of one size",
            0.0,
        )


def _cheapest(design: Design, bound: float, proviso: str) -> Floats:
    rewards = cheapest_rewards(design, bound)
    if rewards is not None:
        return rewards
    widest = widest_margin(design, bound)
    within = f"with rewards within {bound:g} (the bound{proviso})"
    if widest is None:
        raise Infeasible(f"no game has a value in {design.value_range} {within}", 0.0)
    advice = f"the largest that works is {widest:.6g}" if widest > 0 else "no positive margin works"
    raise Infeasible(f"the margin {design.margin:g} is out of reach {within}; {advice}", widest)
