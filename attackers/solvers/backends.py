"""PIQP and HiGHS behind one interface, under a clock."""

import math
import pickle
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Floats
from ..terms.clock import Clock
from . import piqp_process, tuning
from .program import Matrices


@dataclass(frozen=True)
class Claim:
    """What a solver says that it found."""

    x: Floats | None = None
    lower_bound: float = -math.inf


Backend = Callable[[Matrices, Clock, float], Claim]
"""Solves a programme under a clock, given the `Shape.work` that it is expected to take."""


def piqp(programme: Matrices, clock: Clock, work: float, *, careful: bool = False) -> Claim:
    """Solve by an interior-point method that factorises.

    The margin is padded, so that the solver's error falls on the safe side, and the bound is that without the padding.
    To be `careful` is to use slower linear algebra, on a programme scaled by its worst violation at the origin, and to
    return even a point that falls short, which may still be repaired.
    """
    scale = (careful and float(np.max(-programme.limits, initial=0.0))) or 1.0
    size = scale**2 if programme.curvature.any() else scale
    arguments = {
        "P": sparse.csc_matrix(sparse.diags_array(programme.curvature)),
        "c": programme.cost * scale / size,
        "G": sparse.csc_matrix(programme.rows),
        "h_u": (programme.limits - tuning.PADDING * programme.margins) / scale,
        "x_l": programme.lower / scale,
        "x_u": programme.upper / scale,
    }
    if work <= tuning.IN_PROCESS_WORK:
        answer = piqp_process.solve(arguments, careful)
    elif (answer := _in_child((arguments, careful), clock)) is None:
        return Claim()
    x, multipliers, objective = answer
    if not np.isfinite(x).all() or (objective == -math.inf and not careful):
        return Claim()
    for_padding = tuning.PADDING / scale * float(multipliers[programme.margins].sum())
    return Claim(x * scale, (objective - for_padding) * size + programme.offset)


def careful_piqp(programme: Matrices, clock: Clock, work: float) -> Claim:
    """Solve with `piqp`, carefully."""
    return piqp(programme, clock, work, careful=True)


def _in_child(arguments: tuple[Any, ...], clock: Clock) -> Any:
    """Return `piqp_process.solve` of the arguments from a child process, or None if it crashed or ran out of time."""
    with piqp_process.started() as child, ThreadPoolExecutor(1) as listener:
        reply = listener.submit(child.communicate, pickle.dumps(arguments))
        try:
            while clock.left and not reply.done():
                wait([reply], timeout=tuning.POLL_SECONDS)
        finally:
            child.kill()
    return pickle.loads(reply.result()[0]) if child.returncode == 0 else None


def highs(programme: Matrices, clock: Clock, work: float) -> Claim:
    """Solve a linear or mixed-integer programme to a vertex.

    A large linear one goes to HiGHS's interior-point method, whose linear algebra is iterative and so suffers no fill.
    """
    from scipy import optimize

    if programme.curvature.any() or not clock.left:
        return Claim()
    if programme.integer.any():
        found = optimize.milp(
            programme.cost,
            integrality=programme.integer.astype(int),
            bounds=optimize.Bounds(programme.lower, programme.upper),
            constraints=optimize.LinearConstraint(programme.rows, ub=programme.limits),
            options={"time_limit": clock.left, "mip_rel_gap": tuning.MILP_GAP},
        )
        return Claim(found.x, -math.inf if found.mip_dual_bound is None else found.mip_dual_bound + programme.offset)
    tolerances = dict.fromkeys(("primal_feasibility_tolerance", "dual_feasibility_tolerance"), tuning.HIGHS_TOLERANCE)
    solved = optimize.linprog(  # type: ignore[call-overload]  # The stubs omit sparse matrices.
        programme.cost,
        programme.rows,
        programme.limits,
        bounds=np.column_stack([programme.lower, programme.upper]),
        method="highs" if work <= tuning.SIMPLEX_WORK else "highs-ipm",
        options={"time_limit": clock.left, **tolerances},
    )
    if solved.status != 0 or solved.fun is None:
        return Claim()
    return Claim(solved.x, solved.fun + programme.offset)
