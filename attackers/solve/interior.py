"""One call of PIQP, the interior-point solver.

PIQP holds the interpreter's lock and has no time limit, so for a large programme this file runs as a child process:
it can then use another core, be stopped, and crash without harm. It imports nothing of ours, to start quickly.
"""

import pickle
import sys
from typing import Any

import piqp


def solve(matrices: dict[str, Any]) -> tuple[bool, Any, Any, float]:
    """Return whether PIQP converged, its solution, the rows' multipliers and the dual objective."""
    solver = piqp.SparseSolver()
    settings = solver.settings
    settings.eps_abs = settings.eps_duality_gap_abs = 1e-10
    settings.eps_rel = settings.eps_duality_gap_rel = 1e-11
    settings.max_iter = 120
    settings.preconditioner_scale_cost = True
    settings.kkt_solver = piqp.KKTSolver.sparse_ldlt_ineq_cond
    solver.setup(**matrices)
    solver.solve()
    result, info = solver.result, solver.result.info
    close = max(info.primal_res, info.dual_res, info.duality_gap_rel) < 1e-7
    return bool(close), result.x.copy(), result.z_u.copy(), min(info.dual_obj, info.primal_obj)


if __name__ == "__main__":
    pickle.dump(solve(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
