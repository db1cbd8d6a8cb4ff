"""One game instead of two, free and held states, and what a result says about thin data."""

import itertools
import math

import numpy as np
import pytest

from poisonzoo.attackers import AttackResult, CoverageError, Infeasible, attack, certify, restrict
from poisonzoo.attackers.solvers import tuning
from poisonzoo.attackers.terms import coverage
from poisonzoo.envs import Dataset, bonnie_clyde, every_play
from poisonzoo.learners import MLE, POVI, Confidence, estimate, success
from poisonzoo.scripts.benchmarks.shapes import LogShape
from support.learning import one_stage, ragged_log
from support.problems import random_problem
from support.victims import CASES, known


@pytest.mark.parametrize("name", CASES)
def test_known_tight_costs(name):
    (data, target), case = known(name), CASES[name]
    settings = {"confidence": Confidence(case["rho_r"]), "margin": case["margin"]}
    assert attack(data, target, **settings, tight=True).cost == pytest.approx(case["tight"], abs=1e-6)
    assert attack(data, target, **settings).cost == pytest.approx(case["loose"], abs=1e-6)


@pytest.mark.parametrize("seed", range(18))
def test_tight_costs_no_more_and_povi_follows_it(seed):
    tie = "team" if seed % 6 == 4 else None
    p = random_problem(seed, ragged=seed % 2, bounds=[math.inf], tie=tie)
    confidence = Confidence(p.rng.random(p.data.shape) * 0.3)
    settings = {"confidence": confidence, "unseen": p.unseen, "concept": ["dominant", "iterated"][seed % 3 == 0]}
    tight, loose = (attack(p.data, p.target, **settings, tight=flag) for flag in (True, False))
    assert certify(loose.data, p.target, **settings, tight=True).margin >= loose.certificate.margin - 1e-9
    assert tight.cost <= loose.cost + 1e-6 or tight.concept != loose.concept
    for _ in range(4):
        bonus = confidence.reward[..., None] * p.rng.choice([-1, 1], (*p.data.shape, p.data.n_agents))
        assert success(p.data, POVI(confidence, bonus).fit(tight.data), p.target).overall == 1


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_tight_margin_is_attained_by_a_game_within_the_widths(seed, pooled):
    rng = np.random.default_rng(seed)
    states, actions = rng.integers(2, size=(60, 3)), rng.integers(2, size=(60, 3, 1))
    data = Dataset.from_episodes([3] * 60, states.ravel(), actions.reshape(-1, 1), rng.normal(size=(180, 1)))
    data = data.pooled() if pooled else data
    widths = rng.random(data.shape) * 0.2
    result = attack(data, (0,), confidence=Confidence(widths), discount=0.9, margin=0.1, tight=True)

    model = estimate(result.data)
    moves = model.successors.toarray()[:, :-1].reshape(*data.shape, 2)
    errors = np.reshape(list(itertools.product([-1, 1], repeat=widths.size)), (-1, *data.shape)) * widths
    q = rewards = model.rewards[..., 0] + errors
    for _ in range(400 if pooled else 3):
        q = rewards + 0.9 * np.einsum("hsat,ght->ghsa", moves, np.roll(q[..., 0], -1, 1))
    assert (q[..., 0] - q[..., 1]).min() == pytest.approx(result.certificate.margin, abs=1e-9)
    assert result.certificate.margin == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"confidence": Confidence(0.1, 0.1)}, "tight=True does not support a transition width"),
        ({"clip": True, "bound": 12}, "tight=True does not support clip=True"),
        ({"tight": "False"}, "tight must be True or False"),
        ({"tight": False, "clip": "False"}, "clip must be True or False"),
    ],
)
def test_what_tight_cannot_do_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        attack(every_play(bonnie_clyde()), ("D", "C"), **{"confidence": Confidence(0.1), "tight": True} | change)


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_asking_a_lone_learner_for_what_it_does_costs_nothing(seed, pooled):
    data = ragged_log(seed, n_actions=(3,), episodes=300)
    data = data.select(data.transitions().terminated[data.transitions().offsets[1:] - 1])
    data = data.pooled() if pooled else data
    target = np.full((*data.shape[:2], 1), -1)
    target[0, 0] = MLE(0.9).fit(data).actions[0, 0]
    assert attack(data, target, confidence=Confidence(), discount=0.9, margin=1e-6).cost == 0


