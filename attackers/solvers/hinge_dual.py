"""The dual of a sum of hinges. It has one row per unknown and no slack variables:

    maximise    offsets @ y    subject to    matrix.T @ y = 0,    least <= y <= most.

The unknowns of the hinges are the multipliers of those rows. Where the states are linked only locally, as on grids and
over long horizons, a solver that factorises is fastest. Where they mix quickly the factors fill in, and HiGHS's
iterative interior-point method is.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Floats
from ..terms.clock import Clock

FEASIBILITY = 1e-9
"""The solvers' tolerance, on errors scaled to about 1. HiGHS's default of 1e-7 would be visible beside a small
margin."""
FACTORISE_FROM_ROWS = 3000
"""Below this HiGHS takes under 0.1 s, and its vertex changes fewer rewards than an interior point does."""
FACTORISE_UP_TO_WORK = 3e9
"""Up to this work per factorisation PIQP was 3 to 25 times faster, on logs of foraging, mazes and long chains. On a
maze with periods, at 5e9, and on random transitions, at 3e10, it did not finish in a minute."""
DENSE_ENTRIES = 200
"""A row or column with more entries, such as a mean over all states, is left for last by PIQP's ordering."""
AT_KINK = 1e-6
"""An interior point leaves an error that belongs at its kink within about 1e-8 of it."""
PROJECTION_RIDGE = 1e-10
"""Keeps the projection onto the kinks solvable where the kinks repeat one another."""
PROJECTION_ROUNDS = 3
"""Each round removes nearly all that the ridge left of the last."""


@dataclass(frozen=True, eq=False)
class Dual:
    """The programme, scaled so that its offsets and bounds are about 1."""

    offsets: Floats
    matrix: sparse.csr_array
    least: Floats
    most: Floats

    def solve(self, clock: Clock) -> tuple[Floats, float] | None:
        """Return the multipliers and the optimum, or None if no solver found them."""
        factorises = len(self.offsets) >= FACTORISE_FROM_ROWS and factorises_well(self.matrix)
        return (self._by_piqp() if factorises and clock.left else None) or self._by_highs(clock)

    def _by_highs(self, clock: Clock) -> tuple[Floats, float] | None:
        from scipy.optimize import linprog

        solved = linprog(  # type: ignore[call-overload]  # The stubs omit sparse matrices.
            -self.offsets,
            A_eq=self.matrix.T,
            b_eq=np.zeros(self.matrix.shape[1]),
            bounds=np.column_stack([self.least, self.most]),
            method="highs-ipm",
            options={"time_limit": clock.left, "dual_feasibility_tolerance": FEASIBILITY},
        )
        return (solved.eqlin.marginals, -solved.fun) if solved.status == 0 else None

    def _by_piqp(self) -> tuple[Floats, float] | None:
        import piqp

        solver = piqp.SparseSolver()
        settings = solver.settings
        settings.eps_abs = settings.eps_duality_gap_abs = FEASIBILITY
        settings.eps_rel = settings.eps_duality_gap_rel = FEASIBILITY / 100
        settings.max_iter = 100
        n_rows, n_unknowns = self.matrix.shape
        solver.setup(
            P=sparse.csc_matrix((n_rows, n_rows)),
            c=-np.asarray(self.offsets, float),
            A=sparse.csc_matrix(self.matrix.T),
            b=np.zeros(n_unknowns),
            x_l=np.asarray(self.least, float),
            x_u=np.asarray(self.most, float),
        )
        if solver.solve() != piqp.PIQP_SOLVED:
            return None
        return self._onto_kinks(-solver.result.y), -solver.result.info.primal_obj

    def _onto_kinks(self, x: Floats) -> Floats:
        """Return the nearest point at which the tiny errors are 0, so that their rewards need no change."""
        from scipy.sparse.linalg import splu

        rows = np.flatnonzero(np.abs(self.offsets + self.matrix @ x) < AT_KINK)
        active = self.matrix[rows]
        ridge = -PROJECTION_RIDGE * sparse.eye_array(len(rows))
        system = sparse.block_array([[sparse.eye_array(len(x)), active.T], [active, ridge]], format="csc")
        factors = splu(system)
        for _ in range(PROJECTION_ROUNDS):
            x = x - factors.solve(np.append(np.zeros(len(x)), self.offsets[rows] + active @ x))[: len(x)]
        return x


def factorises_well(matrix: sparse.csr_array) -> bool:
    """Return whether hinges with this matrix are solved quickly however many they are."""
    return _envelope_work(matrix) <= FACTORISE_UP_TO_WORK


def _envelope_work(matrix: sparse.csr_array) -> float:
    """Estimate the work of factorising `matrix.T @ matrix`, as its rows' squared widths in a banded order."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    dense_rows = np.diff(matrix.indptr) > DENSE_ENTRIES
    dense_columns = np.bincount(matrix.indices, minlength=matrix.shape[1]) > DENSE_ENTRIES
    pattern = abs(matrix[~dense_rows]) @ sparse.diags_array(1.0 - dense_columns)
    links = sparse.csr_array(pattern.T @ pattern + sparse.eye_array(matrix.shape[1]))
    position = np.argsort(reverse_cuthill_mckee(links, symmetric_mode=True))
    widths = position - np.minimum.reduceat(position[links.indices], links.indptr[:-1])
    return float(np.square(widths + dense_rows.sum() + dense_columns.sum(), dtype=float).sum())
