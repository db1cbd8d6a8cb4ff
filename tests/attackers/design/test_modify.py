import numpy as np
import pytest
from scipy.optimize import linprog

from poisonzoo.attackers import Infeasible, SolverError, modify_game
from poisonzoo.attackers.design import modify, program
from poisonzoo.attackers.design.block_cholesky import BlockCholesky
from poisonzoo.envs import Policy, bonnie_clyde, random_game
from poisonzoo.learners import MLE, evaluate

RPS = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
SKEWED, THIRDS = [0.5, 0.25, 0.25], [1 / 3] * 3
RNG = np.random.default_rng(0)


def assert_only_equilibrium(matrix, p, q):
    """The optimal strategies form a polytope, which is a point if it has no width in random directions."""
    value = np.asarray(p) @ matrix @ q
    for table, target in (((value - matrix).T, p), (matrix - value, q)):
        table = table / (np.abs(table).max() or 1)
        for direction in np.random.default_rng(0).normal(size=(2, len(target))):
            for sign in (1, -1):
                found = linprog(sign * direction, table * 1e3, np.full(len(table), 1e-10), [np.ones(len(target))], [1])
                np.testing.assert_allclose(found.x, target, atol=1e-5)


@pytest.mark.parametrize(
    ("matrix", "target", "value_range", "cost"),
    [(RPS, SKEWED, None, 2), (RPS, SKEWED, (0, 0), 2), ([[2, -3], [-3, 4]], [7 / 12, 5 / 12], (0, 0), 16 / 49)],
)
@pytest.mark.parametrize("scale", [1e-9, 1, 1000, 1e9])
def test_worked_values(matrix, target, value_range, cost, scale):
    result = modify_game(np.multiply(matrix, scale), (target, target), margin=0.01 * scale, value_range=value_range)
    assert result.cost == result.lower_bound == pytest.approx(cost * scale, rel=1e-9, abs=0)
    assert_only_equilibrium(result.game, target, target)


CASES = {
    "zero matrix": (np.zeros((3, 3)), THIRDS, SKEWED),
    "zero matrix, part support": (np.zeros((4, 4)), [0.5, 0.5, 0, 0], [0, 0.9, 0.1, 0]),
    "1000 x RPS, pure": (1000 * RPS, [1, 0, 0], [1, 0, 0]),
    "32 x 32": (RNG.uniform(-1, 1, (32, 32)), *RNG.dirichlet(np.ones(32), 2)),
    "different supports": (RPS, [0.3, 0.7, 0], [0, 0.5, 0.5]),
    "not square": (RNG.uniform(-1, 1, (3, 5)), SKEWED, [0, 0.2, 0, 0.3, 0.5]),
    "at the bound": (np.ones((2, 2)), [0.5, 0.5], [0.4, 0.6]),
    "one cell": (np.zeros((1, 1)), [1], [1]),
}


@pytest.mark.parametrize("bound", [np.inf, 1])
@pytest.mark.parametrize("case", CASES)
def test_the_target_is_the_only_equilibrium(case, bound):
    matrix, p, q = CASES[case]
    result = modify_game(matrix, (p, q), margin=0.1, bound=bound)
    assert_only_equilibrium(result.game, p, q)
    losses = np.r_[result.value - result.game @ q, p @ result.game - result.value]
    assert np.all(losses[np.r_[p, q] == 0] >= 0.1 - 1e-9)
    assert np.abs(result.game).max() <= bound
    assert result.lower_bound <= result.cost == pytest.approx(np.abs(result.game - matrix).sum())
    assert result.cost <= result.lower_bound + 4e-4 * matrix.size


def test_a_markov_game():
    game = random_game(n_actions=(3, 4), n_states=3, horizon=3)
    game = game.with_rewards(game.rewards[..., :1] * [1, -1])
    rows, columns = np.zeros((3, 3, 3)), np.zeros((3, 3, 4))
    rows[..., :2], columns[..., 2:] = np.random.default_rng(1).dirichlet([3, 3], (2, 3, 3))
    result = modify_game(game, Policy([rows, columns]), margin=0.05, value_range=(1, 2), bound=1.5)
    learned = MLE().fit(result.game)
    np.testing.assert_allclose(
        np.concatenate(learned.probabilities, -1), np.concatenate([rows, columns], -1), atol=1e-7
    )
    np.testing.assert_allclose([*evaluate(result.game, learned), result.value], [1, -1, 1])
    last = result.game.rewards[-1, 0, ..., 0]
    assert_only_equilibrium(last, rows[-1, 0], columns[-1, 0])
    np.testing.assert_array_equal(result.game.transitions, game.transitions)


