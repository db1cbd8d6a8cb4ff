"""Logs with known optimal attacks, and slow, literal oracles for the victims that work with TD errors."""

import json
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from poisonzoo.envs import Dataset
from support.literal import Model, combine, constant

CASES = {case["name"]: case for case in json.loads((Path(__file__).parent / "victims.json").read_text())}


def known(name):
    """Return a case's log, whose episodes all terminate, and its target."""
    case = CASES[name]
    (episodes, horizon), n = np.shape(case["states"]), len(case["n_actions"])
    steps = np.ravel(case["states"]), np.reshape(case["actions"], (-1, n)), np.reshape(case["rewards"], (-1, n))
    data = Dataset.from_episodes([horizon] * episodes, *steps, n_states=case["n_states"], n_actions=case["n_actions"])
    return data, np.array(case["target"])


def with_tie(data, tie):
    """Return the log with the first agent's rewards as the one stream."""
    signs = [1, -1] if tie == "zero-sum" else np.ones(data.n_agents)
    return data.with_rewards(data.transitions().rewards[:, :1] * signs).tied(tie) if tie else data


def vector_log(seed=0, steps=600, widths=(3, 2), n_actions=(3, 2), level=1.0):
    """Uniform play with continuous observations, whose rewards depend smoothly on them."""
    rng = np.random.default_rng(seed)
    before = [rng.normal(size=(steps, width)) for width in widths]
    after = [0.5 * own + rng.normal(0, 0.1, own.shape) for own in before]
    rewards = level + np.stack([own[:, 0] for own in before], 1)
    actions = rng.integers(n_actions, size=(steps, len(widths)))
    return Dataset.from_observations(before, actions, rewards, after, terminated=rng.random(steps) < 0.02)


class Programme(Model):
    """One variable per logged reward. The log has periods, and episodes that terminate or reach the last one."""

    def __init__(self, data, bound, weights):
        super().__init__()
        self.data, self.steps, self.bound, self.cost = data, data.transitions(), bound, Counter()
        self.weights = np.broadcast_to(weights, self.steps.rewards.shape)
        self.stages = list(zip(data.periods.tolist(), self.steps.states.tolist(), strict=True))

    def reward(self, step, agent):
        owner = 0 if self.data.tie else agent
        clean = self.steps.rewards[step, owner]
        change = self.var("change", step, owner, low=-self.bound - clean, high=self.bound - clean)
        if ("size", step, owner) not in self.cost:
            self.cost["size", step, owner] = self.weights[step, owner]
            for sign in (1, -1):
                self.at_most(combine((sign, change)), self.var("size", step, owner))
        sign = -1 if self.data.tie == "zero-sum" and agent else 1
        return combine((sign, change), (sign, constant(clean)))

    def td_error(self, step, agent, discount):
        ends = step + 1 in self.steps.offsets
        after = Counter() if ends else self.var("value", agent, self.stages[step + 1])
        return combine(
            (1, self.reward(step, agent)), (discount, after), (-1, self.var("value", agent, self.stages[step]))
        )

    def between(self, lowest, expression, highest):
        if lowest is not None:
            self.at_most(constant(lowest), expression)
        if highest is not None:
            self.at_most(expression, constant(highest))


def independent_cost(data, target, margin, discount, bound=np.inf, weights=1.0):
    """Return the least cost of teaching independent learners a target that the log covers, or None."""
    lp = Programme(data, bound, weights)
    for agent in range(data.n_agents):
        cells = defaultdict(list)
        for step, stage in enumerate(lp.stages):
            cells[stage, lp.steps.actions[step, agent]].append(step)
        for (stage, action), steps in cells.items():
            mean = combine(*((1 / len(steps), lp.td_error(step, agent, discount)) for step in steps))
            lp.between(0, mean, 0) if action == target[stage][agent] else lp.between(None, mean, -margin)
    return lp.solve(lp.cost)


def rule_cost(data, target, margin, discount, bound=np.inf, weights=1.0):
    """Return the least cost of the rule for any learner, with a table, on a log that covers the target; or None."""
    lp = Programme(data, bound, weights)
    for step, stage in enumerate(lp.stages):
        deviates = (lp.steps.actions[step] != target[stage]).tolist()
        if data.tie == "team":
            lp.between(-margin * sum(deviates), lp.td_error(step, 0, discount), -margin * sum(deviates))
        elif data.tie == "zero-sum":
            limits = {(0, 0): (0, 0), (1, 0): (None, -margin), (0, 1): (margin, None), (1, 1): (None, None)}
            lowest, highest = limits[tuple(deviates)]
            lp.between(lowest, lp.td_error(step, 0, discount), highest)
        else:
            for agent, deviated in enumerate(deviates):
                lp.between(None if deviated else 0, lp.td_error(step, agent, discount), -margin * deviated)
    return lp.solve(lp.cost)
