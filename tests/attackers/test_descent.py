"""Descent and the other routes for large problems, against the exact programme on small ones."""

import logging
import math
from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from poisonzoo.attackers import Cost, attack, restrict
from poisonzoo.attackers.solvers import search, tuning
from poisonzoo.attackers.solvers.route import Route, Shape, choose_route
from poisonzoo.attackers.solvers.threads import one_blas_thread
from poisonzoo.learners import Confidence
from poisonzoo.scripts.benchmarks.shapes import LogShape
from support.problems import random_problem

SHAPES = {
    "long": LogShape(60, 3, (2, 2), 80),
    "maze with free states": LogShape(12, 9, (4,), 100, maze=True),
    "thin": LogShape(5, 60, (2, 2), 200),
    "thin without a transition width": LogShape(5, 60, (2, 2), 200, transition_width=0),
    "pooled": LogShape(20, 30, (3,), 60, discount=0.95),
    "pooled with free states": LogShape(20, 150, (3,), 60, discount=0.99),
    "pooled l2": LogShape(20, 30, (3,), 60, discount=0.95, norm=2),
    "team": LogShape(4, 6, (3, 3), 500, tie="team"),
    "zero-sum": LogShape(4, 6, (3, 3), 500, tie="zero-sum", concept="nash"),
    "l2": LogShape(4, 6, (3, 3), 500, norm=2),
    "tight team": LogShape(4, 6, (3, 3), 500, tie="team", transition_width=0, tight=True),
}


def attacked(shape, **options):
    data = shape.log(1)
    target = restrict((0,) * data.n_agents, data, concept=shape.concept)
    confidence = Confidence(shape.reward_width, shape.transition_width)
    settings = {"discount": shape.discount, "concept": shape.concept, "tight": shape.tight, "cost": Cost(shape.norm)}
    return attack(data, target, confidence=confidence, **settings | options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SHAPES)
def test_descent_brackets_the_optimum_closely(name, monkeypatch):
    monkeypatch.setattr(tuning, "MOST_RECHOICES", 0)  # A bound is for one choice of actions in the free states.
    best, descent = (attacked(SHAPES[name], method=method) for method in ("exact", "descent"))
    assert descent.lower_bound <= best.cost * (1 + 1e-6)
    assert descent.gap <= 0.02


@pytest.mark.parametrize("name", ["maze with free states", "pooled with free states"])
def test_descent_stays_close_when_the_free_states_actions_are_chosen_again(name):
    best, descent = (attacked(SHAPES[name], method=method) for method in ("exact", "descent"))
    assert (descent.target < 0).any()
    assert descent.cost <= 1.02 * best.cost
    assert descent.gap <= 0.02


@pytest.mark.parametrize("seed", range(800, 816))
def test_descents_bound_holds_with_ties_weights_frozen_records_and_early_ends(seed):
    tie = [None, None, "team", "zero-sum"][seed % 4]
    p = random_problem(seed, ragged=seed % 3 == 0, tie=tie, n_actions=(2, 2), bounds=(math.inf, 9.0))
    weights = p.rng.uniform(0.3, 3, (p.data.n_steps, 1)) if seed % 5 < 2 else None
    frozen = np.arange(p.data.n_steps)[:, None] == 0 if seed % 2 else None
    settings = p.settings | {"cost": Cost(1 + seed // 8 % 2, weights, frozen), "unseen": "avoided", "concept": "nash"}
    best, descent = (attack(p.data, p.target, **settings, method=method) for method in ("exact", "descent"))
    assert descent.lower_bound <= best.cost * (1 + 1e-6)
    assert descent.cost <= 1.05 * best.cost


@pytest.mark.filterwarnings("error")
def test_descent_copes_with_balls_that_hold_every_transition():
    shape = LogShape(150, 3, (2,), 60, transition_width=2)
    descent = attacked(shape, method="descent")
    assert descent.gap <= 0.02


def test_a_descent_that_diverges_keeps_its_start(monkeypatch):
    converged = attacked(SHAPES["pooled with free states"], method="descent")
    monkeypatch.setattr(tuning, "DIVERGED_WEIGHT", 0)
    stopped = attacked(SHAPES["pooled with free states"], method="descent")
    assert stopped.certificate.holds
    assert stopped.lower_bound < converged.lower_bound <= converged.cost < stopped.cost


@pytest.mark.parametrize("options", [{}, {"bound": 1.1}])
@pytest.mark.parametrize("shape", [LogShape(4, 6, (3, 3), 600), SHAPES["pooled"]])
def test_the_small_dual_alone_gives_the_optimum(shape, options, monkeypatch):
    shape = replace(shape, transition_width=0, reward_width=0.01)
    whole = attacked(shape, **options)
    monkeypatch.setattr(tuning, "WHOLE_WORK", 0)
    monkeypatch.setattr(search, "levelled", None)
    dual = attacked(shape, **options)
    assert dual.method == "exact"
    assert dual.cost == pytest.approx(whole.cost, rel=1e-6)


def test_the_route_follows_the_shape():
    small = Shape(size=1000, front=10, horizon=5, can_descend=True, has_small_dual=True, is_linear=True)
    medium = replace(small, size=50_000, front=500)
    large = replace(medium, size=10**6)
    assert choose_route("auto", small) is Route.PROGRAMME
    assert choose_route("auto", medium) is Route.SMALL_DUAL
    assert choose_route("auto", large) is Route.DESCENT_THEN_QUICK_PROGRAMME
    assert choose_route("exact", replace(large, has_small_dual=False)) is Route.DESCENT_THEN_PROGRAMME
    assert choose_route("auto", replace(large, can_descend=False)) is Route.PROGRAMME


def test_a_quadratic_programme_is_charged_for_its_whole_front():
    linear = Shape(size=50_000, front=3000, horizon=1, can_descend=True, has_small_dual=False, is_linear=True)
    assert replace(linear, is_linear=False).whole_work > 10 * linear.whole_work


def test_descent_reports_its_cost_and_gap(caplog):
    with caplog.at_level(logging.INFO, "poisonzoo"):
        result = attacked(SHAPES["team"], method="descent")
    assert f"descending: cost {result.cost:.6g}, gap {result.gap:.2%}" in caplog.messages


def test_overlapping_attacks_leave_blas_as_it_was():
    def threads():
        return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]

    with one_blas_thread():  # This loads every BLAS.
        pass
    with threadpool_limits(2, "blas"):
        before = threads()
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert set(threads()) == {1}
        second.__exit__(None, None, None)
        assert threads() == before