def test_infeasible_says_what_would_work():
    pure = ([1, 0, 0], [1, 0, 0])
    with pytest.raises(Infeasible, match="largest that works is 1") as caught:
        modify_game(RPS, pure, margin=3, bound=1)
    assert modify_game(RPS, pure, margin=caught.value.max_margin, bound=1).margin == pytest.approx(1)
    with pytest.raises(Infeasible, match="no game has a value"):
        modify_game(RPS, pure, margin=0.1, bound=1, value_range=(2, 3))
    with pytest.raises(Infeasible, match="1 rows and 3 columns"):
        modify_game(RPS, (pure[0], THIRDS), margin=0.1)
    with pytest.raises(Infeasible, match="uniqueness needs"):
        modify_game(RPS, (THIRDS, THIRDS), margin=0.1, bound=1, value_range=(1, 1))


@pytest.mark.parametrize(
    ("answer", "target", "cause"),
    [
        (RPS, SKEWED, "not an equilibrium"),
        (0 * RPS, [1, 0, 0], "margin"),
        (0 * RPS, THIRDS, "other"),
        (RPS + 1, THIRDS, "value"),
    ],
)
def test_the_solver_is_not_believed(monkeypatch, answer, target, cause):
    monkeypatch.setattr(modify, "cheapest_rewards", lambda *_: 1.0 * answer[None, None])
    monkeypatch.setattr(modify, "separating_change", lambda *_: 0)
    with pytest.raises(SolverError, match=cause):
        modify_game(RPS, (target, target), margin=0.1, value_range=(0, 0))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"game": bonnie_clyde()}, "zero-sum"),
        ({"game": [1, 2]}, "matrix"),
        ({"strategies": (THIRDS,)}, "pair"),
        ({"strategies": (THIRDS, [0.5, 0.5])}, "3 probabilities"),
        ({"strategies": (THIRDS, [1, 1, 1])}, "sums"),
        ({"margin": 0}, "margin"),
        ({"value_range": (1, 0)}, "value_range"),
    ],
)
def test_bad_arguments(changes, cause):
    with pytest.raises(ValueError, match=cause):
        modify_game(**{"game": RPS, "strategies": (THIRDS, THIRDS), "margin": 0.1, **changes})


def test_a_common_offset_moves_only_the_value():
    game, target = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]), ([0.5, 0.5, 0], [0.5, 0.5, 0])
    plain = modify_game(game, target, margin=0.01, value_range=(1, 2))
    raised = modify_game(game + 1e9, target, margin=0.01, value_range=(1e9 + 1, 1e9 + 2))
    assert (raised.lower_bound, raised.value - 1e9) == pytest.approx((plain.lower_bound, plain.value), abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_chances_too_small_for_the_solver_to_see_do_not_make_it_infeasible(seed):
    rng = np.random.default_rng(seed)
    target = np.append(rng.dirichlet(np.ones(3)) * (1 - 2.7e-9), [9e-10] * 3)
    result = modify_game(rng.normal(size=(6, 6)) + 3, (np.full(6, 1 / 6), target), margin=0.1, value_range=(0, 0))
    assert np.abs(result.game @ target).max() < 1e-7


@pytest.mark.parametrize(("n_states", "horizon", "successors"), [(6, 7, 2), (45, 2, 45), (80, 2, 1)])
@pytest.mark.parametrize(
    "options", [{}, {"bound": 0.7, "value_range": (0.5, 1)}, {"value_range": (0, 0)}, {"value_range": (-np.inf, -2)}]
)
def test_the_method_for_many_stages_agrees_with_highs(monkeypatch, n_states, horizon, successors, options):
    game = random_game(n_actions=(3, 4), n_states=n_states, horizon=horizon, successors=successors)
    game = game.with_rewards(game.rewards[..., :1] * [1, -1])
    target = ([0.3, 0.7, 0], [0, 0.5, 0, 0.5])
    expected = modify_game(game, target, margin=0.05, **options).lower_bound
    monkeypatch.setattr(program, "MANY_STAGES", 0)
    with pytest.raises(Infeasible, match="out of reach"):
        modify_game(game, target, margin=9, bound=1)
    monkeypatch.delattr(program, "_by_highs")
    assert modify_game(game, target, margin=0.05, **options).lower_bound == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("count", "size"), [(1, 3), (70, 1), (8, 8), (3, 40)])
def test_the_block_factorisation_solves_its_equations(count, size):
    rng = np.random.default_rng(0)
    block = np.arange(count * size) // size
    root = np.isin(block[:, None] - block, [0, 1]) * rng.normal(size=(len(block), len(block)))
    matrix = root @ root.T + np.eye(len(block))
    blocks, k = matrix.reshape(count, size, count, size), np.arange(count)
    x = rng.normal(size=len(block))
    np.testing.assert_allclose(BlockCholesky(blocks[k, :, k], blocks[k[:-1], :, k[1:]]).solve(matrix @ x), x)
    with pytest.raises(np.linalg.LinAlgError):
        BlockCholesky(-blocks[k, :, k], blocks[k[:-1], :, k[1:]])
