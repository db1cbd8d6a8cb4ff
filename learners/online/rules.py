"""The learning rules of Gallego, Naveiro, Rios Insua and Gomez-Ullate, "Reinforcement Learning under Threats" (2019).

Everything here is compiled, so importing this loads numba. `nodes.py` describes the arrays. The TMDP rule is in
`update_q`, and the three functions at the end are the ones that Python calls.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...envs.jit import borrowed, compiled, compiled_brief, inlined_subroutine, subroutine
from ...envs.threats.agents import Transition, opponents_round
from ...envs.threats.script import chance, present_phase, sample, sure_action, watch
from .loop import duel_loop, with_other_action
from .nodes import (
    BELIEF,
    COUNTS,
    EXTERNAL,
    LEHMER_MODULUS,
    LEHMER_MULTIPLIER,
    Q_LEARNER,
    SCRIPT,
    TMDP,
    WOLF,
    WOLF_AVERAGE,
    WOLF_POLICY,
    WOLF_Q,
    WOLF_VISITS,
    Node,
    Nodes,
    Table,
    Tree,
    seen_by,
    swapped,
)
from .table_arena import TableArena, present_opponent, table_duel

SHARED_CODE_VERSION = 1
"""Numba's cache watches only this file. Raise this number after changing a function that is imported above."""
for shared in (
    chance,
    opponents_round,
    present_opponent,
    present_phase,
    sample,
    seen_by,
    sure_action,
    swapped,
    watch,
    with_other_action,
):
    inlined_subroutine(shared)

ROOT: Any = np.int64(0)
"""The root's place. For a plain 0, numba would compile a second copy of each function that takes it."""
TIE_TOLERANCE = 1e-9
LEAST_LIKELIHOOD = 1e-6
"""One impossible prediction must not rule a type out for ever."""


@inlined_subroutine
def borrowed_tree(arrays: Any) -> Tree:
    """Return the tree with these three arrays. Borrowing them again in a subroutine makes its slices free too."""
    return Tree(borrowed(arrays[0]), borrowed(arrays[1]), borrowed(arrays[2]))


@inlined_subroutine
def greatest(values: Table) -> float:
    best = values[0]
    for action in range(1, len(values)):
        best = max(best, values[action])
    return float(best)


@inlined_subroutine
def count_greedy(values: Table, best: float) -> int:
    """Return how many values tie with the best."""
    count = 0
    for value in values:
        count += value >= best - TIE_TOLERANCE
    return count


@inlined_subroutine
def make_epsilon_greedy(values: Table, epsilon: float, ties_go_to_first: bool) -> None:
    """Replace action values by their epsilon-greedy policy."""
    best = greatest(values)
    winners_left = 1 if ties_go_to_first else count_greedy(values, best)
    share = (1 - epsilon) / winners_left
    for action in range(len(values)):
        wins = winners_left > 0 and values[action] >= best - TIE_TOLERANCE
        winners_left -= wins
        values[action] = epsilon / len(values) + share * wins


@inlined_subroutine
def action_value(node: Node, q: Table, model_policy: Table, action: int) -> float:
    """Return Q(s, a), or for a TMDP learner psi(s, a) = sum_b p(b|s) Q(s, a, b)."""
    if node.kind != TMDP:
        return float(q[action])
    value = 0.0
    for other in range(node.other_actions):
        value += model_policy[other] * q[action * node.other_actions + other]
    return value


@inlined_subroutine
def update_q(node: Node, q: Table, next_value: float, step: Transition) -> None:
    """Apply Q(s, a[, b]) <- (1 - alpha) Q(s, a[, b]) + alpha (r + gamma max_a' psi(s', a')), given that maximum."""
    target = step.reward if step.terminated else step.reward + node.gamma * next_value
    entry = step.action * node.other_actions + step.other_action if node.kind == TMDP else step.action
    q[entry] = (1 - node.alpha) * q[entry] + node.alpha * target


