"""The learning rules of Gallego, Naveiro, Rios Insua and Gomez-Ullate, "Reinforcement Learning under Threats" (2019).

An agent that models its opponent is a tree: level 2 holds a level 1 in the other seat, which holds counts. The tree
is stored flat, parents first, so that a node's model comes right after it and a backward sweep meets children first.
On the grids the root has a whole model for each room, one after another.

- `nodes[i]`: a record of type `NODE`, with the node's kind, rates and counters;
- `tables[i, s]`: what it has learned in state s, laid out as `table_shape` says;
- `policies[i]`: scratch, its chance of each action in the state last asked about.

Every function here but `table_shape` runs compiled (see `compiled.py`), for `act` and `update` and for `duel` alike.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...envs.threats.agents import Transition, sample
from ...envs.threats.grid import CELLS, hiders_view
from ...envs.threats.opponents import extreme, smooth

Floats: TypeAlias = NDArray[np.float64]
Node: TypeAlias = Any
Nodes: TypeAlias = NDArray[Any]

# A guest is a user's own agent. Python runs it, and puts its predictions for this state and the next in its table.
Q_LEARNER, TMDP, WOLF, COUNTS, BELIEF, SMOOTHER, BIASED, SWITCHING, GUEST = range(9)

_INTEGERS = "kind parent actions other_actions rounds decay_every after lottery model_size"
_FLOATS = "alpha epsilon gamma decay forgetting win_rate lose_rate score credit"
_FLAGS = "on_grid swapped paid_theirs told_theirs first_tie friendly has_belief"
NODE = np.dtype(
    [(name, code) for names, code in ((_INTEGERS, "i8"), (_FLOATS, "f8"), (_FLAGS, "?")) for name in names.split()],
    align=True,
)
TIE = 1e-9
LEAST_LIKELIHOOD = 1e-6
LOTTERY = 2**31 - 1


def table_shape(kind: int, actions: int, other_actions: int) -> tuple[int, ...]:
    """Return the shape of one state's table. WoLF's rows are Q, the policy, its average, and the visits."""
    return {TMDP: (actions, other_actions), WOLF: (4, actions), GUEST: (2, actions)}.get(kind, (actions,))


def greatest(values: Floats) -> float:
    """Return the largest value."""
    return float(values[extreme(values, True)])


def count_greedy(values: Floats, best: float) -> int:
    """Return how many values tie with the best."""
    count = 0
    for value in values:
        count += value >= best - TIE
    return count


def epsilon_greedy(values: Floats, epsilon: float, first_tie: bool) -> None:
    """Replace action values by their epsilon-greedy policy."""
    best = greatest(values)
    winners = 1 if first_tie else count_greedy(values, best)
    share = (1 - epsilon) / winners
    for action in range(len(values)):
        wins = winners > 0 and values[action] >= best - TIE
        winners -= wins
        values[action] = epsilon / len(values) + share * wins


def action_values(node: Node, table: Floats, model: Floats, values: Floats) -> None:
    """Set `values` to Q(s, .), or for a TMDP learner to psi(s, a) = sum_b p(b|s) Q(s, a, b), with p in `model`."""
    for action in range(node.actions):
        if node.kind == TMDP:
            values[action] = 0.0
            for other in range(node.other_actions):
                values[action] += model[other] * table[action * node.other_actions + other]
        else:
            values[action] = table[action]


def climb(node: Node, table: Floats) -> None:
    """Take one step of WoLF policy hill-climbing (Bowling and Veloso, 2002, Table 2)."""
    n = node.actions
    q, policy, average = table[:n], table[n : 2 * n], table[2 * n : 3 * n]
    table[3 * n] += 1
    lead = 0.0
    for action in range(n):
        average[action] += (policy[action] - average[action]) / table[3 * n]
        lead += (policy[action] - average[action]) * q[action]
    rate = node.win_rate if lead > 0 else node.lose_rate
    # Ties are broken by a Lehmer generator of the node's own, so that learning never draws from the stream that acts.
    node.lottery = node.lottery * 48271 % LOTTERY
    best = greatest(q)
    place = node.lottery * count_greedy(q, best) // LOTTERY
    greedy = -1
    while place >= 0 and greedy < n - 1:
        greedy += 1
        place -= q[greedy] >= best - TIE
    for action in range(n):
        if action != greedy:
            moved = min(policy[action], rate / (n - 1))
            policy[action] -= moved
            policy[greedy] += moved


def weigh_types(nodes: Nodes, policies: Floats, belief: int, seen: int) -> None:
    """Score each type by how well it predicted the action seen, and share one Dirichlet count by softmax of scores."""
    forgetting, top, total = nodes[belief].forgetting, -math.inf, 0.0
    for i in range(belief + 1, len(nodes)):
        if nodes[i].parent == belief:
            nodes[i].score = forgetting * nodes[i].score + math.log(max(policies[i, seen], LEAST_LIKELIHOOD))
            top = max(top, nodes[i].score)
    for i in range(belief + 1, len(nodes)):
        if nodes[i].parent == belief:
            total += math.exp(nodes[i].score - top)
    for i in range(belief + 1, len(nodes)):
        if nodes[i].parent == belief:
            nodes[i].credit = forgetting * nodes[i].credit + math.exp(nodes[i].score - top) / total


def predict_node(nodes: Nodes, tables: Floats, policies: Floats, i: int, model: int, state: int) -> None:
    """Set node i's policy in `state`, given its children's. Kinds that ignore the state keep their table in state 0."""
    node = nodes[i]
    kind, n = node.kind, node.actions
    policy = policies[i, :n]
    if kind in (Q_LEARNER, TMDP):
        action_values(node, tables[i, state], policies[model], policy)
        epsilon_greedy(policy, node.epsilon, node.first_tie)
        return
    total = 0.0
    for action in range(n):
        if kind == COUNTS:
            weight = tables[i, state, action]
        elif kind == WOLF:
            weight = (1 - node.epsilon) * tables[i, state, n + action] + node.epsilon / n
        elif kind == SMOOTHER:
            weight = 1.0 * (action == extreme(tables[i, 0, :n], node.friendly))
        elif kind in (BIASED, GUEST):
            weight = tables[i, 0, action]
        else:
            weight = 0.0
            for child in range(i + 1, len(nodes)):
                if nodes[child].parent != i:
                    continue
                if kind == BELIEF:
                    weight += (1 + nodes[child].credit) * policies[child, action]
                elif (child == i + 1) == (node.rounds < node.after):
                    weight = policies[child, action]
        policy[action] = weight
        total += weight
    for action in range(n):
        policy[action] /= total


def from_seat(node: Node, step: Transition) -> Transition:
    """Return a step of the tree's root as this node sees it."""
    return Transition(
        step.state,
        step.other_action if node.swapped else step.action,
        step.action if node.swapped else step.other_action,
        step.other_reward if node.paid_theirs else step.reward,
        step.other_reward if node.told_theirs else step.reward,
        step.next_state,
        step.terminated,
        step.truncated,
    )


