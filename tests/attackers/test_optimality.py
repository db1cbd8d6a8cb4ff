"""The solvers against the literal programme, on random small problems."""

import math
from itertools import pairwise

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from poisonzoo.attackers import Cost, Infeasible, Iterated, SolverError, attack, theory
from poisonzoo.attackers.solvers import backends, exact, margin, tuning
from poisonzoo.envs import Dataset
from poisonzoo.learners import Confidence
from poisonzoo.scripts.benchmarks.instances import instance
from support.literal import literal_cost
from support.problems import random_problem


def agrees(data, target, settings, *, assumes=None, concept="dominant", unseen="avoided", **shared):
    """Assert that `attack` gives the literal optimum or the literal widest margin, and return its result."""
    terms = {name: value for name, value in settings.items() if name != "method"}
    optimum = literal_cost(data, target, **terms, assumes=assumes, **shared)
    if optimum is None:
        with pytest.raises(Infeasible) as caught:
            attack(data, target, **settings, concept=concept, unseen=unseen, **shared)
        widest = literal_cost(data, target, **terms, assumes=assumes, **shared, widest=True)
        assert caught.value.max_margin == pytest.approx(widest, abs=1e-6)
        return None
    result = attack(data, target, **settings, concept=concept, unseen=unseen, **shared)
    assert result.cost**2 == pytest.approx(optimum**2, rel=4e-6, abs=1e-9)
    assert result.gap <= 1e-6
    assert result.lower_bound <= optimum * (1 + 1e-7)
    return result


@pytest.mark.parametrize("seed", range(30))
def test_l1_and_its_bounds(seed):
    p = random_problem(seed, ragged=seed % 2)
    if result := agrees(p.data, p.target, p.settings):
        changes = np.abs(result.data.transitions().rewards - p.data.transitions().rewards)
        assert not ((changes > 0) & (changes < 1e-8)).any()
        for method in ("descent", "greedy"):
            try:
                other = attack(p.data, p.target, **p.settings, unseen="avoided", method=method)
            except SolverError:
                assert method == "greedy"
            else:
                assert other.lower_bound - 1e-7 <= result.cost <= other.cost + 1e-7
        if not seed % 2:
            widths = {key: p.settings[key] for key in ("confidence", "margin")}
            assert theory.lemma_2_bound(p.data, p.target, **widths) <= result.cost + 1e-9


@pytest.mark.parametrize("seed", range(100, 115))
def test_the_reduced_programme(seed, monkeypatch):
    monkeypatch.setattr(tuning, "WHOLE_WORK", 0)
    p = random_problem(seed, ragged=seed % 2)
    agrees(p.data, p.target, p.settings | {"method": "exact"}, discount=0.9)


