"""The exact method where no transition is in doubt, which needs only one unknown per stage and per other group.

A stage's upper and lower V then differ by a constant, so one unknown says how far both rise. Another says how far each
leader that is not a target rises. Every change is a hinge of an affine function of those, which `hinges` minimises.
"""

import numpy as np
from scipy import sparse

from ..terms.clock import Clock
from ..terms.errors import AttackError
from .exact import offer_cleaned
from .hinges import Hinges, minimise
from .incumbent import Incumbent
from .problem import unit_columns


def solve_small_dual(incumbent: Incumbent, clock: Clock) -> None:
    """Improve the incumbent to the optimum, unless the solver fails or there is no attack."""
    problem = incumbent.problem
    bellman, pairs, leaders = problem.bellman, problem.pairs, problem.groups.leaders
    others = leaders[~problem.is_target[problem.cell[leaders]]]
    own = np.concatenate([problem.target_q.lower, others])  # The lower Q bound that each unknown raises.
    raises_v = sparse.hstack([problem.raises_v, sparse.csr_array((bellman.n_v, len(others)))], format="csr")
    onward = sparse.csr_array(bellman.discount * bellman.successors @ raises_v)
    raises_own = unit_columns(own, len(bellman))
    cells, rivals = problem.cell[own], problem.cell[pairs.rival]
    raising = Hinges(
        offsets=np.zeros(len(own)),
        matrix=sparse.csr_array(raises_own[own] + onward[own]),
        above=problem.price[cells],
        below=problem.price[cells] * problem.is_target[cells],
        lowest=np.where(problem.is_target[cells], -problem.room_down[cells], -np.inf),
        highest=problem.room_up[cells],
        margins=np.zeros(len(own)),
    )
    lowering = Hinges(
        offsets=problem.gaps(problem.clean_values.q),
        matrix=sparse.csr_array(onward[pairs.rival] - raises_own[pairs.leader]),
        above=problem.price[rivals],
        below=np.zeros(len(pairs)),
        lowest=np.full(len(pairs), -np.inf),
        highest=problem.room_down[rivals],
        margins=np.ones(len(pairs)),
    )
    incumbent.report("solving the dual programme")
    try:
        optimum = minimise(Hinges.stacked(raising, lowering), problem.margin, clock)
    except AttackError:
        return
    changes = np.zeros(problem.n_cells)
    changes[cells] = raising.errors(optimum.x)
    incumbent.prove(optimum.lower_bound)
    offer_cleaned(incumbent, changes)
