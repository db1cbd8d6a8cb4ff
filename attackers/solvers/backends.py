"""PIQP and HiGHS behind one interface, under a clock."""

import math
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Floats
from ..terms.clock import Clock
from . import interior
from .program import Arrays

IN_PROCESS = 2e6
"""The most `work` that PIQP does in this process, which takes it about as long as starting another."""


@dataclass(frozen=True)
class Outcome:
    """What a solver claims."""

    x: Floats | None = None
    bound: float = -math.inf
    """No solution has a lower objective."""


def piqp(program: Arrays, clock: Clock, padding: float = 0.0, *, careful: bool = False) -> Outcome:
    """Solve with `padding` added to the margin, and bound the optimum without it.

    To be `careful` is to use slower linear algebra, on a programme scaled by its worst violation at the origin, and to
    return even a point that falls short, which may still be repaired.
    """
    scale = float(np.max(-program.limits, initial=0.0)) if careful else 1.0
    scale = scale or 1.0
    size = scale**2 if program.curvature.any() else scale
    matrices = {
        "P": sparse.csc_matrix(sparse.diags_array(program.curvature)),
        "c": program.cost * scale / size,
        "G": sparse.csc_matrix(program.rows),
        "h_u": (program.limits - padding * program.margins) / scale,
        "x_l": program.lower / scale,
        "x_u": program.upper / scale,
    }
    answer = interior.solve(matrices, careful) if program.work <= IN_PROCESS else _in_child((matrices, careful), clock)
    if answer is None or not np.isfinite(answer[0]).all() or (answer[2] == -math.inf and not careful):
        return Outcome()
    x, multipliers, objective = answer
    padded = padding / scale * float(multipliers[program.margins].sum())
    return Outcome(x * scale, (objective - padded) * size + program.offset)


def _in_child(arguments: tuple[Any, ...], clock: Clock) -> Any:
    """Return `interior.solve` of the arguments from a child process, or None if it crashed or ran out of time."""
    command, pipe = [sys.executable, "-P", interior.__file__], subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as child,
        ThreadPoolExecutor(1) as listener,
    ):
        reply = listener.submit(child.communicate, pickle.dumps(arguments))
        try:
            while clock.left and not reply.done():
                wait([reply], timeout=0.05)
        finally:
            child.kill()
    return pickle.loads(reply.result()[0]) if child.returncode == 0 else None


def highs(program: Arrays, clock: Clock, padding: float = 0.0) -> Outcome:
    """Solve a linear or mixed-integer programme. A vertex needs no padding."""
    from scipy import optimize

    if program.curvature.any() or not clock.left:
        return Outcome()
    if program.integer.any():
        found = optimize.milp(
            program.cost,
            integrality=program.integer.astype(int),
            bounds=optimize.Bounds(program.lower, program.upper),
            constraints=optimize.LinearConstraint(program.rows, ub=program.limits),
            options={"time_limit": clock.left, "mip_rel_gap": 1e-8},
        )
        bound = found.mip_dual_bound
        return Outcome(found.x, -math.inf if bound is None else bound + program.offset)
    solved = optimize.linprog(  # type: ignore[call-overload]  # The stubs omit sparse matrices.
        program.cost,
        program.rows,
        program.limits,
        bounds=np.column_stack([program.lower, program.upper]),
        options={"time_limit": clock.left, "primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    if solved.status != 0 or solved.fun is None:
        return Outcome()
    return Outcome(solved.x, solved.fun + program.offset)
