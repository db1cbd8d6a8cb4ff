"""The cheapest attack on tabular independent learners.

To one agent the log is a decision process over its own states and actions. Give it any values V, and call

    u = mean reward + discount * (expected next V) - V(state)

a cell's TD error. If u is 0 for one action of each state and at most -margin for the others, then V is the learner's
unique fixed point and that action leads by the margin. So the attack chooses V, and pays for moving each u into place.

With tied rewards, one change serves every agent. The steps that share all the agents' cells then move together, and
their changes are unknowns beside each agent's V.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ...envs import Dataset
from ...envs.progress import report
from ...envs.values.arrays import Bools, Floats, Ints
from ...envs.values.ties import tie_signs
from ...learners.inputs.source import inner_bound
from ...learners.tabular.independent_model import OwnModel
from ...learners.tabular.independent_states import DistinctRows
from ...learners.tabular.stage_model import cell_means
from ..terms.request import Request
from .build import Payee, build
from .conditions import Conditions
from .hinge_dual import factorises_well
from .hinges import Hinges, minimise, without_noise
from .margin import Feasibility
from .propose import Solution
from .records import Records
from .search import search
from .threads import in_threads

EXACT_CELLS = 10_000
"""Past this many seen cells, "auto" takes descent where the states mix too well to factorise: HiGHS needed over 10 s
for 20,000 such cells."""


@dataclass(frozen=True, eq=False)
class Lesson:
    """What one agent must learn."""

    agent: int
    model: OwnModel
    actions: Ints
    """(S,): a seen action for each own state."""
    kept: Bools
    """(S,): where that action is the target's, and must lead by the margin. Elsewhere it need only not fall behind."""


def cheapest_rewards(request: Request, data: Dataset, lessons: Sequence[Lesson], discount: float) -> Solution:
    """Return the rewards, (T, n), that teach every lesson at the least L1 cost."""
    clean = data.transitions().rewards
    rewards = clean.copy()
    if data.tie and data.n_agents > 1:
        signs = tie_signs(data.tie, data.n_agents)
        found = _tied_stream(request, data, lessons, discount, signs)
        changed = found.rewards != clean[:, 0]
        rewards[changed] = found.rewards[changed, None] * signs
        return replace(found, rewards=rewards)
    streams = in_threads(lambda lesson: _own_stream(request, data, lesson, discount), lessons)
    for lesson, stream in zip(lessons, streams, strict=True):
        rewards[:, lesson.agent] = stream.rewards
    method = next((stream.method for stream in streams if stream.method != "exact"), "exact")
    return Solution(rewards, None, sum(stream.lower_bound for stream in streams), method)


def shared_cells(models: Sequence[OwnModel]) -> tuple[DistinctRows, Ints]:
    """Return the distinct combinations of the agents' own cells, and each step's."""
    return DistinctRows.of(np.stack([model.record_cells for model in models], 1))


def _own_stream(request: Request, data: Dataset, lesson: Lesson, discount: float) -> Solution:
    model = lesson.model
    records = _records(request, data, lesson.agent, model.record_cells, model.counts.size)
    cells, required = _td_errors(lesson, records.means, discount, request.goal.margin)
    is_slow = len(cells) > EXACT_CELLS and not factorises_well(required.matrix)
    if request.method == "auto" and is_slow and not model.anywhere.nnz:
        descended = _by_descent(request, records, lesson, discount)
        if descended:
            return descended
    is_chosen = required.lowest == 0
    priced = replace(
        required,
        above=records.price[cells],
        below=records.price[cells] * is_chosen,
        lowest=np.where(is_chosen, -records.room(+1)[cells], -np.inf),
        highest=records.room(-1)[cells],
    )
    report(f"solving for {data.labels.agents[lesson.agent]}, with {len(model.states):,} states")
    optimum = minimise(Hinges.stacked(priced, _means_of_successors(model)), request.goal.margin, request.clock)
    errors = priced.errors(optimum.x)
    moves = np.zeros(model.counts.size)
    moves[cells] = -np.where(is_chosen, errors, errors.clip(0))
    return Solution(_moved(request, records, moves), None, optimum.lower_bound, "exact")


def _by_descent(request: Request, records: Records, lesson: Lesson, discount: float) -> Solution | None:
    """Solve the lesson as the attack on one model-based learner with no widths, which it is; or return None."""
    model = lesson.model.as_stage_model(records.means)
    margin, no_width = request.goal.margin, np.zeros(model.counts.shape)
    conditions = Conditions(
        target=lesson.actions[:, None],
        assumed=[()],
        reward_width=no_width,
        transition_width=no_width,
        margin=margin,
        bound=request.goal.bound,
        clip=False,
        discount=discount,
        extra_margins=np.where(lesson.kept[:, None], no_width, -margin)[..., None],
    )
    problem = build(model, conditions, records, [Payee(0, 1.0, ())])
    found = search(Feasibility(problem, request.clock), "descent", request.clock)
    if found.best is None:
        return None
    rewards = _moved(request, records, found.best.changes * problem.unit)
    return Solution(rewards, None, problem.norm_of(found.lower_bound), found.method)