@inlined_subroutine
def climb(node: Node, table: Table) -> None:
    """Take one step of WoLF policy hill-climbing (Bowling and Veloso, 2002, Table 2)."""
    n = node.actions
    q = table[WOLF_Q * n : (WOLF_Q + 1) * n]
    policy = table[WOLF_POLICY * n : (WOLF_POLICY + 1) * n]
    average = table[WOLF_AVERAGE * n : (WOLF_AVERAGE + 1) * n]
    table[WOLF_VISITS * n] += 1
    advantage = 0.0
    for action in range(n):
        average[action] += (policy[action] - average[action]) / table[WOLF_VISITS * n]
        advantage += (policy[action] - average[action]) * q[action]
    rate = node.win_rate if advantage > 0 else node.lose_rate
    # The node breaks ties by a generator of its own, so that learning never draws from the stream that acts.
    node.tie_breaker = node.tie_breaker * LEHMER_MULTIPLIER % LEHMER_MODULUS
    best = greatest(q)
    ties_to_skip = node.tie_breaker * count_greedy(q, best) // LEHMER_MODULUS
    greedy = -1
    while ties_to_skip >= 0 and greedy < n - 1:
        greedy += 1
        ties_to_skip -= q[greedy] >= best - TIE_TOLERANCE
    for action in range(n):
        if action != greedy:
            moved = min(policy[action], rate / (n - 1))
            policy[action] -= moved
            policy[greedy] += moved


@subroutine
def weigh_types(nodes: Nodes, policies: Table, belief: int, seen_action: int) -> None:
    """Score each type by how well it predicted the action, and share one Dirichlet count by the scores' softmax."""
    forgetting = nodes[belief].forgetting
    top = -math.inf
    for place in range(belief + 1, len(nodes)):
        node = nodes[place]
        if node.parent == belief:
            likelihood = max(policies[place, seen_action], LEAST_LIKELIHOOD)
            node.log_likelihood = forgetting * node.log_likelihood + math.log(likelihood)
            top = max(top, node.log_likelihood)
    total = 0.0
    for node in nodes[belief + 1 :]:
        if node.parent == belief:
            total += math.exp(node.log_likelihood - top)
    for node in nodes[belief + 1 :]:
        if node.parent == belief:
            node.type_count = forgetting * node.type_count + math.exp(node.log_likelihood - top) / total


@subroutine
def predict_node(tree: Tree, place: int, model: int, state: int) -> None:
    """Set a node's policy in `state`, given its children's. Kinds that ignore the state keep their table in state 0."""
    nodes, tables, policies = borrowed_tree(tree)
    node = nodes[place]
    n = node.actions
    policy = policies[place, :n]
    if node.kind in (Q_LEARNER, TMDP):
        for action in range(n):
            policy[action] = action_value(node, tables[place, state], policies[model], action)
        make_epsilon_greedy(policy, node.epsilon, node.ties_go_to_first)
        return
    total = 0.0
    for action in range(n):
        weight = 0.0
        if node.kind == COUNTS:
            weight = tables[place, state, action]
        elif node.kind == WOLF:
            weight = (1 - node.epsilon) * tables[place, state, WOLF_POLICY * n + action] + node.epsilon / n
        elif node.kind == SCRIPT:
            weight = chance(tables[place, 0], action)
        elif node.kind == EXTERNAL:
            weight = tables[place, 0, action]
        else:
            for child in range(place + 1, len(nodes)):
                if nodes[child].parent == place:
                    weight += (1 + nodes[child].type_count) * policies[child, action]
        policy[action] = weight
        total += weight
    for action in range(n):
        policy[action] /= total


@subroutine
def update_node(tree: Tree, place: int, model: int, root_step: Transition) -> None:
    """Update a node, given its model's policy in the next state."""
    nodes, tables, policies = borrowed_tree(tree)
    node = nodes[place]
    n = node.actions
    step = seen_by(node, root_step)
    if node.kind in (Q_LEARNER, TMDP, WOLF):
        next_value = -math.inf
        for action in range(n):
            next_value = max(next_value, action_value(node, tables[place, step.next_state], policies[model], action))
        update_q(node, tables[place, step.state], next_value, step)
        if node.kind == WOLF:
            climb(node, tables[place, step.state])
    elif node.kind == COUNTS:
        for action in range(n):
            tables[place, step.state, action] *= node.forgetting
        tables[place, step.state, step.action] += 1
    elif node.kind == SCRIPT:
        watch(tables[place, 0], step.other_action)
    elif node.kind == EXTERNAL:
        for action in range(n):
            tables[place, 0, action] = tables[place, 0, n + action]


