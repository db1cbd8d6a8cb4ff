"""One call of PIQP, the interior-point solver.

PIQP holds the interpreter's lock and has no time limit, so for a large programme this file runs as a child process:
it can then use another core, be stopped, and crash without harm. It imports nothing of ours, to start quickly.
"""

import math
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from subprocess import DEVNULL, PIPE, Popen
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
GUARD = "import os, sys; sys.stdin.read(); os.kill(int(sys.argv[1]), 9)"
"""A program that kills a process once its own input closes. 9 is SIGKILL, which Windows does not name but obeys."""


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


@contextmanager
def started() -> Iterator[Popen[bytes]]:
    """Yield a child that reads pickled arguments for `solve`, writes its answer, and does not outlive this process.

    No thread of the child could watch for our end while PIQP runs, so a second child does. Its input is a pipe from us,
    which the system closes however we end.
    """
    with (
        Popen([sys.executable, "-P", __file__], stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as child,
        Popen([sys.executable, "-I", "-S", "-c", GUARD, str(child.pid)], stdin=PIPE, stderr=DEVNULL) as guard,
    ):
        try:
            yield child
        finally:
            guard.kill()  # The child's number may soon be another process's.


if __name__ == "__main__":
    pickle.dump(solve(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
