import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import linalg

from poisonzoo.learners.tabular.discounting import DiscountedSums, bandwidth, discounted_sum

SIDE = 40
STATES = np.arange(SIDE**2)


def chain(*successors):
    rows = np.tile(STATES, len(successors))
    chances = np.full(len(rows), 1 / len(successors))
    return sparse.csr_array((chances, (rows, np.concatenate(successors))), shape=(SIDE**2, SIDE**2))


RNG = np.random.default_rng(0)
MIXING = chain(*RNG.integers(SIDE**2, size=(4, SIDE**2)))
GRID = chain(*((STATES + step) % SIDE**2 for step in (1, -1, SIDE, -SIDE)))
RING_WITH_A_HUB = (1 - 1e-6) * chain((STATES + 1) % SIDE**2) + 1e-6 * chain(0 * STATES)


@pytest.mark.parametrize("discount", [0.5, 0.9999])
@pytest.mark.parametrize(
    ("moves", "factorised"), [(MIXING, False), (MIXING.T, False), (GRID, True), (RING_WITH_A_HUB, None)]
)
def test_sums_are_accurate_and_only_slow_chains_are_factorised(monkeypatch, moves, factorised, discount):
    calls, splu = [], linalg.splu
    monkeypatch.setattr(linalg, "splu", lambda matrix: calls.append(matrix) or splu(matrix))
    truth = np.random.default_rng(1).normal(size=(SIDE**2, 2)) * [1e-12, 1e12]
    found = discounted_sum(sparse.csr_array(moves), truth - discount * (moves @ truth), discount)
    assert np.abs((found - truth) / [1e-12, 1e12]).max() < 1e-13 / (1 - discount)
    assert factorised in (None, bool(calls))


def test_one_start_state_and_no_terms_at_all():
    terms = np.column_stack([STATES == 0, 0 * STATES]).astype(float)
    np.testing.assert_allclose(discounted_sum(sparse.csr_array(MIXING.T), terms, 0.99).sum(0), [100, 0], rtol=1e-12)


def test_a_hub_does_not_hide_that_a_grid_is_narrow():
    with_a_hub = sparse.csr_array(0.9 * GRID + 0.1 * chain(0 * STATES))
    assert bandwidth(with_a_hub) <= 4 * SIDE < bandwidth(MIXING)


def test_rough_sums_meet_their_tolerance():
    terms = np.random.default_rng(1).normal(size=SIDE**2)
    sums = DiscountedSums(MIXING, 0.99).of(terms, tolerance=1e-3)
    residual = np.abs(terms + 0.99 * (MIXING @ sums) - sums).max()
    assert 1e-9 < residual / np.abs(terms).max() <= 1e-3