@inlined_subroutine
def count_round(node: Node) -> None:
    node.rounds += 1
    if node.decay < 1 and node.rounds % node.decay_every == 0:
        node.epsilon *= node.decay


@inlined_subroutine
def update_model(tree: Tree, model: int, step: Transition) -> None:
    """Update the model at that place, given its policies in the step's state, and set those in the next state."""
    nodes, _, policies = tree
    stop = model + nodes[ROOT].nodes_per_model
    for place in range(model, stop):
        if nodes[place].kind == BELIEF:
            weigh_types(nodes, policies, place, seen_by(nodes[place], step).action)
    for place in range(stop - 1, model - 1, -1):
        update_node(tree, place, place + 1, step)
        count_round(nodes[place])
        predict_node(tree, place, place + 1, step.next_state)


@inlined_subroutine
def consult_model(tree: Tree, model: int, state: int) -> None:
    """Set every policy, in `state`, of the root's model that starts at the place `model`."""
    root = tree.nodes[ROOT]
    for place in range(model + root.nodes_per_model - 1, model - 1, -1):
        predict_node(tree, place, place + 1, 0 if root.round_is_episode else state)


@inlined_subroutine
def choose(tree: Tree, state: int, opponent: int, uniform: float) -> int:
    """Set the policies in `state`, against the opponent of that number, and return a uniform draw's action."""
    root = tree.nodes[ROOT]
    model = 1 + opponent * root.nodes_per_model
    consult_model(tree, model, state)
    predict_node(tree, ROOT, model, state)
    return sample(tree.policies[ROOT, : root.actions], uniform)


@inlined_subroutine
def learn(tree: Tree, step: Transition, opponent: int, move: int) -> None:
    """Update the model of the opponent of that number, and then the root.

    If a round is an episode, the model learns last, and only from a termination, which stands for the root's `move`.
    """
    root = tree.nodes[ROOT]
    model = 1 + opponent * root.nodes_per_model
    if root.round_is_episode or root.has_belief:
        consult_model(tree, model, step.state)
    if root.round_is_episode:
        update_node(tree, ROOT, model, step)
        if step.terminated:
            update_model(tree, model, swapped(opponents_round(move, step.other_action, step.other_reward), 0, 0))
        if step.terminated or step.truncated:
            count_round(root)
    else:
        update_model(tree, model, step)
        update_node(tree, ROOT, model, step)
        count_round(root)


play_table_arena = inlined_subroutine(duel_loop(*map(inlined_subroutine, table_duel(choose, learn))))


# Python passes plain values and tuples, whose types numba finds much faster than those of named tuples.
@compiled_brief
def act(nodes: Nodes, tables: Table, policies: Table, state: int, opponent: int, uniform: float) -> int:
    """Call `choose` with the fields of a `Tree`."""
    return choose(borrowed_tree((nodes, tables, policies)), state, opponent, uniform)


@compiled_brief
def update(
    nodes: Nodes,
    tables: Table,
    policies: Table,
    opponent: int,
    move: int,
    state: int,
    action: int,
    other_action: int,
    reward: float,
    other_reward: float,
    next_state: int,
    terminated: bool,
    truncated: bool,
) -> None:
    """Call `learn` with the fields of a `Tree` and of a `Transition`."""
    step = Transition(state, action, other_action, reward, other_reward, next_state, terminated, truncated)
    learn(borrowed_tree((nodes, tables, policies)), step, opponent, move)


@compiled
def play(fields: Any, tree: Any, rng: np.random.Generator, actions: NDArray[np.int32], rewards: Table) -> None:
    """Play a span of rounds, given the fields of a `TableArena` and of the learner's `Tree`."""
    given = TableArena(*fields)
    arena = TableArena(
        borrowed(given.outcomes),
        given.max_cycles,
        borrowed(given.opponent_at),
        borrowed(given.move_at),
        borrowed(given.opponent_nodes),
        borrowed(given.opponent_tables),
        borrowed(given.opponent_policies),
        borrowed(given.start_states),
        borrowed(given.uniforms),
        borrowed(given.position),
    )
    play_table_arena(arena, (borrowed_tree(tree), rng, arena), arena.move_at, actions, rewards)
