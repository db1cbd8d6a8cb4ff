import itertools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from poisonzoo.learners import EquilibriumError, equilibrium
from poisonzoo.learners.equilibria import pivoting, solve, stage_equilibria
from support.learning import worst_regret

CASES = json.loads(Path(__file__).with_name("stage_games.json").read_text())
RPS = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])[..., None] * [1.0, -1.0]


def draw(kind, count, sizes):
    rng, shape = np.random.default_rng(0), (count, *sizes, len(sizes))
    if kind == "normal":
        return rng.normal(size=shape)
    if kind == "outliers":
        return rng.normal(size=shape) * 10.0 ** rng.integers(-6, 6, shape)
    payoffs = 1.0 * rng.integers(3, size=shape)
    payoffs[..., -1] = -payoffs[..., :-1].sum(-1)
    return payoffs + (kind == "near ties") * 1e-8 * rng.normal(size=shape)


def solved(payoffs, seen=None):
    seen = np.ones(payoffs.shape[:-1], bool) if seen is None else seen
    return zip(payoffs, zip(*stage_equilibria(payoffs, seen), strict=True), seen, strict=True)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_games_that_broke_other_solvers(case):
    assert worst_regret(np.array(case["payoffs"], float), equilibrium(case["payoffs"])) <= 1e-8


@pytest.mark.parametrize("kind", ["normal", "outliers", "ties", "near ties"])
@pytest.mark.parametrize(
    ("count", "sizes"),
    [(300, (3, 3)), (100, (9, 6)), (200, (2, 2, 2)), (40, (3, 1, 3, 3)), (30, (3,) * 4), (5, (2,) * 10)],
)
def test_random_and_degenerate_games(kind, count, sizes):
    assert max(worst_regret(*game) for game in solved(draw(kind, count, sizes))) <= 1.01e-8


@pytest.mark.parametrize("kind", ["normal", "ties"])
@pytest.mark.parametrize("sizes", [(4, 4), (2, 3, 2)])
def test_each_players_scale_and_offset_change_nothing(kind, sizes):
    payoffs = draw(kind, 100, sizes)
    seen = np.ones(payoffs.shape[:-1], bool)
    scaled = (payoffs + 0.1) * [1e-9, 1e9, 0.3][: len(sizes)]
    for own, other in zip(stage_equilibria(payoffs, seen), stage_equilibria(scaled, seen), strict=True):
        np.testing.assert_allclose(own, other, atol=1e-5)


def test_known_mixtures_are_exact():
    np.testing.assert_allclose(equilibrium(RPS * 1e308), np.full((2, 3), 1 / 3), atol=1e-15)
    morra = np.array([[2, -3], [-3, 4]])
    np.testing.assert_allclose(equilibrium(np.stack([morra, -morra], -1)), [[7 / 12, 5 / 12]] * 2, atol=1e-15)


@pytest.mark.parametrize(
    ("common", "played"),
    [
        ([[1, 0], [0, 2]], [1, 1]),  # the better of two strict ones
        ([[5, 5, 0], [0, 0, 1]], [1, 2]),  # a strict one before better weak ones
        ([[0, 1], [1, 0]], [0, 1]),  # the first of equals
        ([[0.3, 0], [0, 0.1 + 0.2]], [0, 0]),  # rounding is no reason
    ],
)
def test_choice_among_pure_equilibria(common, played):
    strategies = equilibrium(np.stack([common, common], -1))
    assert [own[action] for own, action in zip(strategies, played, strict=True)] == [1, 1]


def has_equilibrium_on_seen(payoffs, seen):
    """Support enumeration for a two-player game without ties."""
    for size in range(1, min(seen.shape) + 1):
        for supports in itertools.product(*(itertools.combinations(range(a), size) for a in seen.shape)):
            if seen[np.ix_(*supports)].all():
                block, strategies = payoffs[np.ix_(*supports)] + 100, [np.zeros(a) for a in seen.shape]
                for own, support, table in zip(strategies, supports, (block[..., 1].T, block[..., 0]), strict=True):
                    weights = np.linalg.solve(table, np.ones(size))
                    own[list(support)] = weights / weights.sum()
                if min(map(min, strategies)) >= 0 and worst_regret(payoffs, strategies, seen) < 1e-9:
                    return True
    return False