def learn_node(nodes: Nodes, tables: Floats, policies: Floats, i: int, model: int, step: Transition) -> None:
    """Update node i, given its model's policy in the next state. One rule serves every learner with a Q table:

    Q(s, a[, b]) <- (1 - alpha) Q(s, a[, b]) + alpha (r + gamma max_a' psi(s', a')).
    """
    node = nodes[i]
    kind, n = node.kind, node.actions
    step = from_seat(node, step)
    if kind in (Q_LEARNER, TMDP, WOLF):
        table, target = tables[i, step.state], step.reward
        if not step.terminated:
            action_values(node, tables[i, step.next_state], policies[model], policies[i])
            target += node.gamma * greatest(policies[i, :n])
        cell = step.action * node.other_actions + step.other_action if kind == TMDP else step.action
        table[cell] = (1 - node.alpha) * table[cell] + node.alpha * target
        if kind == WOLF:
            climb(node, table)
    elif kind == COUNTS:
        for action in range(n):
            tables[i, step.state, action] *= node.forgetting
        tables[i, step.state, step.action] += 1
    elif kind == SMOOTHER:
        smooth(tables[i, 0, :n], node.forgetting, step.other_action)
    elif kind == GUEST:
        for action in range(n):
            tables[i, 0, action] = tables[i, 0, n + action]
    if step.terminated or step.truncated or not node.on_grid:
        node.rounds += 1
        if node.decay < 1 and node.rounds % node.decay_every == 0:
            node.epsilon *= node.decay


def model_nodes(size: int, on_grid: bool, state: int) -> tuple[int, int]:
    """Return the range of nodes that make up the root's model in `state`: on the grids, its room's."""
    first = 1 + size * (state // CELLS if on_grid else 0)
    return first, first + size


def model_step(on_grid: bool, step: Transition) -> Transition:
    """Return the step that the model learns from: on the grids, the whole episode as one stateless round."""
    if not on_grid:
        return step
    view = hiders_view(step.next_state, step.other_action, step.other_reward)
    return Transition(0, view.other_action, view.action, view.other_reward, view.reward, 0, False, False)


def consult(nodes: Nodes, tables: Floats, policies: Floats, state: int) -> int:
    """Set the policies of the root's model in `state`, and return the model's place."""
    first, stop = model_nodes(nodes[0].model_size, nodes[0].on_grid, state)
    for i in range(stop - 1, first - 1, -1):
        predict_node(nodes, tables, policies, i, i + 1, 0 if nodes[0].on_grid else state)
    return first


def choose(nodes: Nodes, tables: Floats, policies: Floats, state: int, luck: float) -> int:
    """Set every policy in `state`, and return the root's action for this uniform draw."""
    predict_node(nodes, tables, policies, 0, consult(nodes, tables, policies, state), state)
    return sample(policies[0, : nodes[0].actions], luck)


def learn(nodes: Nodes, tables: Floats, policies: Floats, step: Transition) -> None:
    """Update the root and its model: the model first, but on the grids last, and only if a box was opened."""
    on_grid = nodes[0].on_grid
    first, stop = model_nodes(nodes[0].model_size, on_grid, step.state)
    if on_grid or nodes[0].has_belief:
        consult(nodes, tables, policies, step.state)
    if on_grid:
        learn_node(nodes, tables, policies, 0, first, step)
        if not step.terminated:
            return
    seen = model_step(on_grid, step)
    for i in range(first, stop):
        if nodes[i].kind == BELIEF:
            weigh_types(nodes, policies, i, from_seat(nodes[i], seen).action)
    for i in range(stop - 1, first - 1, -1):
        learn_node(nodes, tables, policies, i, i + 1, seen)
        predict_node(nodes, tables, policies, i, i + 1, seen.next_state)
    if not on_grid:
        learn_node(nodes, tables, policies, 0, first, step)
