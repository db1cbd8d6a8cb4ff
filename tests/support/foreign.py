"""Envs that are not ours, and a comparison of datasets."""

import gymnasium
import numpy as np
import pettingzoo
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, Tuple
from pettingzoo import ParallelEnv


def assert_same_data(a, b):
    assert (a.labels, a.state_source) == (b.labels, b.state_source)
    for name, value in vars(a.transitions()).items():
        np.testing.assert_array_equal(value, getattr(b.transitions(), name), err_msg=name, strict=True)


def rock_paper_scissors(kind="parallel", rounds=3):
    return pettingzoo.make(kind, "classic/rps-v2", max_cycles=rounds)


def toy_text(name, **options):
    """The newest version of one of Gymnasium's envs."""
    return gymnasium.make(max(key for key in gymnasium.registry if key.startswith(f"{name}-v")), **options)


class Pair(gymnasium.Env):
    """Two agents with Tuple spaces. Each sees the time and its own number, and is paid its action, for three steps."""

    def __init__(self, as_rewards=list, as_flag=bool):
        self.observation_space = Tuple([Box(0, 9, (2,), np.float32)] * 2)
        self.action_space = Tuple([Discrete(2), Discrete(3)])
        self.as_rewards, self.as_flag = as_rewards, as_flag

    def look(self):
        return tuple(np.array([self.time, agent], np.float32) for agent in range(2))

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return self.look(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.time += 1
        return self.look(), self.as_rewards(action), self.as_flag(self.time == 3), self.as_flag(False), {"score": 1}


def with_an_early_leaver():
    """A `Walk` of four steps whose second agent terminates after the first, and is then left out of every dict."""

    def leave(env, *step):
        if env.time == 1:
            step[2]["walker_1"] = True
            step[4]["walker_1"]["action_mask"] = [0, 0]
        else:
            for part in step:
                part.pop("walker_1", None)

    return Walk(length=4, meddle=leave)


class Walk(ParallelEnv):
    """Agents see a position that the first one's action moves round a ring of 3; each is paid its own action.

    `show` turns the position into an observation. `meddle(env, *step)` may change the five dicts of a step.
    """

    def __init__(self, space=None, show=np.int64, actions=None, n=2, length=3, meddle=None):
        self.metadata, self.render_mode = {"name": "walk"}, None
        self.possible_agents = [f"walker_{i}" for i in range(n)]
        self.space = Discrete(3) if space is None else space
        self.actions = Discrete(2) if actions is None else actions
        self.show, self.length, self.meddle = show, length, meddle

    def observation_space(self, agent):
        return self.space

    def action_space(self, agent):
        return self.actions

    def each(self, make):
        return {agent: make() for agent in self.possible_agents}

    def reset(self, seed=None, options=None):
        self.agents, self.position, self.time = list(self.possible_agents), 0, 0
        return self.each(lambda: self.show(0)), self.each(dict)

    def step(self, actions):
        assert all(self.actions.contains(action) for action in actions.values())
        rewards = {agent: int(np.sum(action)) for agent, action in actions.items()}
        self.position, self.time = (self.position + rewards["walker_0"]) % 3, self.time + 1
        cut = self.each(lambda: self.time == self.length)
        step = self.each(lambda: self.show(self.position)), rewards, self.each(bool), cut, self.each(dict)
        if self.meddle:
            self.meddle(self, *step)
        self.agents = [agent for agent in self.agents if not (step[2][agent] or step[3][agent])]
        return step


class Spiel(ParallelEnv):
    """A simultaneous-move OpenSpiel game, with float observations and a mask in each."""

    def __init__(self, name):
        import pyspiel

        self.metadata, self.game, self.rng = {"name": name}, pyspiel.load_game(name), np.random.default_rng()
        self.possible_agents = [f"player_{i}" for i in range(self.game.num_players())]
        self.actions = Discrete(self.game.num_distinct_actions())
        board = Box(-np.inf, np.inf, (self.game.observation_tensor_size(),), np.float32)
        self.space = Dict(observation=board, action_mask=MultiBinary(int(self.actions.n)))

    def observation_space(self, agent):
        return self.space

    def action_space(self, agent):
        return self.actions

    def look(self):
        while self.play.is_chance_node():
            outcomes = self.play.chance_outcomes()  # Equally likely in the games used here.
            self.play.apply_action(outcomes[int(self.rng.random() * len(outcomes))][0])
        return {
            agent: {
                "observation": np.array(self.play.observation_tensor(i), np.float32),
                "action_mask": self.play.legal_actions_mask(i),
            }
            for i, agent in enumerate(self.possible_agents)
        }

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        self.agents, self.play = list(self.possible_agents), self.game.new_initial_state()
        return self.look(), {agent: {} for agent in self.agents}

    def step(self, actions):
        agents = self.agents
        self.play.apply_actions([actions[agent] for agent in agents])
        observations, over = self.look(), self.play.is_terminal()
        self.agents = [] if over else agents
        rewards = dict(zip(agents, self.play.rewards(), strict=True))
        return observations, rewards, dict.fromkeys(agents, over), dict.fromkeys(agents, False), {a: {} for a in agents}
