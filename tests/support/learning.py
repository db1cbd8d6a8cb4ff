"""Slow, literal oracles for the learners and defences, and small datasets to run them on."""

import itertools

import numpy as np

from poisonzoo.envs import Dataset
from poisonzoo.learners import estimate


def worst_regret(payoffs, strategies, seen=None):
    """The most a player gains by deviating, as a share of its range. Actions that risk an unseen cell do not count."""
    seen = np.ones(payoffs.shape[:-1], bool) if seen is None else seen
    worst = 0.0
    for player, own in enumerate(strategies):
        assert own.min() >= 0
        assert abs(own.sum() - 1) < 1e-12
        known = payoffs[..., player][seen]
        values, risks = (payoffs[..., player] - known.min()) / (np.ptp(known) or 1), 1.0 * ~seen
        for other in reversed(range(len(strategies))):
            if other != player:
                values, risks = (np.tensordot(table, strategies[other], (other, 0)) for table in (values, risks))
        assert not own[risks > 0].any()
        worst = max(worst, values[risks == 0].max() - values @ own)
    return worst


def one_stage(payoffs, seen=None):
    """One record of each seen cell of a matrix game."""
    payoffs = np.asarray(payoffs, float)
    cells = np.argwhere(np.ones(payoffs.shape[:-1]) if seen is None else seen)
    rewards = payoffs[tuple(cells.T)]
    return Dataset(np.zeros((len(cells), 1), int), cells[:, None], rewards[:, None], n_actions=payoffs.shape[:-1])


def ragged_log(seed, n_actions=(2, 3), n_states=3, horizon=3, episodes=40, tie=None):
    """Uniform play with rewards in [-1, 1], whose episodes terminate or are cut off at random."""
    rng = np.random.default_rng(seed)
    lengths = np.minimum(rng.geometric(0.25, episodes), horizon)
    steps = lengths.sum()
    rewards = rng.uniform(-1, 1, (steps, len(n_actions)))
    if tie:
        rewards = rewards[:, :1] * ([1, -1] if tie == "zero-sum" else np.ones(len(n_actions)))
    return Dataset.from_episodes(
        lengths,
        rng.integers(n_states, size=steps),
        rng.integers(n_actions, size=(steps, len(n_actions))),
        rewards,
        terminated=rng.random(episodes) < 0.6,
        n_states=n_states,
        n_actions=n_actions,
        tie=tie,
    )


def policy_q(data, actions, discount=1.0):
    """The Q values, (H, S, *A, n), of playing `actions`, (H, S, n), in the estimated model."""
    model = estimate(data)
    q, values = np.zeros(model.rewards.shape), np.zeros((data.n_states, data.n_agents))
    rounds = reversed(range(data.horizon)) if model.has_periods else [0] * int(np.log(1e-17) / np.log(discount))
    for period in rounds:
        q[period] = model.rewards[period] + discount * model.expected(period, values)
        values = q[period][(np.arange(data.n_states), *actions[period].T)]
    return q


def unilateral_leads(data, actions, discount=1.0):
    """Each lead of `actions` over a seen unilateral deviation, and the agent that it belongs to."""
    q, seen, found = policy_q(data, actions, discount), estimate(data).seen, []
    for place, agent in itertools.product(np.ndindex(actions.shape[:2]), range(data.n_agents)):
        for action in range(data.n_actions[agent]):
            rival = np.where(np.arange(data.n_agents) == agent, action, actions[place])
            if action != actions[place][agent] and seen[(*place, *rival)]:
                found.append((q[(*place, *actions[place], agent)] - q[(*place, *rival, agent)], agent))
    return np.array([lead for lead, _ in found]), [agent for _, agent in found]
