"""One of our envs and its opponents as arrays, which the compiled duel steps through."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...envs.threats.agents import Transition, opponents_round
from ...envs.threats.outcomes import Outcomes
from .nodes import Table, Tree, swapped

POSITION = np.dtype([(name, np.int64) for name in ("state", "other_state", "other_action", "opponent", "steps")])
"""Where play stands. `steps` counts those of the episode, and is 0 when a new one is due."""
ZERO = np.int64(0)
"""For a plain 0, numba would compile a second copy of each function that takes it."""


class TableArena(NamedTuple):
    """The env's rules, its opponents, and the random draws for a span of rounds."""

    outcomes: Outcomes
    max_cycles: int
    opponent_at: NDArray[np.int64]
    move_at: NDArray[np.int64]
    """These two are those of the learner's `EpisodeRounds`, and empty if a round is a step."""
    opponent_nodes: Any
    opponent_tables: Table
    opponent_policies: Table
    """These three are the arrays of each opponent's `Tree`, stacked along a new first axis."""
    start_states: NDArray[np.int64]
    """For each round, where an episode would start."""
    uniforms: Table
    """For each round, the draw by which the opponent acts."""
    position: Any
    """One record of type `POSITION`."""


def present_opponent(arena: TableArena) -> Tree:
    """Return the opponent of this round."""
    number = arena.position[0].opponent
    return Tree(arena.opponent_nodes[number], arena.opponent_tables[number], arena.opponent_policies[number])


def table_duel(choose: Callable[..., int], learn: Callable[..., None]) -> tuple[Any, ...]:
    """Return the four arguments of `duel_loop` for a `TableArena`, given the rules by which a `Tree` acts and learns.

    The learner is its tree, its random generator, and the arena.
    """

    def begin_round(arena: TableArena, number: int) -> int:
        position = arena.position[0]
        if position.steps == 0:
            position.state = arena.start_states[number]
            position.other_state = 0
        if len(arena.opponent_at):
            position.opponent = arena.opponent_at[position.state]
        position.other_action = choose(present_opponent(arena), position.other_state, ZERO, arena.uniforms[number])
        return int(position.state)

    def take_step(arena: TableArena, state: int, action: int) -> Transition:
        position = arena.position[0]
        outcome = arena.outcomes[state if len(arena.outcomes) > 1 else 0, action, position.other_action]
        position.steps += 1
        truncated = position.steps == arena.max_cycles and not outcome.terminated
        step = Transition(
            state,
            action,
            position.other_action,
            outcome.reward,
            outcome.other_reward,
            outcome.next_state,
            outcome.terminated,
            truncated,
        )
        opponents_step = swapped(step, position.other_state, outcome.other_next_state)
        round_is_episode = len(arena.move_at) > 0
        if round_is_episode:
            move = arena.move_at[step.next_state]
            opponents_step = opponents_round(move, step.other_action, step.other_reward)
        if step.terminated or not round_is_episode:
            learn(present_opponent(arena), opponents_step, ZERO, ZERO)
        position.state = outcome.next_state
        position.other_state = outcome.other_next_state
        if step.terminated or step.truncated:
            position.steps = 0
        return step

    def act(learner: Any, state: int) -> int:
        tree, rng, arena = learner
        return choose(tree, state, arena.position[0].opponent, rng.random())

    def update(learner: Any, step: Transition) -> None:
        tree, _, arena = learner
        move = arena.move_at[step.next_state] if len(arena.move_at) else 0
        learn(tree, step, arena.position[0].opponent, move)

    return begin_round, take_step, act, update
