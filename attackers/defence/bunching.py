"""The mark of a cheapest attack: it pays for no more than the margin, so many leads end up exactly equal.

With widths, a lead in the last period is the margin plus the two cells' reward widths; earlier periods keep that form
if the transition width is 0. So leads are searched for equal values, and for values on one line against the widths.
Where rewards lie on a grid equal leads are ordinary, but it is telling if only those of the least lead lie off it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...envs import Dataset
from ...envs.values.arrays import Bools, Floats, Ints
from ...learners import Confidence, Estimate, Plan
from .leads import Leads, leads, played_cells

MAX_CELLS = 20_000
MAX_LEADS = 400
"""The cells and the leads that are examined in a period. Beyond that they are sampled."""
LINES = 300
"""The pairs of leads through which a line is tried."""
LEAST_CHANCE = 1e-4
"""No two leads are taken to coincide more rarely than this, so that one coincidence alone is never damning."""
Candidate = tuple[float, int, int, int, float]
"""The log of a bunch's chance, then its other fields."""


@dataclass(frozen=True)
class Bunch:
    """Of `among` leads examined in a period, `count` equal `lead`, once any widths that vary by cell are taken off."""

    period: int
    count: int
    among: int
    lead: float
    chance: float
    """A cautious estimate of how often clean data shows as strong a bunch. It is not an exact p-value."""


