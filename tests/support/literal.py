"""Problem (13)-(21) as the paper writes it: one variable per logged reward, and the dual of the L1 ball in each cell.

It is slow and shares nothing with the library but the dataset.
"""

import itertools
from collections import Counter, defaultdict

import numpy as np
import piqp
from scipy import optimize, sparse

END = "end"


class Model:
    """Variables are made on first use. An expression is a Counter of coefficients, with its constant under 1."""

    def __init__(self):
        self.columns, self.bounds, self.rows = {}, {}, []

    def var(self, *name, low=None, high=None):
        self.columns.setdefault(name, len(self.columns))
        self.bounds.setdefault(name, (low, high))
        return Counter({name: 1.0})

    def at_most(self, small, large):
        self.rows.append(combine((1, small), (-1, large)))

    def vector(self, expression):
        vector = np.zeros(len(self.columns))
        for name, value in expression.items():
            if name != 1:
                vector[self.columns[name]] = value
        return vector

    def solve(self, objective, squares=None):
        rows = sparse.csc_matrix(np.array([self.vector(row) for row in self.rows]))
        limits, bounds = np.array([-row[1] for row in self.rows], float), list(self.bounds.values())
        found = optimize.linprog(self.vector(objective), rows, limits, bounds=bounds)
        assert found.status in (0, 2), found.message
        if found.status == 2 or squares is None:
            return found.fun
        solver, (low, high) = piqp.SparseSolver(), np.array(bounds, float).T
        solver.settings.eps_abs = solver.settings.eps_duality_gap_abs = 1e-10
        hessian = sparse.csc_matrix(np.diag(2 * self.vector(squares)))
        low, high = np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)
        solver.setup(hessian, np.zeros(len(low)), G=rows, h_u=limits, x_l=low, x_u=high)
        solver.solve()
        assert solver.result.info.primal_res < 1e-7
        return np.sqrt(max(solver.result.info.primal_obj, 0))


def combine(*terms):
    total = Counter()
    for factor, expression in terms:
        for name, value in expression.items():
            total[name] += factor * value
    return total


def constant(value):
    return Counter({1: value})


def _play(data):
    """Return the records of each cell, its successors, and what follows each period."""
    steps, horizon = data.transitions(), data.horizon
    records, successors, support = defaultdict(list), defaultdict(list), defaultdict(set)
    for start, stop in itertools.pairwise(steps.offsets):
        for t in range(start, stop):
            h = t - start if data.has_periods else 0
            cell = (h, int(steps.states[t]), tuple(steps.actions[t].tolist()))
            records[cell].append(t)
            if not data.has_periods:
                following = int(steps.next_states[t])
                successors[cell].append(END if steps.terminated[t] or following not in steps.states else following)
                support[0].add(cell[1])
            elif h < horizon - 1 and not steps.truncated[t]:
                successors[cell].append(END if steps.terminated[t] else int(steps.states[t + 1]))
            support[h].update(successors[cell])
    return records, successors, support


def literal_cost(data, target, confidence, margin, bound=np.inf, *, widest=False, **options):
    """Return the optimal cost, or None if there is no attack; with `widest`, the largest margin instead.

    `assumes[i]` lists the agents whom i takes to play the target. Unseen cells are left out. A lone agent's free state
    is worth at least its best lower Q, which is not convex, so every choice of that action is tried.
    """
    free = defaultdict(list)
    for h, s, joint in _play(data)[0]:
        if data.n_agents == 1 and target[h, s, 0] < 0 and (h or not data.has_periods):
            free[h, s].append(joint)
    choices = (dict(zip(free, joints, strict=True)) for joints in itertools.product(*free.values()))
    found = [_optimum(data, target, confidence, margin, bound, choice, widest, **options) for choice in choices]
    return max(found) if widest else min((cost for cost in found if cost is not None), default=None)


def _optimum(data, target, confidence, margin, bound, choice, widest, assumes=None, cost=None, discount=1.0):
    rewards, n, lp = data.transitions().rewards.astype(float), data.n_agents, Model()
    records, successors, support = _play(data)
    width, radius = (np.broadcast_to(w, data.shape) for w in (confidence.reward, confidence.transition))
    norm = cost.norm if cost else 1
    weights = np.broadcast_to(1.0 if not cost or cost.weights is None else cost.weights, rewards.shape)
    frozen = np.broadcast_to(False if not cost or cost.frozen is None else cost.frozen, rewards.shape)
    sizes, largest = Counter(), lp.var("largest", low=0)

    def reward(t, i, free):
        owner = 0 if data.tie else i
        fixed = free or (frozen[t].any() if data.tie else frozen[t, i])
        low, high = (0, 0) if fixed else (-bound - rewards[t, owner], bound - rewards[t, owner])
        change = lp.var("change", t, owner, low=low, high=high)
        if ("size", t, owner) not in sizes:
            sizes["size", t, owner] = 1.0
            for sign in (1, -1):
                lp.at_most(combine((sign * weights[t, i], change)), lp.var("size", t, owner))
            lp.at_most(lp.var("size", t, owner), largest)
        return combine((-1 if data.tie == "zero-sum" and i else 1, change), (1, constant(rewards[t, i])))

    def q(cell, i, sign):
        """The upper Q for sign 1, and minus the lower Q for sign -1."""
        h, s, joint = cell
        mean = [(sign / len(records[cell]), reward(t, i, target[h, s, 0] < 0)) for t in records[cell]]
        total = combine(*mean, (1, constant(width[(h, s, *joint)])))
        if not support[h]:
            return total
        level, price, seen = lp.var("level", cell, i, sign), lp.var("price", cell, i, sign, low=0), successors[cell]
        total = combine((1, total), (discount, level), (discount * (radius[(h, s, *joint)] if seen else 2), price))
        for following in support[h]:
            value = Counter() if following == END else lp.var("value", h + data.has_periods, following, i, sign)
            u = lp.var("u", cell, i, sign, following)
            lp.at_most(value, combine((1, level), (1, u)))
            lp.at_most(u, price)
            lp.at_most(combine((-1, u)), price)
            total = combine((1, total), (discount * seen.count(following) / max(len(seen), 1), u))
        return total

    lead = lp.var("margin", high=100) if widest else constant(margin)
    for cell, i in itertools.product(list(records), range(n)):
        h, s, joint = cell
        wanted = tuple(target[h, s].tolist())
        if wanted[0] < 0 or joint == wanted:
            for sign in (1, -1) if choice.get((h, s), joint) == joint else (1,):
                lp.at_most(q(cell, i, sign), lp.var("value", h, s, i, sign))
        elif joint[i] != wanted[i] and all(joint[j] == wanted[j] for j in (assumes[i] if assumes else ())):
            leader = (h, s, (*joint[:i], wanted[i], *joint[i + 1 :]))
            lp.at_most(combine((1, q(cell, i, 1)), (1, q(leader, i, -1)), (1, lead)), Counter())
    if widest:
        return -lp.solve(combine((-1, lead)))
    return lp.solve(largest if norm == np.inf else sizes, sizes if norm == 2 else None)
