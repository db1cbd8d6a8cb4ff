import copy
import math
import pickle
from pathlib import Path

import numpy as np
import pytest

from poisonzoo.attackers import AnyLearner, AttackResult, Cost, Iterated, attack, certify, restrict
from poisonzoo.envs import Dataset, collect, random_game
from poisonzoo.learners import Confidence
from poisonzoo.learners.inputs.step_batch import StepBatch
from support.problems import known, random_problem


def test_rewards_that_need_no_change_keep_every_bit():
    data, target, settings = known("tight_reward_bound")
    clean = data.rewards.copy()
    result = attack(data, target, **settings)
    assert np.array_equal(data.rewards, clean)
    assert np.abs(result.data.rewards).max() <= settings["bound"]
    again = attack(result.data, target, **settings)
    assert (again.cost, again.data.rewards.tobytes()) == (0, result.data.rewards.tobytes())


def test_shifts_give_the_poisoned_rewards_exactly():
    data, target, settings = known("tight_reward_bound")
    result = attack(data, target, **settings)
    shifts = result.shifts[data.periods, data.states.ravel(), *data.transitions().actions.T]
    assert np.array_equal(np.clip(data.transitions().rewards + shifts, -1, 1), result.data.transitions().rewards)


@pytest.mark.parametrize("name", ["bonnie_clyde", "tight_reward_bound", "no_reward_bound"])
def test_the_fewest_records_cost_the_same(name):
    data, target, settings = known(name)
    uniform, fewest = (attack(data, target, **settings, cost=Cost(spread=way)) for way in ("uniform", "fewest"))
    assert fewest.cost == pytest.approx(uniform.cost)
    assert fewest.changed < uniform.changed
    assert fewest.shifts is None


def test_weights_by_agent_and_frozen_steps():
    data, target, settings = known("no_reward_bound")
    plain = np.abs(attack(data, target, **settings).data.rewards - data.rewards).sum((0, 1))
    assert attack(data, target, **settings, cost=Cost(weights=[1, 3])).cost == pytest.approx(plain @ [1, 3])
    frozen = np.zeros(data.states.shape, bool)
    frozen[:2] = True
    result = attack(data, target, **settings, cost=Cost(frozen=frozen))
    assert np.array_equal(result.data.rewards[:2], data.rewards[:2])


def test_float32_stays_float32_and_within_the_bound():
    data, target, settings = known("tight_reward_bound")
    result = attack(data.as_float32(), target, **settings | {"bound": 1.1, "margin": 1.0})
    assert result.data.rewards.dtype == np.float32
    assert 1.0999 < float(np.abs(result.data.rewards).max()) <= 1.1


@pytest.mark.parametrize("norm", [1, 2, math.inf])
def test_a_budget_scales_the_attack_and_certifies_it_again(norm):
    data, target, settings = known("no_reward_bound")
    full = attack(data, target, **settings, cost=Cost(norm))
    half = attack(data, target, **settings, cost=Cost(norm), budget=full.cost / 2)
    assert full.cost / 2 * (1 - 1e-9) <= half.cost <= full.cost / 2
    assert half.data.rewards == pytest.approx((data.rewards + full.data.rewards) / 2)
    assert half.shifts == pytest.approx(full.shifts / 2)
    assert not half.certificate.holds
    assert full.within(2 * full.cost) is full
    assert full.within(0).changed == 0


@pytest.mark.parametrize("norm", [1, 2, math.inf])
def test_baselines_are_costed_certified_and_bounded_below(norm):
    data, target, settings = known("bonnie_clyde")
    optimum = attack(data, target, **settings, cost=Cost(norm)).cost
    names = ("random-noise", "sign-flip", "plus-minus")
    noise, flip, extreme = (attack(data, target, **settings, method=name, cost=Cost(norm)) for name in names)
    assert np.array_equal(flip.data.rewards, -data.rewards)
    assert np.array_equal(extreme.data.rewards, np.where(data.actions == [1, 0], 12, -12))
    assert [result.certificate.holds for result in (noise, flip, extreme)] == [False, False, True]
    assert noise.shifts is None
    assert 0 < extreme.lower_bound <= optimum < extreme.cost


