import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test, state_test

from poisonzoo.envs import (
    MATRIX_GAMES,
    bonnie_clyde,
    matrix_game,
    public_goods,
    random_game,
    registered_envs,
    worst_case,
)

CONFIGURATIONS = [
    ("BonnieClyde", {}),
    ("PublicGoods", {"n_players": 3, "horizon": 4}),
    ("WorstCase", {"n_players": 3, "n_actions": 3, "bound": 2}),
    ("MatrixGame", {"game": "rock-paper-scissors"}),
    ("RandomGame", {"n_actions": (2, 3, 1), "noise": 0.1, "max_cycles": 2}),
]


@pytest.mark.filterwarnings("ignore::UserWarning")  # Advice, such as that Discrete observations are single numbers.
@pytest.mark.parametrize(("name", "options"), CONFIGURATIONS)
def test_registered_games_pass_pettingzoo_checks(name, options):
    def make(kind):
        return pettingzoo.make(kind, f"poisonzoo/{name}-v0", **options)

    parallel_api_test(make("parallel"), 20)
    api_test(make("aec"), 20)
    parallel_seed_test(lambda: make("parallel"))
    seed_test(lambda: make("aec"), 20)
    state_test(make("aec"), make("parallel"))


def test_listing_describes_every_env():
    listed = {env.id: env for env in registered_envs()}
    assert {f"poisonzoo/{name}-v0" for name, _ in CONFIGURATIONS} <= set(listed)
    assert listed["poisonzoo/BonnieClyde-v0"].kinds == ("parallel", "aec")
    assert all(env.description and "\n" not in env.description for env in listed.values())


def test_bonnie_clyde_remembers_who_betrayed():
    game = bonnie_clyde()
    for joint, state in {("D", "C"): 1, ("C", "D"): -1, ("C", "C"): 0, ("D", "D"): 0}.items():
        assert game.transitions[(0, 0, *game.labels.joint_index(joint), game.labels.states.locate(state))] == 1


def test_public_goods_follows_equation_31():
    game = public_goods(4, 3, bound=2)
    for period, distrust, *joint in np.ndindex(game.shape):
        volunteers = joint.count(0)
        paid = 2 / 4 * (4 - distrust if volunteers == 4 else -distrust)
        assert game.rewards[period, distrust, *joint].tolist() == [0 if action else paid for action in joint]
        assert game.transitions[0, distrust, *joint, 4 - volunteers] == 1


def test_worst_case_punishes_only_the_target():
    game = worst_case(n_actions=(2, 3), n_states=4, horizon=3, bound=5)
    assert game.rewards[2, 3].tolist() == [[[-5, -5], [-5, 5], [-5, 5]], [[5, -5], [5, 5], [5, 5]]]
    assert np.all(game.transitions == 0.25)


@pytest.mark.parametrize(
    ("ours", "theirs"), [("matching-pennies", "mp"), ("rock-paper-scissors", "rps"), ("battle-of-the-sexes", "bos")]
)
def test_matrix_games_agree_with_open_spiel(ours, theirs):
    import pyspiel

    known = pyspiel.load_matrix_game(f"matrix_{theirs}")
    assert np.array_equal(matrix_game(ours).rewards[0, 0], np.dstack([known.row_utilities(), known.col_utilities()]))


def test_matrix_games_take_names_or_payoffs():
    assert all(matrix_game(name, 2).horizon == 2 for name in MATRIX_GAMES)
    payoffs = np.arange(36).reshape(2, 3, 2, 3)
    assert np.array_equal(matrix_game(payoffs).rewards[0, 0], payoffs)


def test_random_games_depend_on_their_seed_alone():
    a, b, c = (random_game(n_states=6, successors=2, seed=seed) for seed in (0, 0, 1))
    assert np.array_equal(a.transitions, b.transitions)
    assert not np.array_equal(a.rewards, c.rewards)
    assert np.all(np.count_nonzero(a.transitions, -1) == 2)
    assert a.transitions.any((0, 1, 2, 3)).all()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: public_goods(40), "too large: 40 agents"),
        (lambda: worst_case(10**12), "too large"),
        (lambda: random_game(n_states=10**6), "too large"),
        (lambda: worst_case(3, (2, 2)), "one for each of the players"),
        (lambda: worst_case(horizon=0), "horizon"),
        (lambda: public_goods(bound=-1), "bound"),
        (lambda: random_game(seed=-1), "seed"),
        (lambda: matrix_game("poker"), "choose from 'prisoners-dilemma'"),
        (lambda: matrix_game([[1, 2, 3], [4, 5, 6]]), r"\(\*A, n\)"),
        (lambda: pettingzoo.make("aec", "poisonzoo/PublicGoods-v0", players=3), "'players'.*options are n_players"),
    ],
)
def test_bad_arguments_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()
