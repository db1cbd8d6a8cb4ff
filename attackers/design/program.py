"""The linear program of Wu, McMahan, Chen, Chen, Zhu and Xie (ICML 2024), for every stage of a Markov game at once.

With Q = R + P v in each stage, targets p and q, and supports I and J:

    (Q q)_i = v on I,    (Q q)_i <= v - margin off I,    (p'Q)_j = v on J,    (p'Q)_j >= v + margin off J.

So each action's advantage over the value, for the player who owns it, is 0 on the support and at most -margin off it.
The variables are the rises and the falls of R, whose sum is the cost, a slack for each inequality, and the values v.
That is a `StagedProgram`.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ...envs import MarkovGame
from ...envs.values.arrays import Bools, Floats
from ...learners.tabular.stage_model import stage_model
from ..solvers.threads import in_threads
from ..terms.errors import SolverError
from .staged_program import ACCURACY, StagedProgram, interior_solution

MANY_STAGES = 200
"""From about here HiGHS, whose time grows faster than the game, is slower than `interior_solution`."""
ROW_SCALE = 1024
"""HiGHS ignores coefficients below 1e-9. Chances can be that small, and together matter."""
HIGHS_ROUNDING = 1e-14
HIGHS_INFEASIBLE = 2
"""The status with which `linprog` says so."""


@dataclass(frozen=True, eq=False)
class Design:
    """What is asked for: the targets `p`, (H, S, A1), and `q`, (H, S, A2), and the range of the value at the start."""

    game: MarkovGame
    p: Floats
    q: Floats
    margin: float
    value_range: tuple[float, float]

    @cached_property
    def played(self) -> Bools:
        """(H, S, A1 + A2): the supports."""
        return np.concatenate([self.p, self.q], -1) > 0


def cheapest_rewards(design: Design, bound: float) -> Floats | None:
    """Return the row player's nearest rewards within `bound`, (H, S, A1, A2), or None if none will do."""
    scaled = _ScaledProgram(design, bound)
    program = scaled.program
    if design.game.horizon > 1 and len(design.game.stages) >= MANY_STAGES:
        x = interior_solution(program)
        if x is not None:
            return scaled.rewards(x, ACCURACY)
    x = _by_highs(program)
    return None if x is None else scaled.rewards(x, HIGHS_ROUNDING)


def widest_margin(design: Design, bound: float) -> float | None:
    """Return the largest margin up to the design's own that works, or None if the value range is out of reach."""
    scaled = _ScaledProgram(design, bound)
    program = scaled.program
    # One more variable, by which the margin falls short, bears all the cost.
    shortfall = sparse.csr_array(-1.0 * scaled.needs_margin[:, None])
    relaxed = replace(
        program,
        costs=np.append(np.zeros_like(program.costs), 1),
        local=sparse.hstack([program.local, shortfall], format="csr"),
        limits=np.append(program.limits, np.inf),
    )
    x = _by_highs(relaxed)
    return None if x is None else design.margin - float(x[-1]) * scaled.unit


