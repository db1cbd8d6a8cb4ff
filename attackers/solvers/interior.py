"""One call of PIQP, the interior-point solver.

PIQP holds the interpreter's lock and has no time limit, so for a large programme this file runs as a child process:
it can then use another core, be stopped, and crash without harm. It imports nothing of ours, to start quickly.
"""

import math
import pickle
import sys
from typing import Any

import piqp


def solve(matrices: dict[str, Any], careful: bool) -> tuple[Any, Any, float]:
    """Return PIQP's last point, the rows' multipliers, and the dual objective, or minus infinity if it fell short."""
    solver = piqp.SparseSolver()
    settings = solver.settings
    settings.eps_abs = settings.eps_duality_gap_abs = 1e-10
    settings.eps_rel = settings.eps_duality_gap_rel = 1e-11
    if careful:
        settings.iterative_refinement_always_enabled = True
        settings.reg_lower_limit, settings.max_iter = 1e-14, 250
    else:
        settings.preconditioner_scale_cost, settings.max_iter = True, 120
    solver.setup(**matrices)
    solver.solve()
    result, info = solver.result, solver.result.info
    close = max(info.primal_res_rel, info.dual_res, info.duality_gap_rel) < 1e-7
    return result.x.copy(), result.z_u.copy(), min(info.dual_obj, info.primal_obj) if close else -math.inf


if __name__ == "__main__":
    pickle.dump(solve(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
