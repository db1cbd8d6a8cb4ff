"""One call of PIQP, the interior-point solver.

PIQP holds the interpreter's lock and has no time limit, so for a large programme this file runs as a child process:
it can then use another core, be stopped, and crash without harm. It imports nothing of ours, to start quickly.
"""

import ctypes
import math
import os
import pickle
import signal
import sys
from typing import Any

import piqp

ABSOLUTE_TOLERANCE = 1e-10
RELATIVE_TOLERANCE = 1e-11
"""PIQP's defaults, 1e-8 and 1e-9, leave the cost of some small problems more than 1e-6 above the optimum."""
CLOSE_ENOUGH = 1e-7
"""PIQP often stalls just short of the tolerances. With residuals below this its bound is still used."""
MOST_ITERATIONS = 120
MOST_CAREFUL_ITERATIONS = 250
CAREFUL_REGULARISATION = 1e-14
PR_SET_PDEATHSIG = 1
"""The request of Linux's prctl(2) for a signal when the parent ends."""


def solve(arguments: dict[str, Any], careful: bool) -> tuple[Any, Any, float]:
    """Return PIQP's last point, the rows' multipliers, and the dual objective, or minus infinity if it fell short."""
    solver = piqp.SparseSolver()
    settings = solver.settings
    settings.eps_abs = settings.eps_duality_gap_abs = ABSOLUTE_TOLERANCE
    settings.eps_rel = settings.eps_duality_gap_rel = RELATIVE_TOLERANCE
    if careful:
        settings.iterative_refinement_always_enabled = True
        settings.reg_lower_limit = CAREFUL_REGULARISATION
        settings.max_iter = MOST_CAREFUL_ITERATIONS
    else:
        settings.preconditioner_scale_cost = True
        settings.max_iter = MOST_ITERATIONS
    solver.setup(**arguments)
    solver.solve()
    result, info = solver.result, solver.result.info
    close = max(info.primal_res_rel, info.dual_res, info.duality_gap_rel) < CLOSE_ENOUGH
    return result.x.copy(), result.z_u.copy(), min(info.dual_obj, info.primal_obj) if close else -math.inf


def _end_with(parent: int) -> None:
    """Have the kernel kill this process when its parent ends, however that ends. No thread could, while PIQP runs."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() != parent:
            sys.exit()


if __name__ == "__main__":
    _end_with(int(sys.argv[1]))
    pickle.dump(solve(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