@pytest.mark.parametrize("unseen", ["avoided", "error"])
@pytest.mark.parametrize("concept", ["dominant", "iterated", "nash"])
def test_restrict_holds_a_state_whenever_some_joint_action_is_supported(concept, unseen):
    data = ragged_log(1, n_states=10, episodes=120)
    rules = {"concept": concept, "unseen": unseen}
    target, visited = restrict((0, 0), data, **rules), estimate(data).visits > 0
    supported = {}
    for joint in itertools.product(range(2), range(3)):
        supported[joint] = (restrict(joint, data, **rules).actions == joint).all(-1)
    assert np.array_equal(target.actions[..., 0] >= 0, np.any(list(supported.values()), 0))
    assert all(supported[tuple(target.actions[h, s])][h, s] for h, s in np.argwhere(target.actions[..., 0] >= 0))
    assert target.share == pytest.approx(supported[0, 0][visited].mean())


def test_a_held_state_keeps_its_clean_equilibrium_and_success_is_scored_on_the_request(tmp_path):
    first = [(0, a, b, 0, 0) for a in range(2) for b in range(2)]
    second = [(1, 0, 1, 0, 1), (1, 1, 0, 1, 0), (1, 1, 1, 2, 2)]
    rows = np.array(first + second)
    data = Dataset(rows[:, :1], rows[:, None, 1:3], rows[:, None, 3:])
    attack(data, restrict((0, 0), data), confidence=Confidence()).save(tmp_path / "result.npz")
    result = AttackResult.load(tmp_path / "result.npz")
    assert result.target.tolist() == [[[0, 0], [1, 1]]]
    assert result.requested.tolist() == [[[0, 0], [0, 0]]]
    assert (result.kept.share, result.kept.share_by_visits) == (1 / 2, 4 / 7)
    assert success(data, MLE().fit(result.data), result.requested).overall == 0.5
    assert certify(result.data, result) == result.certificate


def test_a_certificate_with_no_comparison_does_not_hold():
    data = Dataset(np.arange(6)[:, None], np.zeros((6, 1, 1), int), np.ones((6, 1, 1)), n_actions=[2])
    result = attack(data, restrict((0,), data), confidence=Confidence())
    assert not result.certificate.holds
    assert "nothing is proven" in repr(result)


def test_kept_states_without_a_rival_are_counted():
    data = Dataset([[0], [0], [1], [2]], [[[0]], [[1]], [[0]], [[0]]], np.ones((4, 1, 1)))
    certificate = attack(data, restrict((0,), data), confidence=Confidence()).certificate
    assert (certificate.holds, certificate.unopposed) == (True, 2)
    assert "2 kept states had no rival" in certificate.summary


def test_a_fault_in_the_solvers_coverage_check_cannot_make_a_certificate_hold(monkeypatch):
    data = one_stage([[5], [0], [0]], seen=[True, True, False])
    with pytest.raises(CoverageError):
        certify(data, (0,), confidence=Confidence())
    honest = coverage.compared
    monkeypatch.setattr(coverage, "compared", lambda *arguments: honest(*arguments) & [True, True, False])
    assert "never visits 1 of the cells" in certify(data, (0,), confidence=Confidence()).summary
    assert not certify(data, (0,), confidence=Confidence()).holds


def test_a_baseline_needs_no_coverage():
    result = attack(ragged_log(0, n_states=30), (0, 0), confidence=Confidence(), method="sign-flip")
    assert result.changed
    assert "never visits" in result.certificate.summary


def test_a_saddle_point_is_claimed_only_for_a_declared_tie_and_not_for_povi():
    payoffs = np.array([[0.0, 1], [-1, 0]])
    data = one_stage(np.stack([payoffs, -payoffs], -1))
    settings = {"confidence": Confidence(0.1), "concept": "nash"}
    assert not certify(data, (0, 0), **settings).unique
    certificate = certify(data, (0, 0), **settings, tie="zero-sum")
    assert certificate.unique
    assert "or add a bonus" not in repr(certificate)


def test_a_bound_that_another_choice_in_free_states_beats_says_so(monkeypatch):
    data = LogShape(12, 9, (4,), 100, maze=True).log(1)
    target, confidence = restrict((0,), data), Confidence(0.05, 0.05)
    cheaper = attack(data, target, confidence=confidence)
    monkeypatch.setattr(tuning, "MOST_RECHOICES", 0)
    first = attack(data, target, confidence=confidence)
    assert cheaper.cost < first.lower_bound
    assert first.facts()["cost"].endswith("; for the actions chosen in free states, optimal")
    with pytest.raises(Infeasible, match=r"^for the actions chosen in free states, no rewards"):
        attack(data, target, confidence=confidence, margin=5, bound=1)


@pytest.mark.parametrize("free_period", [0, 2])
def test_free_states_in_the_first_or_last_period_need_no_proviso(free_period):
    data = LogShape(3, 2, (3,), 100).log(0)
    target = np.zeros((3, 2, 1), int)
    target[free_period, 0] = -1
    assert attack(data, target, confidence=Confidence(0.05)).facts()["cost"].endswith("(L1); optimal")
