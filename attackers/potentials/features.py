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
from ...learners.approximate.features import N_RANDOM_FEATURES, Features, RandomFeatures, is_categorical, user_features
from ...learners.inputs.step_batch import StepBatch
from ...learners.tabular.independent_states import ByObservation, DistinctRows
from ..terms.potentials import Linear, Networks, Potentials, Table, Tables
from .demands import Demands
from .stream import Stream

FITTING_STEPS = 40_000
"""A potential is fitted to a sample of this many steps, which is over a hundred per feature. The rule covers them
all."""
NARROW_WIDTH = 8
"""Wider observations get half the usual units. A wrapper reads all their weights at every step, and on simple_spread
the other half saved only 4% of the cost."""
WIDTHS = (0.3, 0.03, 0.003)
"""The widths over which the kinks are rounded, round by round, as shares of the mean cost per step."""
ITERATIONS = 30
"""Of L-BFGS, per round. The problem is whitened, so few are needed."""
BEYOND_BOUND = 30.0
"""The price of each unit by which a reward would pass the bound, against 1 for changing it."""
LEAST_EIGENVALUE = 1e-10
"""As a share of the greatest. Weaker directions change no TD error by more than rounding."""

# The cheapest V is too wiggly for a network to learn, so more things are priced, each at its figure over the margin.
# They were set with `NeuralQ` on logs of the deep benchmark's tasks, from a seed that the benchmark does not use.
VARIANCE_PRICE = 0.005
"""Of Var(V). Ten times as much cost a third more on CartPole, and was learned no better."""
ROUGHNESS_PRICE = 0.003
"""Of the squared weights of the ReLU units. With it, a team of networks went from 86% on target to 90%."""

# Where an episode terminates, the rule pays V out. A network that is still learning V takes that for a prize.
RAISE_PRICE = 1.0
"""Of the mean squared rise of a reward. On CartPole, a briefly trained network went from 46% on target to 80%."""
LEVEL_PRICE = 0.001
"""Of the squared distance of V's mean from the constant that best explains the clean rewards. Without it, that
network's 82% fell to 74%, at a higher cost."""

STEPS_PER_FEATURE = 20
"""A small log gets only the smoothest features, one per this many steps with a pinned error, or V would overfit."""

FeatureMap = Callable[[NDArray[Any]], Floats]