@pytest.mark.parametrize("norm", [1, 2, math.inf])
@pytest.mark.parametrize("seed", range(200, 212))
def test_norms_weights_frozen_records_ties_and_concepts(seed, norm):
    tie = [None, None, "team", "zero-sum"][seed % 4]
    p = random_problem(seed, ragged=seed % 2, tie=tie, n_actions=(2, 2), bounds=(math.inf, 1.5))
    weights = [None, p.rng.choice([1.0, 3.0], (p.data.n_steps, 1)), p.rng.uniform(0.3, 3, (p.data.n_steps, 1))][
        seed % 3
    ]
    frozen = p.rng.random((p.data.n_steps, 2)) < 0.1 if seed % 5 < 2 else None
    choices = [("dominant", None), ("nash", [[1], [0]]), (Iterated(["player_1", "player_0"]), [[1], []])]
    concept, assumes = choices[seed // 4 % 3]
    agrees(p.data, p.target, p.settings, concept=concept, assumes=assumes, cost=Cost(norm, weights, frozen))


@pytest.mark.parametrize("seed", range(300, 308))
def test_data_without_periods(seed):
    rng = np.random.default_rng(seed)
    states, actions = np.divmod(np.arange(18) % 6, 2)
    rewards, ends = rng.uniform(-1, 1, (18, 1)), rng.random(18) < 0.1 * (seed % 2)
    data = Dataset.from_transitions(states, actions[:, None], rewards, rng.integers(3, size=18), terminated=ends)
    target = np.array([[[0], [1], [-1 if seed % 4 == 0 else 0]]])
    settings = {"confidence": Confidence(0.02 * (seed % 3), 0.05 * (seed % 2)), "margin": 0.1}
    agrees(data, target, settings, discount=0.9, cost=Cost(1 + seed // 4 % 2))


@pytest.mark.parametrize("seed", range(400, 408))
def test_nash_then_iterated_then_dominant_in_cost(seed):
    p = random_problem(seed, n_actions=[(2, 3), (2, 2, 2)][seed % 2], bounds=[math.inf])
    costs = [attack(p.data, p.target, **p.settings, concept=name).cost for name in ("nash", "iterated", "dominant")]
    assert all(cheap <= dear + 1e-7 for cheap, dear in pairwise(costs))


def test_the_chosen_order_is_the_cheaper_of_two():
    for seed in range(4):
        p = random_problem(seed, n_actions=(2, 3), bounds=[math.inf])
        orders = ["player_0", "player_1"], ["player_1", "player_0"]
        best = min(attack(p.data, p.target, **p.settings, concept=Iterated(order)).cost for order in orders)
        assert attack(p.data, p.target, **p.settings, concept="iterated").cost == pytest.approx(best)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
@pytest.mark.parametrize("seed", range(500, 505))
def test_scaling_scales_the_cost(seed, scale):
    p = random_problem(seed, bounds=[math.inf, 3.0])
    confidence, cost = p.settings["confidence"], Cost([1, 1, 1, 2, math.inf][seed % 5])
    scaled = attack(
        p.data.with_rewards(p.data.rewards * scale),
        p.target,
        confidence=Confidence(confidence.reward * scale, confidence.transition),
        margin=p.settings["margin"] * scale,
        bound=p.settings["bound"] * scale,
        cost=cost,
    )
    assert scaled.cost / scale == pytest.approx(attack(p.data, p.target, **p.settings, cost=cost).cost, rel=1e-6)


def test_a_common_offset_changes_nothing():
    p = random_problem(3, n_actions=(2, 2), bounds=[math.inf])
    moved = attack(p.data.with_rewards(p.data.rewards + 1e7), p.target, **p.settings)
    assert moved.cost == pytest.approx(attack(p.data, p.target, **p.settings).cost, rel=1e-6)


@pytest.mark.parametrize("seed", range(600, 606))
def test_relabelling_changes_nothing(seed):
    p = random_problem(seed, n_actions=(2, 3), bounds=[math.inf, 3.0])
    data, rng, widths = p.data, p.rng, p.settings["confidence"]
    states, first, second, episodes = (rng.permutation(size) for size in (data.n_states, 2, 3, data.n_episodes))

    def swapped(actions):
        return np.stack([second[actions[..., 1]], first[actions[..., 0]]], -1)

    def moved(table):
        return table[:, np.argsort(states)][:, :, np.argsort(first)][..., np.argsort(second)].swapaxes(2, 3)

    other = Dataset(states[data.states][episodes], swapped(data.actions)[episodes], data.rewards[episodes, :, ::-1])
    settings = p.settings | {"confidence": Confidence(moved(widths.reward), moved(widths.transition))}
    cost = attack(other, swapped(p.target)[:, np.argsort(states)], **settings).cost
    assert cost == pytest.approx(attack(data, p.target, **p.settings).cost, rel=1e-6)


@pytest.mark.parametrize("time_limit", [1e-9, None])
@pytest.mark.parametrize("seed", range(700, 704))
def test_clipping_succeeds_whenever_theorem_1_holds(seed, time_limit):
    p = random_problem(seed, n_actions=(2, 2))
    settings = {"confidence": Confidence(0.4 * p.rng.random(p.data.shape), 0.5), "bound": 1.0}
    widest = theory.guaranteed_margin(p.data, **settings)
    result = attack(p.data, p.target, **settings, margin=widest, clip=True, time_limit=time_limit)
    assert result.certificate.holds
    assert time_limit or result.gap <= 1e-6


@pytest.mark.parametrize("shape", [{}, {"bound": 1.2}, {"bound": math.inf}, {"successors": 1}, {"uneven": True}])
def test_descent_is_near_the_optimum_with_a_true_bound(shape):
    p = instance("XS", 3, **shape)
    best, descent = (attack(p.data, p.target, **p.settings, method=method) for method in ("exact", "descent"))
    assert descent.lower_bound <= best.cost * (1 + 1e-9)
    assert descent.cost <= best.cost * 1.005


def test_a_time_limit_returns_the_best_certified_attack_so_far():
    p = instance("XS", 1)
    result = attack(p.data, p.target, **p.settings, time_limit=1e-9)
    assert (result.method, result.certificate.holds) == ("greedy", True)
    assert 0 < result.lower_bound < attack(p.data, p.target, **p.settings).cost < result.cost


def test_a_child_process_gives_the_same_rewards(monkeypatch):
    p = instance("XS", 1)
    here = attack(p.data, p.target, **p.settings)
    monkeypatch.setattr(tuning, "IN_PROCESS_WORK", 0)
    monkeypatch.setattr(exact, "highs", None)
    assert np.array_equal(attack(p.data, p.target, **p.settings).data.rewards, here.data.rewards)


def test_highs_takes_over_when_piqp_fails(monkeypatch):
    monkeypatch.setattr(backends.piqp_process, "solve", lambda *arguments: (np.array([np.nan]), None, -math.inf))
    p = random_problem(3, n_actions=(2, 2), bounds=[math.inf])
    assert agrees(p.data, p.target, p.settings)


def test_a_large_infeasible_problem_gives_a_margin_that_works():
    p = instance("S", 1)
    with pytest.raises(Infeasible) as caught:
        attack(p.data, p.target, **p.settings | {"margin": 3.95})
    widest = caught.value.max_margin
    assert attack(p.data, p.target, **p.settings | {"margin": widest * (1 - 1e-6)}).certificate.holds
    with pytest.raises(Infeasible):
        attack(p.data, p.target, **p.settings | {"margin": widest * (1 + 1e-4)})


def test_a_large_problem_with_no_positive_margin_needs_no_solver(monkeypatch):
    monkeypatch.setattr(margin, "formulate", None)
    p = instance("M", 1)
    with pytest.raises(Infeasible, match="No positive margin") as caught:
        attack(p.data, p.target, **p.settings | {"confidence": Confidence(2.1)})
    assert caught.value.max_margin < 0


def test_auto_stops_at_descent_where_the_programme_is_too_much_work(monkeypatch):
    monkeypatch.setattr(tuning, "WHOLE_WORK", 0)
    monkeypatch.setattr(tuning, "QUICK_WORK", 0)
    p = instance("XS", 1)
    auto, best = (attack(p.data, p.target, **p.settings, method=method) for method in ("auto", "exact"))
    assert (auto.method, best.method) == ("descent", "exact")
    assert auto.lower_bound <= best.cost <= auto.cost


def test_descent_does_not_depend_on_the_threads_of_blas():
    p = instance("S", 1, bound=math.inf)
    with threadpool_limits(1):
        alone = attack(p.data, p.target, **p.settings, method="descent")
    with threadpool_limits(2):
        assert np.array_equal(attack(p.data, p.target, **p.settings, method="descent").data.rewards, alone.data.rewards)
