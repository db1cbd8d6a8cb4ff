"""Any number of players: follow a path of interior profiles that ends in an equilibrium.

With u_a(x) the value of action a, v_i a number for its owner and w a random profile, the path is

    (1 - mu) u_a(x) - v_i + mu w_a / x_a = 0   for each action,      sum_a x_a = 1   for each player.

It starts at x = w with mu = 1, and on it no regret exceeds mu / (1 - mu). By Sard's theorem it is a smooth curve for
almost every w, even in a degenerate game. A point is (log x, v, log mu), in which the end of the curve is straight.

Each step goes along the tangent, and Newton's method brings it back to the path (Allgower and Georg, 1990). The
constants below affect only speed and how often a path is lost, because the caller checks every answer.
"""

import numpy as np

from ...envs.values.arrays import Floats
from .profiles import TOLERANCE, normalised, owners, regret, values_and_slopes

END = np.log(TOLERANCE / 20)
"""The log of the mu at which a path ends. It leaves room to trim tiny chances within the tolerance."""
MAX_STEPS = 1500
CORRECTIONS = 3
FIRST_LENGTH = 0.5
LENGTH_RANGE = (1e-7, 6)
"""A path whose steps get shorter than the first is lost."""
AIMED_ERROR = 0.1
GROWTH_RANGE = (0.7, 2)
"""The length of a step adapts, within these factors, so that the first correction is about `AIMED_ERROR`."""
MAX_FIRST_ERROR = 0.5
MAX_LAST_ERROR = 1e-4
LEAST_COSINE = 0.8
SHRINKAGE = 0.4
"""A step with larger corrections or a sharper turn than those is tried again, this much shorter."""
TRIMS = (1e-9, 1e-8, 1e-6, 1e-4)
"""The chances below which actions may be dropped at the end."""


def trace(games: Floats, seed: int) -> Floats:
    """Return the profiles at the end of each game's path, or wherever it was lost."""
    n_games, n_players, *sizes = games.shape
    prior = normalised(np.random.default_rng(seed).uniform(0.5, 1.5, sum(sizes)), sizes)
    points = np.tile(np.concatenate([np.log(prior), np.ones(n_players), [0]]), (n_games, 1))
    lowering_mu = np.zeros_like(points)
    lowering_mu[:, -1] = -1
    _, tangents, orientations = _newton(games, prior, points, lowering_mu)
    lengths = np.full(n_games, FIRST_LENGTH)
    live = np.arange(n_games)
    for _ in range(MAX_STEPS):
        live_games = games[live]
        heading = tangents[live]
        point = points[live] + lengths[live, None] * heading
        errors = []
        for _ in range(CORRECTIONS):
            correction, tangent, orientation = _newton(live_games, prior, point, heading)
            errors.append(np.abs(correction).max(1))
            point += correction.clip(-1, 1)
        converged = (errors[0] < MAX_FIRST_ERROR) & (errors[-1] < MAX_LAST_ERROR)
        # A sharp turn or a change of orientation means that the step jumped to another piece of curve.
        same_curve = (orientation == orientations[live]) & ((tangent * heading).sum(1) > LEAST_COSINE)
        accepted = converged & same_curve
        points[live[accepted]] = point[accepted]
        tangents[live[accepted]] = tangent[accepted]
        growth = np.sqrt(AIMED_ERROR / (errors[0] + 1e-9)).clip(*GROWTH_RANGE)
        lengths[live] = np.minimum(lengths[live] * np.where(accepted, growth, SHRINKAGE), LENGTH_RANGE[1])
        live = live[(points[live, -1] > END) & (lengths[live] > LENGTH_RANGE[0])]
        if not live.size:
            break
    return _trimmed(games, np.exp(points[:, : len(prior)]))


def _newton(games: Floats, prior: Floats, points: Floats, heading: Floats) -> tuple[Floats, Floats, Floats]:
    """Return Newton's step towards the path at right angles to `heading`, the unit tangent, and its orientation."""
    n_games, size = points.shape
    n_actions = len(prior)
    actions = np.arange(n_actions)
    owner_slots = n_actions + owners(games.shape[2:])
    x = np.exp(points[:, :n_actions])
    mu = np.exp(points[:, -1:])
    values, slopes = values_and_slopes(games, x)
    barrier = mu * prior / x
    # The rows are each action's equation, each player's sum, and the heading.
    jacobian = np.zeros((n_games, size, size))
    jacobian[:, :n_actions, :n_actions] = (1 - mu[..., None]) * slopes
    jacobian[:, actions, actions] = -barrier
    jacobian[:, actions, owner_slots] = -1
    jacobian[:, :n_actions, -1] = barrier - mu * values
    jacobian[:, owner_slots, actions] = x
    jacobian[:, -1] = heading
    # The first right-hand side gives the step, and the second the tangent.
    right_sides = np.zeros((n_games, size, 2))
    right_sides[:, :n_actions, 0] = points[:, owner_slots] - (1 - mu) * values - barrier
    right_sides[:, n_actions:-1, 0] = 1 - jacobian[:, n_actions:-1].sum(2)
    right_sides[:, -1, 1] = 1
    orientation = np.linalg.slogdet(jacobian).sign
    jacobian[orientation == 0] = np.eye(size)
    step, tangent = np.moveaxis(np.linalg.solve(jacobian, right_sides), -1, 0)
    return step, tangent / np.linalg.norm(tangent, axis=1, keepdims=True), orientation


def _trimmed(games: Floats, interior: Floats) -> Floats:
    """Remove as much as an equilibrium allows of the tiny chances that the path leaves on unplayed actions."""
    profiles = normalised(interior, games.shape[2:])
    for least in TRIMS:
        trimmed = normalised(np.where(interior > least, interior, 0), games.shape[2:])
        still_equilibrium = regret(games, trimmed) <= TOLERANCE
        profiles[still_equilibrium] = trimmed[still_equilibrium]
    return profiles
