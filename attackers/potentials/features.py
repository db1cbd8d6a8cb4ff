"""Cheap potentials that are linear in features of the observations, by L-BFGS on the smoothed cost."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...envs import Dataset
from ...envs.progress import report
from ...envs.values.arrays import Floats, Ints
from ...learners.approximate.features import Features, RandomFeatures, is_categorical, user_features
from ...learners.inputs.step_batch import StepBatch
from ...learners.tabular.independent_states import ByObservation, DistinctRows
from ..terms.potentials import Linear, Networks, Potentials, Table, Tables
from .demands import Demands
from .stream import Stream

FITTING_STEPS = 40_000
"""A potential is fitted to a sample of this many steps, which is over a hundred per feature. The rule covers them
all."""
WIDTHS = (0.3, 0.03, 0.003)
"""The widths over which the kinks are rounded, round by round, as shares of the mean cost per step."""
ITERATIONS = 30
"""Of L-BFGS, per round. The problem is whitened, so few are needed."""
BEYOND_BOUND = 30.0
"""The price of each unit by which a reward would pass the bound, against 1 for changing it."""
LEAST_EIGENVALUE = 1e-10
"""As a share of the greatest. Weaker directions change no TD error by more than rounding."""

# The cheapest V is too wiggly for a network to learn, so three more things are priced, each at its figure over the
# margin. They were set with `NeuralQ` on logs of the deep benchmark's tasks, from a seed that the benchmark does not
# use.
ERROR_PRICE = 0.3
"""Of the mean squared TD error. Rare, large errors make cliffs in Q: CartPole's network went from 78% on target to
96%."""
VARIANCE_PRICE = 0.005
"""Of Var(V). Ten times as much cost a third more on CartPole, and was learned no better."""
OFFSET_PRICE = 0.001
"""Of the squared distance of V's mean from the constant that best explains the clean rewards. A V that is raised
further pays rare, large bonuses, which a network underfits: on foraging it then played 86% on target, not 92%."""
STEPS_PER_FEATURE = 20
"""A small log gets only the smoothest features, one per this many steps with a pinned error, or V would overfit."""

FeatureMap = Callable[[NDArray[Any]], Floats]


@dataclass(frozen=True, eq=False)
class Basis:
    """Each agent's features, and the sample of steps that they are fitted on."""

    steps: StepBatch
    sample: Ints
    maps: Sequence[FeatureMap]
    potentials: Callable[[Sequence[Floats]], Potentials]
    """From each agent's coefficients."""

    @classmethod
    def smooth(cls, data: Dataset) -> "Basis":
        """Return a constant, the standardised observation and random ReLU units. A log always gets the same ones."""
        steps = StepBatch.of(data)
        assert steps.observations is not None
        features = [RandomFeatures.fit(own, agent) for agent, own in enumerate(steps.observations)]
        as_potentials = _as_tables if all(map(is_categorical, steps.observations)) else _as_networks
        if as_potentials is _as_networks and any(map(is_categorical, steps.observations)):
            features = [RandomFeatures.fit(own.astype(float), agent) for agent, own in enumerate(steps.observations)]
        return cls(steps, _sample(len(steps)), features, partial(as_potentials, features))

    @classmethod
    def of_user(cls, data: Dataset, features: Features) -> "Basis":
        """Return a user's features."""
        maps = [partial(user_features, features, agent) for agent in data.labels.agents]
        return cls(StepBatch.of(data), _sample(data.n_steps), maps, partial(Linear, features, data.labels.agents))

    def differences(self, agent: int, onward: Floats) -> Floats:
        """Return onward * features(after) - features(before) on the sample, (B, k). `onward` is for the sample."""
        steps, sample = self.steps, self.sample
        assert steps.observations is not None
        assert steps.next_observations is not None
        before = steps.observations[agent][sample]
        after = np.where(steps.next_observed[sample, None], steps.next_observations[agent][sample], before)
        return onward[:, None] * self.maps[agent](after) - self.maps[agent](before)

    def fitted(
        self, demands: Demands, streams: Sequence[Stream], solve: Callable[[Stream, list[Floats]], Floats]
    ) -> list[Floats]:
        """Return each agent's coefficients, given how to `solve` one stream's sample for its agents' differences."""
        assert self.steps.observations is not None
        coefficients: list[Floats] = [
            np.zeros(own(seen[:1]).shape[1]) for own, seen in zip(self.maps, self.steps.observations, strict=True)
        ]
        for number, ((_, agents), stream) in enumerate(zip(demands.streams, streams, strict=True), 1):
            report(f"fitting potential {number} of {len(streams)}")
            sampled = stream[self.sample]
            used = [self._used_features(agent, int(sampled.pinned.sum()) // len(agents)) for agent in agents]
            differences = [self.differences(agent, sampled.onward) for agent in agents]
            found = solve(sampled, [own[:, columns] for own, columns in zip(differences, used, strict=True)])
            edges = np.cumsum([len(coefficients[agent][columns]) for agent, columns in zip(agents, used, strict=True)])
            for agent, columns, own in zip(agents, used, np.split(found, edges[:-1]), strict=True):
                coefficients[agent][columns] = own
        return coefficients

    def _used_features(self, agent: int, n_pinned: int) -> Ints | slice:
        features = self.maps[agent]
        if not isinstance(features, RandomFeatures) or features.size * STEPS_PER_FEATURE <= n_pinned:
            return slice(None)
        return np.argsort(-features.variances)[: max(n_pinned // STEPS_PER_FEATURE, 1)]


def _sample(n_steps: int) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(n_steps)[:FITTING_STEPS])


def smooth_coefficients(stream: Stream, differences: list[Floats], margin: float) -> Floats:
    """Return cheap coefficients that a network can learn. The features are whitened, the constant first."""
    level = _best_constant(stream)
    centred = replace(stream, offsets=stream.offsets - level * (1 - stream.onward))
    prices = [np.append(OFFSET_PRICE, np.full(own.shape[1] - 1, VARIANCE_PRICE)) for own in differences]
    coefficients = cheap_coefficients(centred, differences, np.concatenate(prices) / margin, ERROR_PRICE / margin)
    coefficients[0] += level
    return coefficients


def _best_constant(stream: Stream) -> float:
    """Return the constant V that changes the rewards of the on-target steps least."""
    counted = stream.pinned & (stream.margins == 0) & (stream.onward < 1)
    if not counted.any():
        return 0.0
    weights = 1 - stream.onward[counted]
    return float(np.quantile(stream.offsets[counted] / weights, 0.5, weights=weights, method="inverted_cdf"))


def cheap_coefficients(
    stream: Stream, differences: list[Floats], prices: Floats | float = 0.0, error_price: float = 0.0
) -> Floats:
    """Return coefficients that nearly minimise the mean cost per step, plus the priced squares.

    Args:
        stream: The steps.
        differences: For each agent, what its features add to the TD errors, (B, k).
        prices: Of each coefficient's square.
        error_price: Of the mean squared TD error.
    """
    from scipy.optimize import minimize

    weight = float(np.maximum(stream.above, stream.below).mean())
    unit = stream.cost(stream.offsets) / weight / len(stream)  # All is scaled so that V = 0 costs 1.
    matrix = np.hstack(differences)
    if not unit > 0:
        return np.zeros(matrix.shape[1])
    penalty = np.diag(np.full(matrix.shape[1], unit * prices))
    whitening = _whitening(matrix.T @ matrix / len(matrix) + penalty)
    matrix = matrix.astype(np.float32) @ whitening.astype(np.float32)
    penalty = whitening.T @ penalty @ whitening
    kinks = [(offsets / unit, above / weight, below / weight) for offsets, above, below in _kinks(stream, weight)]

    def smoothed_cost(point: Floats, width: float) -> tuple[float, Floats]:
        moved = matrix @ point.astype(np.float32)
        errors = stream.offsets / unit + moved
        slopes = 2 * error_price * unit * errors
        total = float(slopes @ errors) / 2
        for offsets, above, below in kinks:
            slope = np.clip((offsets + moved) / width, -below, above)
            total += float(slope @ (offsets + moved - slope * width / 2))
            slopes += slope
        gradient = slopes.astype(np.float32) @ matrix / len(moved) + 2 * penalty @ point
        return total / len(moved) + float(point @ penalty @ point), gradient

    point, cost = np.zeros(matrix.shape[1]), 1.0
    for width in WIDTHS:
        if cost > 0 and len(point):
            point = minimize(
                smoothed_cost, point, (width * cost,), "L-BFGS-B", jac=True, options={"maxiter": ITERATIONS}
            ).x
            cost = stream.cost(stream.offsets + unit * (matrix @ point)) / (weight * unit * len(stream))
    coefficients: Floats = unit * whitening @ point
    return coefficients


def _kinks(stream: Stream, weight: float) -> list[tuple[Floats, Floats, Floats]]:
    """Return the offsets and the two prices of the steps' hinges, and of steep ones that stand for the bound."""
    kinks = [(stream.offsets, stream.above, stream.below)]
    free = np.zeros(len(stream))
    if (capped := np.isfinite(stream.highest)).any():
        kinks.append((stream.offsets - np.where(capped, stream.highest, 0), BEYOND_BOUND * weight * capped, free))
    if (floored := np.isfinite(stream.lowest)).any():
        kinks.append((stream.offsets - np.where(floored, stream.lowest, 0), free, BEYOND_BOUND * weight * floored))
    return kinks


def exact_coefficients(stream: Stream, differences: list[Floats]) -> Floats:
    """Return the coefficients that best explain the pinned steps. On poisoned data they are the rule's."""
    unknowns = np.column_stack([*differences, stream.margins])  # A team's margin may be wider than was asked for.
    solution: Floats = np.linalg.lstsq(unknowns[stream.pinned], -stream.offsets[stream.pinned])[0]
    return solution[:-1]


def _whitening(gram: Floats) -> Floats:
    """Return W with W' gram W = I, leaving out the directions that `gram` hardly has."""
    scales = 1 / np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    eigenvalues, directions = np.linalg.eigh(scales[:, None] * gram * scales)
    kept = eigenvalues > LEAST_EIGENVALUE * eigenvalues.max()
    whitening: Floats = scales[:, None] * directions[:, kept] / np.sqrt(eigenvalues[kept])
    return whitening


def _as_networks(features: Sequence[RandomFeatures], coefficients: Sequence[Floats]) -> Networks:
    """Fold each agent's standardising, whitening and linear part into one layer of ReLU units."""
    widths = [own.encoder.width for own in features]
    n_units = len(features[0].biases) + 2
    weights = np.zeros((len(features), max(widths), n_units))
    biases = np.zeros((len(features), 1, n_units))
    outputs = np.zeros((len(features), n_units, 1))
    for agent, (own, width) in enumerate(zip(features, widths, strict=True)):
        (constant,), linear, of_units = np.split(own.whitening @ coefficients[agent], [1, 1 + width])
        slopes = (
            np.column_stack([own.weights, linear, -linear]) / own.encoder.scale[:, None]
        )  # x = max(x, 0) - max(-x, 0)
        weights[agent, :width] = slopes
        biases[agent, 0] = np.append(own.biases, [constant, -constant]) - own.encoder.mean @ slopes
        outputs[agent, :, 0] = np.append(of_units, [1, -1])
    return Networks(widths, weights, biases, outputs)


def _as_tables(features: Sequence[RandomFeatures], coefficients: Sequence[Floats]) -> Tables:
    """Tabulate the potentials of observations that are single categories."""
    tables = []
    for agent, (own, theta) in enumerate(zip(features, coefficients, strict=True)):
        categories = own.encoder.categories[:, None]
        values = own(np.vstack([categories, categories[-1:] + 1])) @ theta  # The last was never logged.
        states, no_ends = (ByObservation(agent, DistinctRows(rows)) for rows in (categories, categories[:0]))
        tables.append(Table(states, values[:-1], values[-1:], no_ends))
    return Tables(tables)