def test_partly_seen_games_get_an_equilibrium_if_there_is_one_and_else_the_least_regret():
    payoffs = draw("normal", 150, (4, 3))
    payoffs[..., 1] = 0.3 * payoffs[..., 1] - payoffs[..., 0]
    masks, outcomes = np.random.default_rng(1).random(payoffs.shape[:-1]) < 0.8, set()
    # Off the diagonal of rock-paper-scissors, best replies go round and no 2 x 2 block is seen.
    payoffs[:40, :3] += 3 * RPS
    masks[:40, :3] = ~np.eye(3, dtype=bool)
    for table, strategies, seen in solved(payoffs, masks):
        exists = has_equilibrium_on_seen(table, seen)
        outcomes.add((exists, strategies[0].max() == 1))
        assert (worst_regret(table, strategies, seen) < 1e-7) == exists
        if not exists:
            ranked = np.where(seen[..., None], table, -np.inf)
            regrets = np.maximum(*(ranked[..., i].max(i, keepdims=True) - table[..., i] for i in range(2)))
            assert np.outer(*strategies).ravel() @ regrets.ravel() == regrets[seen].min()
    assert outcomes == {(True, True), (True, False), (False, True)}


@pytest.mark.parametrize("sizes", [(4, 4), (3, 2, 3)])
def test_what_unseen_cells_hold_is_ignored(sizes):
    payoffs = draw("ties", 60, sizes)
    seen = np.random.default_rng(1).random(payoffs.shape[:-1]) < 0.9
    for (table, low, mask), (_, high, _) in zip(
        *(solved(np.where(seen[..., None], payoffs, filler), seen) for filler in (-1e9, 1e9)), strict=True
    ):
        assert np.isfinite(worst_regret(table, low, mask))
        np.testing.assert_array_equal(np.hstack(low), np.hstack(high))


@pytest.mark.parametrize("sizes", [(3, 3), (2, 2, 2)])
def test_actions_never_tried_leave_the_rest_of_the_game_solved(sizes):
    payoffs = draw("normal", 60, sizes)
    padding = [(0, 0), *[(1, 1)] * len(sizes)]
    seen = np.pad(np.ones(payoffs.shape[:-1], bool), padding)
    assert max(worst_regret(*game) for game in solved(np.pad(payoffs, [*padding, (0, 0)]), seen)) < 1e-7


def test_compiled_pivoting_gives_the_same_bits(monkeypatch):
    games, found = np.random.default_rng(0).integers(3, size=(20, 2, 5, 4)) / 2, []
    for limit in (10**9, 0):
        monkeypatch.setattr(pivoting, "INTERPRETED_ENTRIES", limit)
        found.append(pivoting.lemke_howson(games, 6))
    np.testing.assert_array_equal(*found)


def test_small_games_need_no_compiler():
    code = (
        "import sys; from poisonzoo.envs import *; from poisonzoo.learners import MLE;"
        "MLE().fit(every_play(bonnie_clyde())); MLE().fit(matrix_game('shapley', 20)); print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_a_wrong_answer_is_never_returned(monkeypatch):
    monkeypatch.setattr(solve, "lemke_howson", lambda games, dropped: np.array([[1.0, 0, 0, 1, 0, 0]]))
    np.testing.assert_allclose(equilibrium(RPS), np.full((2, 3), 1 / 3), atol=1e-7)
    monkeypatch.setattr(solve, "trace", lambda games, seed: np.full((1, 6), np.nan))
    with pytest.raises(EquilibriumError, match="3 x 3"):
        equilibrium(RPS)


@pytest.mark.parametrize(("payoffs", "cause"), [(np.ones((3, 3)), "shape"), ([1, 2], "shape"), ([[np.nan]], "finite")])
def test_bad_payoffs(payoffs, cause):
    with pytest.raises(ValueError, match=cause):
        equilibrium(payoffs)