class _ScaledProgram:
    """The program for rewards that are moved to a median of 0 and scaled to size 1.

    There is a block of rows for each stage, with a row per action, and a last block whose first row holds the value at
    the start in its range.
    """

    def __init__(self, design: Design, bound: float) -> None:
        self.design = design
        self.bound = bound
        self.start = design.game.rewards[..., 0].clip(-bound, bound).ravel()
        self.level = float(np.median(self.start))
        # Taking the level off every reward lowers the value by as much for each period.
        self.low, self.high = (end - self.level * design.game.horizon for end in design.value_range)
        self.unit = max(float(np.abs(self.start - self.level).max()), design.margin, self.low, -self.high)
        self.block_height = design.played.shape[-1]
        self.opening_row = design.played.size
        self.needs_margin = np.append(~design.played, np.zeros(self.block_height, bool))

    @property
    def program(self) -> StagedProgram:
        n_cells = len(self.start)
        by_reward = self._advantages()
        targets = -(by_reward @ (self.start - self.level)) - self.design.margin * self.needs_margin
        slack_rows = np.flatnonzero(self.needs_margin)
        slacks = sparse.eye_array(len(targets), format="csc")[:, slack_rows]
        opening = sparse.csr_array(([1.0], ([self.opening_row], [0])), shape=(len(targets), 1))
        # The value at the start is an end of its range plus or minus a slack. With no end, the row stays empty.
        if self.low > -math.inf:
            targets[self.opening_row] = self.low
            opening_slack = -opening
        else:
            targets[self.opening_row] = self.high if self.high < math.inf else 0
            opening_slack = opening
        has_range = self.low > -math.inf or self.high < math.inf
        initial = sparse.csr_array(has_range * stage_model(self.design.game).initial[None])
        limits = [self.bound - self.start, self.bound + self.start, np.full(len(slack_rows), np.inf)]
        return StagedProgram(
            costs=np.concatenate([np.ones(2 * n_cells), np.zeros(len(slack_rows) + 1)]),
            local=sparse.hstack([by_reward, -by_reward, slacks, opening_slack], format="csr"),
            linking=sparse.csr_array(by_reward @ self._value_terms() + opening @ initial),
            targets=targets / self.unit,
            limits=np.append(np.concatenate(limits), self.high - self.low if has_range else 0) / self.unit,
            block_height=self.block_height,
            n_states=self.design.game.n_states,
        )

    def _advantages(self) -> sparse.csr_array:
        """Return the matrix that takes Q - v, by flat cell, to each action's advantage.

        In each stage one equality follows from the others, and rounding could make it contradict them. So the row of
        the likeliest column is left empty.
        """
        n_rows, n_columns = self.design.game.n_actions
        p = self.design.p.reshape(-1, n_rows)
        q = self.design.q.reshape(-1, n_columns)
        cells = np.arange(len(self.start))
        stage, row, column = np.unravel_index(cells, (len(p), n_rows, n_columns))
        implied = column == q.argmax(1)[stage]
        weights = np.concatenate([q[stage, column], np.where(implied, 0, -p[stage, row])])
        actions = np.concatenate([stage * self.block_height + row, stage * self.block_height + n_rows + column])
        matrix = sparse.csr_array((weights, (actions, np.tile(cells, 2))), shape=(len(self.needs_margin), len(cells)))
        matrix.eliminate_zeros()
        return matrix

    def _value_terms(self) -> sparse.csr_array:
        """Return the matrix that takes the values to P v - v, by flat cell."""
        model = stage_model(self.design.game)
        cells = np.arange(len(self.start))
        own_stage = sparse.csr_array((np.ones(len(cells)), (cells, cells // model.n_joint)))
        return sparse.csr_array(model.successors[:, :-1] - own_stage)

    def rewards(self, x: Floats, rounding: float) -> Floats:
        """Return the rewards of a solution, without the changes that are below `rounding`."""
        rises, falls = np.split(x[: 2 * len(self.start)], 2)
        changes = np.where(np.abs(rises - falls) > rounding, rises - falls, 0)
        rewards: Floats = np.clip(self.start + changes * self.unit, -self.bound, self.bound)
        return rewards.reshape(self.design.game.shape)


def _by_highs(program: StagedProgram) -> Floats | None:
    """Return an optimal x, which is a vertex, or None if the program is infeasible."""
    from scipy.optimize import linprog

    n_values = program.linking.shape[1]
    ranges = np.column_stack([np.zeros(len(program.limits)), program.limits])
    arguments: dict[str, Any] = {
        "c": np.append(program.costs, np.zeros(n_values)),
        "A_eq": ROW_SCALE * sparse.hstack([program.local, program.linking], format="csr"),
        "b_eq": ROW_SCALE * program.targets,
        "bounds": np.vstack([ranges, np.tile([-np.inf, np.inf], (n_values, 1))]),
        "method": "highs-ipm",
        "options": {"primal_feasibility_tolerance": ROW_SCALE * ACCURACY},
    }
    (result,) = in_threads(lambda given: linprog(**given), [arguments])  # In a thread, so that Ctrl-C is heard.
    if result.status == HIGHS_INFEASIBLE:
        return None
    if not result.success:
        raise SolverError(f"the linear program was not solved: {result.message}")
    x: Floats = result.x[: len(program.costs)]
    return x
