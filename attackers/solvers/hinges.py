"""Minimise a sum of weighted hinges of affine functions: the programme of the attacks that work with TD errors.

With errors u = offsets + matrix @ x, the programme is

    minimise    sum of  above * max(u, 0) + below * max(-u, 0)
    subject to  lowest <= u <= highest.

A limit is one more hinge, of infinite weight, and the whole is solved through its dual.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Bools, Floats, Ints
from ..terms.clock import Clock
from ..terms.errors import Infeasible, SolverError
from .hinge_dual import FEASIBILITY, Dual

INFEASIBLE = 2
"""SciPy's status for a programme that HiGHS has proven to have no solution."""
NOISE = 1e-10
"""As a share of the margin. A few hundred such changes along an episode stay within the certificate's tolerance."""


@dataclass(frozen=True, eq=False)
class Hinges:
    """K hinges in N unknowns. Every array is (K,), and the matrix is (K, N)."""

    offsets: Floats
    matrix: sparse.csr_array
    above: Floats
    below: Floats
    lowest: Floats
    highest: Floats
    margins: Floats
    """How fast each offset grows with the attack's margin."""

    @classmethod
    def equations(cls, matrix: sparse.csr_array) -> Self:
        """Return hinges that require `matrix @ x = 0`."""
        zeros = np.zeros(matrix.shape[0])
        return cls(zeros, matrix, zeros, zeros, zeros, zeros, zeros)

    @classmethod
    def stacked(cls, *parts: Self) -> Self:
        """Return the hinges of all the parts, which share their unknowns."""
        names = [field.name for field in fields(cls) if field.name != "matrix"]
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return cls(matrix=sparse.csr_array(sparse.vstack([part.matrix for part in parts])), **arrays)

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def errors(self, x: Floats) -> Floats:
        """Return u."""
        errors: Floats = self.offsets + self.matrix @ x
        return errors


@dataclass(frozen=True, eq=False)
class Optimum:
    """What the solver claims."""

    x: Floats
    lower_bound: float


def minimise(hinges: Hinges, margin: float, clock: Clock) -> Optimum:
    """Return the optimum of hinges that were made for this margin.

    Raises:
        Infeasible: The limits cannot be met at this margin, as a second programme has shown.
        SolverError: The solver failed or ran out of time.
    """
    found = _through_dual(hinges, np.zeros(len(hinges), bool), clock)  # A bound seldom binds, and triples the work.
    if found is not None and _breaks_limits(hinges, found.x):
        found = _through_dual(hinges, np.ones(len(hinges), bool), clock)
    if found is not None:
        return found
    widest = _widest_margin(hinges, margin, clock)
    if widest is None or widest >= margin * (1 - FEASIBILITY):
        cause = "the solver failed" if clock.left else "the time limit ran out"
        raise SolverError(f"{cause} before an attack was found; that is no proof that none exists")
    raise Infeasible.at(margin, widest)


def _breaks_limits(hinges: Hinges, x: Floats) -> bool:
    errors, slack = hinges.errors(x), FEASIBILITY * _scale(hinges)
    return bool(((errors < hinges.lowest - slack) | (errors > hinges.highest + slack)).any())


def _scale(hinges: Hinges) -> float:
    return float(np.abs(hinges.offsets).mean()) or 1.0


def _through_dual(hinges: Hinges, limited: Bools, clock: Clock) -> Optimum | None:
    """Solve with the limits of the `limited` hinges, and all limits of 0."""
    above = np.where(hinges.highest == 0, np.inf, hinges.above)
    below = np.where(hinges.lowest == 0, np.inf, hinges.below)
    capped = np.flatnonzero(limited & np.isfinite(hinges.highest) & (hinges.highest != 0))
    floored = np.flatnonzero(limited & np.isfinite(hinges.lowest) & (hinges.lowest != 0))
    rows = np.concatenate([np.arange(len(hinges)), capped, floored])
    kinks = np.concatenate([np.zeros(len(hinges)), hinges.highest[capped], hinges.lowest[floored]])
    scale, weight = _scale(hinges), float(hinges.above.mean()) or 1.0
    dual = Dual(
        offsets=(hinges.offsets[rows] - kinks) / scale,
        matrix=hinges.matrix[rows],
        least=np.concatenate([-below, np.zeros(len(capped)), np.full(len(floored), -np.inf)]) / weight,
        most=np.concatenate([above, np.full(len(capped), np.inf), np.zeros(len(floored))]) / weight,
    )
    solved = dual.solve(clock)
    return None if solved is None else Optimum(solved[0] * scale, solved[1] * scale * weight)


def _widest_margin(hinges: Hinges, margin: float, clock: Clock) -> float | None:
    """Return the largest margin, up to the present one, at which the limits can be met; or None if the solver fails."""
    from scipy.optimize import linprog

    scale = _scale(hinges)
    at_no_margin = hinges.offsets - margin * hinges.margins
    matrix = sparse.csr_array(sparse.hstack([hinges.matrix, sparse.csr_array(hinges.margins[:, None])]))
    capped, floored = np.flatnonzero(np.isfinite(hinges.highest)), np.flatnonzero(np.isfinite(hinges.lowest))
    n_unknowns = hinges.matrix.shape[1]
    solved = linprog(  # type: ignore[call-overload]
        np.append(np.zeros(n_unknowns), -1),
        A_ub=sparse.vstack([matrix[capped], -matrix[floored]]),
        b_ub=np.concatenate([(hinges.highest - at_no_margin)[capped], (at_no_margin - hinges.lowest)[floored]]) / scale,
        bounds=[(None, None)] * n_unknowns + [(None, margin / scale)],
        options={"time_limit": clock.left, "primal_feasibility_tolerance": FEASIBILITY},
    )
    if solved.status == INFEASIBLE:
        return -np.inf
    return float(solved.x[-1] * scale) if solved.status == 0 else None


def without_noise(changes: Floats, margin: float) -> Floats:
    """Return `changes` without those that are only the solver's rounding, so that their rewards keep every bit."""
    return np.where(np.abs(changes) > NOISE * margin, changes, 0.0)