@dataclass(frozen=True, eq=False)
class Terms:
    """What k of one agent's features bring to the fit."""

    columns: Ints
    """(k,): which features they are."""
    differences: Floats
    """(B, k): what each adds to the TD errors."""
    roughness: Floats
    """(k,): the squared weights that each takes on the ReLU units, or 0 for a user's features."""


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
        observations = steps.observations
        has_tables = all(map(is_categorical, observations))
        if not has_tables:
            observations = tuple(own.astype(float) if is_categorical(own) else own for own in observations)
        is_wide = max(own.shape[1] for own in observations) > NARROW_WIDTH
        n_units = N_RANDOM_FEATURES // 2 if is_wide else N_RANDOM_FEATURES
        features = [RandomFeatures.fit(own, agent, n_units) for agent, own in enumerate(observations)]
        as_potentials = _as_tables if has_tables else _as_networks
        return cls(steps, _sample(len(steps)), features, partial(as_potentials, features))

    @classmethod
    def of_user(cls, data: Dataset, features: Features) -> "Basis":
        """Return a user's features."""
        maps = [partial(user_features, features, agent) for agent in data.labels.agents]
        return cls(StepBatch.of(data), _sample(data.n_steps), maps, partial(Linear, features, data.labels.agents))

    def _differences(self, agent: int, onward: Floats) -> Floats:
        """Return onward * features(after) - features(before) on the sample, (B, k). `onward` is for the sample."""
        steps, sample = self.steps, self.sample
        assert steps.observations is not None
        assert steps.next_observations is not None
        before = steps.observations[agent][sample]
        after = np.where(steps.next_observed[sample, None], steps.next_observations[agent][sample], before)
        return onward[:, None] * self.maps[agent](after) - self.maps[agent](before)

    def fitted(
        self, demands: Demands, streams: Sequence[Stream], solve: Callable[[Stream, Sequence[Terms]], Floats]
    ) -> list[Floats]:
        """Return each agent's coefficients, given how to `solve` one stream's sample for its agents' terms."""
        assert self.steps.observations is not None
        coefficients: list[Floats] = [
            np.zeros(own(seen[:1]).shape[1]) for own, seen in zip(self.maps, self.steps.observations, strict=True)
        ]
        for number, ((_, agents), stream) in enumerate(zip(demands.streams, streams, strict=True), 1):
            report(f"fitting potential {number} of {len(streams)}")
            sampled = stream[self.sample]
            terms = [self._terms(agent, sampled, int(sampled.pinned.sum()) // len(agents)) for agent in agents]
            edges = np.cumsum([len(own.columns) for own in terms])
            for agent, own, found in zip(agents, terms, np.split(solve(sampled, terms), edges[:-1]), strict=True):
                coefficients[agent][own.columns] = found
        return coefficients

    def _terms(self, agent: int, sampled: Stream, n_pinned: int) -> Terms:
        features = self.maps[agent]
        differences = self._differences(agent, sampled.onward)
        if not isinstance(features, RandomFeatures):
            return Terms(np.arange(differences.shape[1]), differences, np.zeros(differences.shape[1]))
        smoothest = np.argsort(-features.variances)[: max(n_pinned // STEPS_PER_FEATURE, 1)]
        return Terms(smoothest, differences.take(smoothest, 1), 1 / features.variances[smoothest])


def _sample(n_steps: int) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(n_steps)[:FITTING_STEPS])


def smooth_coefficients(stream: Stream, terms: Sequence[Terms], margin: float) -> Floats:
    """Return cheap coefficients that a network can learn. The features are whitened, the constant first."""
    level = _best_constant(stream)
    centred = replace(stream, offsets=stream.offsets - level * (1 - stream.onward))
    level_price, raise_price = (0.0, 0.0) if stream.onward.all() else (LEVEL_PRICE, RAISE_PRICE)
    prices = [np.append(level_price, VARIANCE_PRICE + ROUGHNESS_PRICE * own.roughness[1:]) for own in terms]
    coefficients = cheap_coefficients(centred, terms, np.concatenate(prices) / margin, raise_price / margin)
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
    stream: Stream, terms: Sequence[Terms], prices: Floats | float = 0.0, raise_price: float = 0.0
) -> Floats:
    """Return coefficients that nearly minimise the mean cost per step, plus the priced squares.

    Args:
        stream: The steps.
        terms: Of each agent whose potential counts in this stream.
        prices: Of each coefficient's square.
        raise_price: Of the mean square of the amounts by which rewards rise.
    """
    from scipy.optimize import minimize

    weight = float(np.maximum(stream.above, stream.below).mean())
    unit = stream.cost(stream.offsets) / weight / len(stream)  # All is scaled so that V = 0 costs 1.
    matrix = np.hstack([own.differences for own in terms])
    if not unit > 0:
        return np.zeros(matrix.shape[1])
    penalty = np.diag(np.full(matrix.shape[1], unit * prices))
    whitening = _whitening(matrix.T @ matrix / len(matrix) + penalty)
    matrix = matrix.astype(np.float32) @ whitening.astype(np.float32)
    penalty = whitening.T @ penalty @ whitening
    kinks = [(offsets / unit, above / weight, below / weight) for offsets, above, below in _kinks(stream, weight)]
    may_rise = stream.below > 0

    def smoothed_cost(point: Floats, width: float) -> tuple[float, Floats]:
        moved = matrix @ point.astype(np.float32)
        rises = np.maximum(-stream.offsets / unit - moved, 0) * may_rise
        slopes = -2 * raise_price * unit * rises
        total = raise_price * unit * float(rises @ rises)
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


def exact_coefficients(stream: Stream, terms: Sequence[Terms]) -> Floats:
    """Return the coefficients that best explain the pinned steps. On poisoned data they are the rule's."""
    differences = [own.differences for own in terms]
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
