"""The one loop of a duel. Python runs it on any env and agent, and `rules.py` compiles it for our own."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...envs.threats.agents import Transition
from .nodes import Table


def with_other_action(step: Transition, other_action: Any) -> Transition:
    """Return a step that did not end its episode, with the opponent's action filled in."""
    return Transition(
        step.state, step.action, other_action, step.reward, step.other_reward, step.next_state, False, False
    )


def duel_loop(
    begin_round: Callable[[Any, int], int],
    take_step: Callable[[Any, int, int], Transition],
    act: Callable[[Any, int], int],
    update: Callable[[Any, Transition], None],
) -> Callable[..., None]:
    """Return the loop for one kind of arena and of learner. An arena is an env together with the opponent.

    Args:
        begin_round: From an arena and a round's number to the learner's state. It starts an episode if one is due.
        take_step: From an arena, the learner's state and its action to the step. It lets the opponent act and learn.
        act: From a learner and its state to its action.
        update: Lets a learner learn from a step.
    """

    def play(arena: Any, learner: Any, move_at: Any, actions: NDArray[np.int32], rewards: Table) -> None:
        """Fill `actions` and `rewards`, both (rounds, 2). `move_at` is that of `EpisodeRounds`, or else empty."""
        round_is_episode = len(move_at) > 0
        # Where a round is an episode, the opponent's action is revealed at its end, so learning waits until then.
        waiting_steps = []
        for number in range(len(rewards)):
            state = begin_round(arena, number)
            while True:
                step = take_step(arena, state, act(learner, state))
                if step.terminated or step.truncated or not round_is_episode:
                    break
                waiting_steps.append(step)
                state = step.next_state
            reward = 0.0
            if waiting_steps:
                for early in waiting_steps:
                    update(learner, with_other_action(early, step.other_action))
                    reward += early.reward
                waiting_steps.clear()
            update(learner, step)
            actions[number, 0] = move_at[step.next_state] if round_is_episode else step.action
            actions[number, 1] = -1 if step.other_action is None else step.other_action
            rewards[number, 0] = reward + step.reward
            rewards[number, 1] = np.nan if step.other_reward is None else step.other_reward

    return play
