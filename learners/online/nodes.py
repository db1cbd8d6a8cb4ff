"""How an agent is laid out in arrays, for the compiled rules.

An agent that models its opponent is a tree: level 2 holds a level 1 in the other seat, which holds counts. The tree is
stored flat, parents first, so a node's model comes right after it, and a backward sweep meets children first. A root
that meets several separate opponents has a whole model of each, one after another.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...envs.threats.agents import Transition

Table: TypeAlias = NDArray[np.float64]
Node: TypeAlias = Any
"""A record of type `NODE`."""
Nodes: TypeAlias = NDArray[Any]

Q_LEARNER, TMDP, WOLF, COUNTS, BELIEF, SCRIPT, EXTERNAL = range(7)
"""The kinds of node. An external one is a user's agent: Python runs it, and puts its predictions in its table."""

WOLF_Q, WOLF_POLICY, WOLF_AVERAGE, WOLF_VISITS = range(4)
"""The rows of WoLF's table."""
LEHMER_MODULUS = 2**31 - 1
LEHMER_MULTIPLIER = 48271
"""The generator of Park, Miller and Stockmeyer (1993), by which WoLF breaks ties."""

NODE = np.dtype(
    [
        ("kind", np.int64),
        ("parent", np.int64),
        ("actions", np.int64),
        ("other_actions", np.int64),
        # How the node sees a step of the root.
        ("sits_opposite", np.bool_),
        ("is_paid_others_reward", np.bool_),
        ("is_told_others_reward", np.bool_),
        # Nodes with a Q table.
        ("alpha", np.float64),
        ("epsilon", np.float64),
        ("gamma", np.float64),
        ("ties_go_to_first", np.bool_),
        ("decay", np.float64),
        ("decay_every", np.int64),
        ("rounds", np.int64),
        # WoLF.
        ("win_rate", np.float64),
        ("lose_rate", np.float64),
        ("tie_breaker", np.int64),
        # Counts, a belief, and the types of a belief.
        ("forgetting", np.float64),
        ("log_likelihood", np.float64),
        ("type_count", np.float64),
        # The root.
        ("nodes_per_model", np.int64),
        ("has_belief", np.bool_),
        ("round_is_episode", np.bool_),
    ],
    align=True,
)


class Tree(NamedTuple):
    """An agent and its models, as the compiled rules take them."""

    nodes: Nodes
    """(N,)"""
    tables: Table
    """(N, S, width): what each node has learned in each state, flattened."""
    policies: Table
    """(N + 1, A): scratch for each node's chance of each action, in the state last asked about."""


class NodeSpec(NamedTuple):
    """What an agent or a model says of its node."""

    kind: int
    fields: dict[str, Any]
    first_table: Table
    """The table with which each state starts."""
    children: Sequence[Any] = ()


def seen_by(node: Node, step: Transition) -> Transition:
    """Return a step of the tree's root as this node sees it."""
    return Transition(
        step.state,
        step.other_action if node.sits_opposite else step.action,
        step.action if node.sits_opposite else step.other_action,
        step.other_reward if node.is_paid_others_reward else step.reward,
        step.other_reward if node.is_told_others_reward else step.reward,
        step.next_state,
        step.terminated,
        step.truncated,
    )


def swapped(step: Transition, state: int, next_state: int) -> Transition:
    """Return a step as the other player saw it, given that player's states."""
    return Transition(
        state,
        step.other_action,
        step.action,
        step.other_reward,
        step.reward,
        next_state,
        step.terminated,
        step.truncated,
    )