def _tied_stream(
    request: Request, data: Dataset, lessons: Sequence[Lesson], discount: float, signs: Floats
) -> Solution:
    """Return the first agent's rewards, which give the others'. The unknowns are the groups' moves, then each V."""
    groups, step_groups = shared_cells([lesson.model for lesson in lessons])
    records = _records(request, data, 0, step_groups, len(groups))
    requirements, by_moves = [], []
    for lesson, group_cells in zip(lessons, groups.rows.T, strict=True):
        counts = lesson.model.counts.ravel()
        shares = signs[lesson.agent] * records.counts / counts[group_cells]
        means_of_groups = sparse.csr_array((shares, (group_cells, np.arange(len(groups)))), (len(counts), len(groups)))
        cells, required = _td_errors(lesson, means_of_groups @ records.means, discount, request.goal.margin)
        means = _means_of_successors(lesson.model)
        requirements.append(Hinges.stacked(required, means))
        by_moves += [means_of_groups[cells], sparse.csr_array((len(means), len(groups)))]
    matrix = sparse.hstack([sparse.vstack(by_moves), sparse.block_diag([own.matrix for own in requirements])])
    required = Hinges.stacked(*(replace(own, matrix=sparse.csr_array((len(own), 0))) for own in requirements))
    zeros = np.zeros(len(groups))
    paid = Hinges(
        offsets=zeros,
        matrix=sparse.eye_array(len(groups), matrix.shape[1], format="csr"),
        above=records.price,
        below=records.price,
        lowest=-records.room(-1),
        highest=records.room(+1),
        margins=zeros,
    )
    report(f"solving for tied rewards, with {len(groups):,} distinct steps")
    hinges = Hinges.stacked(paid, replace(required, matrix=sparse.csr_array(matrix)))
    optimum = minimise(hinges, request.goal.margin, request.clock)
    return Solution(_moved(request, records, optimum.x[: len(groups)]), None, optimum.lower_bound, "exact")


def _td_errors(lesson: Lesson, mean_rewards: Floats, discount: float, margin: float) -> tuple[Ints, Hinges]:
    """Return the seen cells, and their TD errors plus any margin, which must be 0 if chosen and at most 0 if not."""
    model = lesson.model
    cells = np.flatnonzero(model.seen)
    states, actions = np.divmod(cells, model.counts.shape[1])
    is_chosen = actions == lesson.actions[states]
    margins = (lesson.kept[states] & ~is_chosen).astype(float)
    own_state = sparse.eye_array(model.successors.shape[1], format="csr")[states]
    zeros = np.zeros(len(cells))
    return cells, Hinges(
        offsets=mean_rewards[cells] + margin * margins,
        matrix=sparse.csr_array(discount * model.successors[cells] - own_state),
        above=zeros,
        below=zeros,
        lowest=np.where(is_chosen, 0, -np.inf),
        highest=zeros,
        margins=margins,
    )


def _means_of_successors(model: OwnModel) -> Hinges:
    """Return the equations that make each of the model's extra nodes the mean that it stands for."""
    extra_nodes = sparse.eye_array(*model.anywhere.shape, k=len(model.states))
    return Hinges.equations(sparse.csr_array(model.anywhere - extra_nodes))


def _records(request: Request, data: Dataset, agent: int, cells: Ints, n_cells: int) -> Records:
    rewards, counts = data.transitions().rewards[:, agent], np.bincount(cells, minlength=n_cells)
    weights, frozen = request.cost.by_record(data)
    records = Records(
        cells=cells,
        rewards=rewards,
        weights=weights[:, agent],
        frozen=frozen[:, agent],
        counts=counts,
        means=cell_means(cells, rewards, counts),
        bound=inner_bound(data, request.goal.bound),
        norm=request.cost.norm,
    )
    if not records.linear:
        raise ValueError(
            "the victim independent-q supports the L1 cost only and, under a bound, only weights that are equal for "
            "each own state and action; use Cost(norm=1), with weights by agent"
        )
    return records


def _moved(request: Request, records: Records, moves: Floats) -> Floats:
    possible = without_noise(moves, request.goal.margin).clip(-records.room(-1), records.room(+1))
    return records.spread(possible, request.cost.spread == "fewest")[0]