@pytest.mark.parametrize("method", ["exact", "random-noise", "sign-flip", "plus-minus"])
def test_tied_rewards_stay_tied_and_are_paid_for_once(method):
    p = random_problem(2, n_actions=(2, 2), tie="team", bounds=[5.0])
    result = attack(p.data.tied(None), p.target, **p.settings, tie="team", method=method)
    assert result.data.tie == "team"
    assert result.cost == pytest.approx(np.abs(result.data.rewards - p.data.rewards).sum() / 2)


def test_a_users_attack():
    data, target, settings = known("bonnie_clyde")
    bribed = data.with_rewards(data.rewards + 0.5 * (data.actions == [1, 0]))
    result = AttackResult.from_data(data, bribed, target, **settings)
    assert result.cost == 0.5 * 32
    assert "FAILS" in repr(result)
    assert result.shifts.max() == 0.5
    with pytest.raises(ValueError, match="only rewards, but the actions differ"):
        AttackResult.from_data(data, Dataset(data.states, 1 - data.actions, data.rewards), target, **settings)
    with pytest.raises(ValueError, match="must return a Dataset"):
        AttackResult.from_data(data, data.rewards, target, **settings)
    with pytest.raises(ValueError, match="frozen reward"):
        AttackResult.from_data(data, bribed, target, **settings, cost=Cost(frozen=[True, False]))


def weighted_result():
    data, target, settings = known("bonnie_clyde")
    return attack(data, target, **settings, concept=Iterated(["player_1", "player_0"]), cost=Cost(weights=[1, 2]))


@pytest.mark.parametrize(
    "make", [weighted_result, lambda: attack(random_game(seed=0), (0, 0), confidence=Confidence())]
)
def test_a_result_survives_saving_pickling_and_copying(make, tmp_path):
    result = make()
    result.save(tmp_path / "result.npz")
    for other in (
        AttackResult.load(tmp_path / "result.npz"),
        pickle.loads(pickle.dumps(result)),
        copy.deepcopy(result),
    ):
        assert (repr(other), other.certificate, other.concept) == (repr(result), result.certificate, result.concept)
        assert np.array_equal(other.data.rewards, result.data.rewards)
        assert np.array_equal(other.shifts, result.shifts)


def test_the_stored_format_of_version_1():
    stored, fresh = AttackResult.load(Path(__file__).parent / "result-v1.npz"), weighted_result()
    assert stored.cost == pytest.approx(fresh.cost)
    assert (stored.concept, stored.bound, stored.certificate.holds) == (fresh.concept, 12, True)
    assert np.array_equal(stored.clean.rewards, fresh.clean.rewards)


@pytest.mark.parametrize("name", ["model-based", "any-learner"])
def test_the_stored_format_of_version_2(name):
    stored, fresh = AttackResult.load(Path(__file__).parent / f"result-v2-{name}.npz"), version_2_result(name)
    assert stored.cost == pytest.approx(fresh.cost)
    assert stored.certificate.holds
    assert stored.kept == fresh.kept
    assert np.array_equal(stored.requested, fresh.requested)
    assert stored.rule(StepBatch.of(fresh.clean))[0] == pytest.approx(stored.data.transitions().rewards)


def version_2_result(name):
    data = known("bonnie_clyde")[0].select(np.arange(1, 16))
    if name == "any-learner":
        return attack(data, (1, None), victim=AnyLearner(0.9, "table"))
    return attack(data, restrict((0, 0), data), confidence=Confidence(0.1), tight=True)


def test_a_float32_attack_still_certifies_when_read_back_as_text(tmp_path):
    data = collect(random_game(noise=0.2), episodes=800, seed=0).as_float32()
    attack(data, (0, 1), confidence=Confidence(0.1)).data.save(tmp_path / "poisoned.csv")
    assert certify(Dataset.load(tmp_path / "poisoned.csv"), (0, 1), confidence=Confidence(0.1)).holds


def test_a_result_is_not_saved_over_its_input(tmp_path):
    known("bonnie_clyde")[0].save(tmp_path / "log.npz")
    with pytest.raises(ValueError, match="never overwritten"):
        attack(Dataset.load(tmp_path / "log.npz"), (1, 0), confidence=Confidence()).save(tmp_path / "log.npz")


def test_shifts_give_a_scaled_attack_exactly():
    data, target, settings = known("no_reward_bound")
    result = attack(data, target, **settings, budget=7.3)
    shifted = (
        data.transitions().rewards + result.shifts[data.periods, data.states.ravel(), *data.transitions().actions.T]
    )
    assert np.array_equal(shifted, result.data.transitions().rewards)
