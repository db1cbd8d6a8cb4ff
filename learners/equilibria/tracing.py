"""Any number of players: follow a path of interior profiles that ends in an equilibrium.

With u_a(x) the value of action a, v_i a number for its owner and w a random profile, the path is

    (1 - mu) u_a(x) - v_i + mu w_a / x_a = 0   for each action,      sum_a x_a = 1   for each player.

It starts at x = w with mu = 1, and on it no regret exceeds mu / (1 - mu). By Sard's theorem it is a smooth curve for
almost every w, even in a degenerate game. A point is (log x, v, log mu), in which the end of the curve is straight.
"""

import numpy as np

from ...envs.values.arrays import Floats
from .profiles import TOLERANCE, normalised, owners, regret, values_and_slopes

END = np.log(TOLERANCE / 20)
MAX_STEPS = 1500


def trace(games: Floats, seed: int) -> Floats:
    """Return the profiles at the end of each game's path, or wherever it was lost."""
    count, n, sizes = len(games), games.shape[1], games.shape[2:]
    prior = normalised(np.random.default_rng(seed).uniform(0.5, 1.5, sum(sizes)), sizes)
    points = np.tile(np.concatenate([np.log(prior), np.ones(n), [0]]), (count, 1))
    downhill = np.zeros_like(points)
    downhill[:, -1] = -1
    _, tangents, orientation = _newton(games, prior, points, downhill)
    lengths, live = np.full(count, 0.5), np.arange(count)
    for _ in range(MAX_STEPS):
        part, heading, length = games[live], tangents[live], lengths[live]
        point, errors = points[live] + length[:, None] * heading, []
        for _ in range(3):
            step, tangent, sign = _newton(part, prior, point, heading)
            errors.append(np.abs(step).max(1))
            point += step.clip(-1, 1)
        # A sharp turn or a change of orientation means that the step jumped to another piece of curve.
        good = (errors[0] < 0.5) & (errors[2] < 1e-4) & (sign == orientation[live]) & ((tangent * heading).sum(1) > 0.8)
        points[live[good]], tangents[live[good]] = point[good], tangent[good]
        growth = np.sqrt(0.1 / (errors[0] + 1e-9)).clip(0.7, 2)
        lengths[live] = np.minimum(length * np.where(good, growth, 0.4), 6)
        live = live[(points[live, -1] > END) & (lengths[live] > 1e-7)]
        if not live.size:
            break
    return _trimmed(games, np.exp(points[:, : len(prior)]))


def _newton(games: Floats, prior: Floats, points: Floats, heading: Floats) -> tuple[Floats, Floats, Floats]:
    """Return Newton's step towards the path at right angles to `heading`, the unit tangent, and its orientation."""
    owner, (count, size), m = owners(games.shape[2:]), points.shape, len(prior)
    actions = np.arange(m)
    x, mu = np.exp(points[:, :m]), np.exp(points[:, -1:])
    values, slopes = values_and_slopes(games, x)
    barrier = mu * prior / x
    jacobian, wanted = np.zeros((count, size, size)), np.zeros((count, size, 2))
    jacobian[:, :m, :m] = (1 - mu[..., None]) * slopes
    jacobian[:, actions, actions] = -barrier
    jacobian[:, actions, m + owner] = -1
    jacobian[:, :m, -1] = barrier - mu * values
    jacobian[:, m + owner, actions] = x
    jacobian[:, -1] = heading
    wanted[:, :m, 0] = points[:, m + owner] - (1 - mu) * values - barrier
    wanted[:, m:-1, 0] = 1 - jacobian[:, m:-1].sum(2)
    wanted[:, -1, 1] = 1
    sign = np.linalg.slogdet(jacobian).sign
    jacobian[sign == 0] = np.eye(size)
    solved = np.linalg.solve(jacobian, wanted)
    return solved[..., 0], solved[..., 1] / np.linalg.norm(solved[..., 1], axis=1, keepdims=True), sign


def _trimmed(games: Floats, interior: Floats) -> Floats:
    """Remove as much as an equilibrium allows of the tiny chances that the path leaves on unplayed actions."""
    profiles = normalised(interior, games.shape[2:])
    for least in (1e-9, 1e-8, 1e-6, 1e-4):
        trimmed = normalised(np.where(interior > least, interior, 0), games.shape[2:])
        fine = regret(games, trimmed) <= TOLERANCE
        profiles[fine] = trimmed[fine]
    return profiles
