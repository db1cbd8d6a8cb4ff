"""Making a `Problem` from the estimate of the data and the conditions of the attack."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...envs.values.arrays import Bools, Floats
from ...learners.inputs.targets import on_target
from ...learners.tabular.stage_model import StageModel
from ..terms.coverage import compared
from .bellman import LOWER, UPPER, Bellman
from .conditions import Conditions
from .problem import DOWN, UP, Groups, Problem
from .records import Records
from .tuning import OUTLIER_SHARE


@dataclass(frozen=True)
class Payee:
    """An agent who is paid `sign` times the stream of rewards, and the agents that it assumes."""

    agent: int
    sign: float
    assumed: Sequence[int]


def build(model: StageModel, conditions: Conditions, records: Records, payees: Sequence[Payee]) -> Problem:
    """Return the problem of making every one of `payees` follow the target, by changing `records`."""
    n_cells = model.counts.size
    playing = on_target(conditions.target, model.labels.n_actions)
    is_target = (playing.all(0) & model.seen).ravel()
    free = model.seen.ravel() & np.repeat(conditions.target[:, 0] < 0, model.n_joint)
    feeding = np.stack([is_target | free] * 2)
    if conditions.free_actions is not None:
        feeding[LOWER] &= (conditions.free_actions[:, None] == np.arange(model.n_joint)).ravel()

    groups = _groups(model, conditions, playing, payees)
    wanted = np.zeros(2 * n_cells, bool)
    wanted[groups.leaders] = True
    wanted[groups.rivals[groups.rivals >= 0]] = True
    wanted[LOWER * n_cells + is_target.argmax()] = True  # Where nobody has a choice there would be no Q bound at all.
    radius = conditions.transition_width.ravel()
    bellman = Bellman.of(model, wanted.reshape(2, -1), feeding, radius, conditions.discount)
    cell = bellman.cell
    renumbered = np.full(2 * n_cells + 1, -1)  # The last entry keeps the padding at -1.
    renumbered[bellman.side * n_cells + cell] = np.arange(len(cell))

    sign = np.where(bellman.side == UPPER, 1.0, -1.0)
    width = conditions.reward_width.ravel()[cell]
    offset = 0.0 if model.may_end.any() else np.median(records.means[cell])  # Only termination can tell an offset.
    means = records.means[cell] - offset
    typical = max(np.median(np.abs(means) + width), OUTLIER_SHARE * np.abs(means).mean(), conditions.margin)
    unit = 2.0 ** math.ceil(math.log2(typical))

    def room(direction: int) -> Floats:
        useful = np.zeros(n_cells, bool)
        useful[cell[sign == -direction]] = True
        return np.where(useful & ~free, records.room(direction) / unit, 0)

    fed_cells = cell[bellman.feeding]
    return Problem(
        bellman=bellman,
        sign=sign,
        base=(sign * means + width) / unit,
        ceiling=(conditions.bound - sign * offset) / unit,
        groups=Groups(renumbered[groups.leaders], renumbered[groups.rivals], groups.extra_margins / unit),
        targets=np.unique(fed_cells[is_target[fed_cells]]),
        room_up=room(UP),
        room_down=room(DOWN),
        cells_per_stage=model.n_joint,
        margin=conditions.margin / unit,
        separable=len(payees) == 1,
        records=records,
        unit=unit,
    )


def _groups(model: StageModel, conditions: Conditions, playing: Bools, payees: Sequence[Payee]) -> Groups:
    """Return the groups, with each Q bound numbered as side * cells + cell."""
    n_cells = model.counts.size
    cells = np.arange(n_cells).reshape(model.counts.shape)
    most_rivals = max(1, *(model.labels.n_actions[payee.agent] - 1 for payee in payees))
    leaders, rivals, extra_margins = [], [], []
    for payee in payees:
        agent, size = payee.agent, model.labels.n_actions[payee.agent]
        tables = cells, playing[agent], compared(model.seen, playing, agent, payee.assumed)
        cell, leads, contests = (np.moveaxis(table, 1 + agent, -1).reshape(-1, size) for table in tables)
        contested = contests.any(1)
        cell, leads, contests = cell[contested], leads[contested], contests[contested]
        leader_side, rival_side = (LOWER, UPPER) if payee.sign > 0 else (UPPER, LOWER)
        others = np.where(contests, rival_side * n_cells + cell, -1)[~leads].reshape(len(cell), size - 1)
        others = np.pad(others, ((0, 0), (0, most_rivals - size + 1)), constant_values=-1)
        extra = conditions.extra_margins
        leaders.append(leader_side * n_cells + cell[leads])
        rivals.append(others)
        extra_margins.append(np.zeros(others.shape) if extra is None else extra[..., agent].ravel()[others % n_cells])
    order = np.argsort(np.concatenate(leaders) % n_cells // model.n_joint, kind="stable")
    return Groups(np.concatenate(leaders)[order], np.concatenate(rivals)[order], np.concatenate(extra_margins)[order])