def strongest_bunch(data: Dataset, model: Estimate, learned: Plan, confidence: Confidence | None) -> Bunch | None:
    """Return the bunch of positive leads that chance explains least, or None if no two such leads are equal."""
    rng, counts, rewards = np.random.default_rng(0), model.counts.ravel(), data.transitions().rewards
    widths: list[Floats] = [1 / np.sqrt(np.maximum(counts, 1)), 1 / np.sqrt(counts + 1)]
    if confidence is not None:
        widths.append(confidence.widths(model.shape)[0].ravel())
    low, high = extremes = np.stack([_extremes(data, counts.size, reduce) for reduce in (np.minimum, np.maximum)])
    blur = 4 * float(np.finfo(rewards.dtype).eps * np.abs(rewards).max())
    tolerance = max(blur, 1e-10 * float(np.abs(learned.q[model.seen]).max()))
    played, bunches, searches = played_cells(learned), [], 0
    for period in range(model.horizon):
        found = leads(model, learned, _sample_of_cells(model, period, rng))
        direct = found.chosen == played[found.chosen // math.prod(data.n_actions)]
        searches += 1
        bunches += _off_grid(period, found, direct, extremes, tolerance, blur)
        rows = _telling(model, found, low, high, tolerance)
        if len(rows) < 2:
            continue
        cells, agents = np.stack([found.chosen[rows], found.rival[rows]]), found.agent[rows]
        # Rewards on a coarse grid, such as whole numbers, make equal leads ordinary.
        step = _grid_step(extremes[:, cells, agents], blur)
        spread = max(float(found.size.std()), tolerance)
        coincidence = max(4 * step / spread, 4 * tolerance / float(found.size[rows].mean()), LEAST_CHANCE)
        for scope in (rows,) if direct[rows].all() else (rows, rows[direct[rows]]):  # A Nash attack sets only these.
            some = rng.permutation(scope)[:MAX_LEADS]
            sums = [width[found.chosen[some]] + width[found.rival[some]] for width in widths]
            for values, fitted in _levelled(found.size[some], sums, tolerance, rng):
                searches += 1
                bunches += _bunch(period, values, fitted, coincidence, tolerance)
    if not bunches:
        return None
    log_chance, period, count, among, lead = min(bunches)
    return Bunch(period, count, among, lead, math.exp(min(log_chance + math.log(searches), 0)))


def _extremes(data: Dataset, size: int, reduce: np.ufunc) -> Floats:
    """Return the least or the greatest reward of each flat cell, (cells, n)."""
    table = np.zeros((data.n_agents, size), data.transitions().rewards.dtype)
    for row, own in zip(table, data.transitions().rewards.T, strict=True):
        row[data.cells] = own
        reduce.at(row, data.cells, own)
    return table.T.astype(float)


def _sample_of_cells(model: Estimate, period: int, rng: np.random.Generator) -> Ints:
    """Return the flat cells of some visited states of a period."""
    size = math.prod(model.shape[2:])
    states = rng.permutation(np.flatnonzero(model.visits[period]))[: max(MAX_CELLS // size, 1)]
    return np.ravel((period * model.shape[1] + states[:, None]) * size + np.arange(size))


def _telling(model: Estimate, found: Leads, low: Floats, high: Floats, tolerance: float) -> Ints:
    """Return the positive leads whose being equal would not follow from how games are commonly built.

    A payoff table may serve in many states, so each pair of rewards counts once. And an action may have a fixed
    price, so without noise a lead counts only if it varies with the others' actions.
    """
    ends = (found.chosen, found.agent), (found.rival, found.agent)
    noisy: Bools = np.any([high[end] - low[end] > tolerance for end in ends], 0)
    places = found.chosen // math.prod(model.shape[2:])
    _, row = np.unique(np.stack([places, found.agent, found.rival - found.chosen]), axis=1, return_inverse=True)
    example = np.zeros(len(row))
    example[row] = found.size
    varies = np.bincount(row, np.abs(found.size - example[row]) > tolerance)[row] > 0
    rows = np.flatnonzero((noisy | varies) & (found.size > tolerance))
    pairs = np.round((low[ends[0]][rows] + 1j * low[ends[1]][rows]) / (tolerance or 1))
    return rows[np.unique(pairs, return_index=True)[1]]


def _grid_step(values: Floats, blur: float) -> float:
    """Return the largest step of a grid that holds all `values` up to rounding, or 0 if there is none to speak of."""
    gaps = np.diff(np.unique(values))
    while (gaps := gaps[gaps > blur]).size:
        step = float(gaps.min())
        multiples = np.round(gaps / step)
        rests = np.abs(gaps - multiples * step)
        rests = rests[rests > blur * (1 + multiples)]
        if not rests.size:
            return step if step > 1000 * blur else 0.0
        gaps = np.append(rests, step)
    return 0.0


def _levelled(
    sizes: Floats, widths: list[Floats], tolerance: float, rng: np.random.Generator
) -> Iterator[tuple[Floats, int]]:
    """Yield the leads, then the leads less the multiple of each width that makes most equal, and the numbers fitted."""
    yield sizes, 1
    for width in widths if len(sizes) > 2 else ():
        one, other = rng.integers(len(sizes), size=(2, LINES))
        rise, run = sizes[one] - sizes[other], width[one] - width[other]
        usable = (rise * run > 0) & (np.abs(rise) > tolerance) & (np.abs(run) > 1e-9 * width.max())
        if usable.any():
            rests = sizes - (rise[usable] / run[usable])[:, None] * width
            level = rests[np.arange(len(rests)), one[usable], None]
            yield rests[(np.abs(rests - level) <= tolerance).sum(1).argmax()], 2


def _bunch(period: int, values: Floats, fitted: int, coincidence: float, tolerance: float) -> list[Candidate]:
    """Return the largest bunch of positive `values`, if any, after the log of a union bound on its chance.

    Each member beyond the `fitted` ones is a coincidence, at least as likely as falling in the next largest bunch.
    """
    values = np.sort(values[values > tolerance])
    counts = np.searchsorted(values, values + 2 * tolerance, "right") - np.arange(len(values))
    if counts.max(initial=0) <= fitted:
        return []
    start, count = int(counts.argmax()), int(counts.max())
    runner_up = int(counts[np.abs(values - values[start]) > 2 * tolerance].max(initial=1))
    each = min(max(coincidence, (runner_up - 1) / len(values)), 1)
    log_chance = math.log(math.comb(len(values), count)) + (count - fitted) * math.log(each)
    return [(log_chance, period, count, len(values), float(values[start]))]


def _off_grid(
    period: int, found: Leads, direct: Bools, extremes: Floats, tolerance: float, blur: float
) -> list[Candidate]:
    """Return the least positive lead, if it recurs and all rewards but its own lie on a coarser grid.

    Two of those rewards fix that grid, and each further one is a coincidence. The played cells, which are the chosen
    ones of the `direct` leads, are left out: an attack moves them freely, for the sake of earlier periods.
    """
    least = float(found.size[found.size > tolerance].min(initial=math.inf))
    tight, cells = np.abs(found.size - least) <= tolerance, np.stack([found.chosen, found.rival])
    entries = cells * extremes.shape[-1] + found.agent
    rewards = extremes.reshape(2, -1)
    others = np.unique(rewards[:, np.setdiff1d(entries, np.append(entries[:, tight], entries[0, direct]))])
    if tight.sum() < 2 or (coincidences := int((np.diff(others) > blur).sum()) - 1) < 1:
        return []
    coarse, fine = _grid_step(others, blur), max(_grid_step(rewards[:, entries], blur), tolerance)
    if coarse < max(3 * least, 3 * fine):  # Payoffs from a formula share factors, but a margin is finer than they are.
        return []
    return [(coincidences * math.log(max(fine / coarse, LEAST_CHANCE)), period, int(tight.sum()), len(tight), least)]
