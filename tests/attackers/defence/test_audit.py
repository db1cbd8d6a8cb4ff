import pickle

import numpy as np
import pytest

from poisonzoo.attackers import attack, audit, radius
from poisonzoo.attackers.defence.agreement import disagreement
from poisonzoo.envs import (
    Dataset,
    Labels,
    MarkovGame,
    MarkovGameEnv,
    Policy,
    bonnie_clyde,
    collect,
    every_play,
    random_game,
)
from poisonzoo.envs.values.steps import StateSource
from poisonzoo.learners import Confidence, estimate
from poisonzoo.scripts.benchmarks.auditing import REWARDS, logs

ENV = MarkovGameEnv(random_game(n_actions=3, n_states=5, noise=0.3))
DATA, TRUSTED = collect(ENV, episodes=2000, seed=0), collect(ENV, episodes=20, seed=1)
TARGET = np.random.default_rng(0).integers(3, size=(3, 5, 2))


@pytest.mark.parametrize("kind", REWARDS)
def test_clean_logs_raise_no_alarm(kind):
    rng = np.random.default_rng(7)
    assert not any(audit(logs(kind, rng, records)[0]).suspicious for records in (2, 5, 10, 50))


@pytest.mark.parametrize("seed", range(5))
def test_equal_leads_by_design_raise_no_alarm(seed):
    rng, actions = np.random.default_rng(seed), np.stack(np.indices((2, 2, 2)), -1)
    crowding = (actions[..., None] == actions[..., None, :]).sum(-1) * rng.integers(1, 4, 2)[actions]
    for rewards in (rng.integers(100, size=(8, 1, 1, 1, 1)) - crowding, rng.normal(size=(8, 1, 1, 1, 1)) - actions):
        assert not audit(every_play(MarkovGame(rewards[None], [], np.full(8, 1 / 8)))).suspicious


@pytest.mark.parametrize("concept", ["dominant", "nash"])
@pytest.mark.parametrize("width", [0, 0.1, 0.5 / np.sqrt(estimate(DATA).counts + 1)], ids=["none", "even", "by count"])
def test_the_margin_of_an_optimal_attack_shows(concept, width):
    result = attack(DATA, TARGET, confidence=Confidence(width, width), margin=0.05, concept=concept)
    report = audit(result.data)
    assert report.suspicious
    assert report.bunch.lead == pytest.approx(0.05 + (2 * width if np.isscalar(width) else 0), abs=1e-6)
    assert report.radius.radius == radius(result.data).radius


def test_a_margin_off_the_grid_of_integer_payoffs_shows():
    data = every_play(bonnie_clyde())
    report = audit(attack(data, ("D", "C"), confidence=Confidence(0.1, 0.1), margin=0.01, bound=12).data)
    assert (audit(data).suspicious, report.suspicious, report.bunch.lead) == (False, True, pytest.approx(0.21))


def test_arbitrary_widths_must_be_given():
    confidence = Confidence(np.random.default_rng(0).uniform(0, 0.3, DATA.shape))
    poisoned = attack(DATA, TARGET, confidence=confidence).data
    assert not audit(poisoned).suspicious
    assert audit(poisoned, confidence=confidence).suspicious


def test_a_trusted_sample_exposes_a_shift_that_leaves_no_bunch():
    shifted = DATA.with_rewards(DATA.rewards + 0.3 * (DATA.actions == 0))
    assert [audit(DATA, TRUSTED).suspicious, audit(shifted).suspicious] == [False, False]
    report = pickle.loads(pickle.dumps(audit(shifted, TRUSTED)))
    assert repr(report).startswith("Audit: suspicious\n  the rewards disagree with the trusted sample (p = 0.001)")


@pytest.mark.parametrize("kind", ["normal noise", "win or lose"])
def test_the_p_value_is_honest(kind):
    rng = np.random.default_rng(0)
    values = np.array([disagreement(*logs(kind, rng, 10), 99) for _ in range(300)])
    assert np.mean(values <= 0.1) <= 0.15  # Three standard errors.
    assert np.mean(values <= 0.5) >= 0.4


def test_the_trusted_sample_is_matched_by_label():
    own = DATA.labels
    labels = Labels(own.agents[::-1], own.states[::-1], [axis[::-1] for axis in own.actions])
    turned = Dataset(4 - TRUSTED.states, 2 - TRUSTED.actions[..., ::-1], TRUSTED.rewards[..., ::-1], labels=labels)
    assert audit(DATA, turned).disagreement == pytest.approx(audit(DATA, TRUSTED).disagreement)


def test_rounding_to_float32_is_no_disagreement():
    data = collect(MarkovGameEnv(random_game()), episodes=500, seed=0)
    assert audit(data, data.select(range(20)).with_rewards(data.rewards[:20].astype(np.float32))).disagreement == 1


def test_bad_arguments():
    strange = Labels(DATA.labels.agents, "abcde", DATA.labels.actions)
    for arguments, options, cause in [
        ([bonnie_clyde()], {}, "must be a Dataset"),
        ([DATA, TRUSTED.pooled()], {}, "no periods"),
        ([DATA, Dataset(TRUSTED.states, TRUSTED.actions, TRUSTED.rewards, labels=strange)], {}, "shares no"),
        ([DATA], {"level": 0}, "level"),
        ([DATA], {"level": "abc"}, "level"),
        ([DATA.with_rewards(np.full(DATA.rewards.shape, 1e308))], {}, "rescale"),
        ([DATA], {"confidence": 0.1}, "Confidence"),
    ]:
        with pytest.raises(ValueError, match=cause):
            audit(*arguments, **options)


def test_a_large_trusted_sample_exposes_poison_in_a_few_cells():
    game = random_game(n_states=30, noise=0.1)
    data, trusted = (collect(game, episodes=1000, seed=seed) for seed in (0, 1))
    rewards = data.rewards.copy()
    rewards[data.states[:, 0] < 4, 0] += 100
    assert audit(data.with_rewards(rewards), trusted).disagreement < 0.005 < audit(data, trusted).disagreement


STAG_HUNT = np.array([[[4, 4], [0, 3]], [[3, 0], [3, 3]]])


def one_period_log(rewards, episodes, seed):
    game = MarkovGame(rewards[None], [], np.full(len(rewards), 1 / len(rewards)))
    return collect(game, episodes=episodes, seed=seed)


@pytest.mark.parametrize("episodes", [25, 600], ids=["thin", "covered"])
@pytest.mark.parametrize("tables", ["stag hunt", "integers", "reals"])
@pytest.mark.parametrize("pay", ["by state", "by agent", "real", "round"])
def test_a_base_pay_raises_no_alarm(pay, tables, episodes):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        payoffs = {
            "stag hunt": STAG_HUNT,
            "integers": rng.integers(4, size=(6, 2, 2, 2)),
            "reals": rng.random((2, 2, 2)),
        }
        base = {
            "by state": rng.integers(1000, size=(6, 1, 1, 1)) / 100,
            "by agent": rng.integers(1000, size=(6, 1, 1, 2)) / 100,
            "real": rng.normal(size=(6, 1, 1, 2)),
            "round": 30 * rng.integers(100, size=(6, 1, 1, 1)),
        }
        assert not audit(one_period_log(payoffs[tables] + base[pay], episodes, seed)).suspicious


ROUNDINGS = {
    "four decimals": lambda rewards: rewards.round(4),
    "one decimal": lambda rewards: rewards.round(1),
    "cut off": lambda rewards: np.trunc(rewards * 100) / 100,
    "three digits": np.vectorize(lambda reward: float(f"{reward:.3g}")),
    "then float32": lambda rewards: rewards.round(3).astype(np.float32),
}


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_rounding_either_log_is_no_disagreement_and_hides_no_poison(rounding):
    data, trusted = (collect(random_game(), episodes=size, seed=size) for size in (500, 30))
    rounded_data, rounded_trusted = (own.with_rewards(ROUNDINGS[rounding](own.rewards)) for own in (data, trusted))
    assert disagreement(data, rounded_trusted, 199) == disagreement(rounded_data, trusted, 199) == 1
    poisoned = data.with_rewards(data.rewards + 0.2 * (data.actions == 0))
    assert disagreement(poisoned, rounded_trusted, 199) == 0.005


def test_whole_payoffs_are_not_taken_for_rounded_ones():
    data, trusted = (collect(bonnie_clyde(), episodes=size, seed=size) for size in (500, 30))
    assert disagreement(data.with_rewards(data.rewards + 0.01 * (data.actions == 0)), trusted, 199) == 0.005


def aggregated_logs(chance, state_fn):
    """A game whose second state is its first action and pays that much, played uniformly and with another chance."""
    rewards = np.zeros((2, 2, 2, 1))
    rewards[1, 1] = 1
    game = MarkovGame(rewards, np.broadcast_to(np.eye(2), (1, 2, 2, 2)), [1, 0], noise=0.1)
    other = Policy([np.broadcast_to([chance, 1 - chance], (2, 2, 2))])
    logs = collect(game, episodes=1000, seed=0), collect(game, other, episodes=60, seed=1)
    source = state_fn and StateSource("function", state_fn)
    return [
        Dataset.from_episodes(own.lengths, [0] * own.n_steps, steps.actions, steps.rewards, state_source=source)
        for own, steps in ((own, own.transitions()) for own in logs)
    ]


@pytest.mark.parametrize(("state_fn", "cause"), [(len, "only a summary"), (None, "how that state was reached")])
def test_aggregated_states_and_another_policy_are_refused(state_fn, cause):
    with pytest.raises(ValueError, match=f"another policy, and .*{cause}"):
        audit(*aggregated_logs(0.9, state_fn))
    data, trusted = aggregated_logs(0.5, state_fn)
    assert not audit(data, trusted).suspicious
    assert audit(data.with_rewards(data.rewards + 1), trusted).suspicious


@pytest.mark.parametrize("state_fn", [None, lambda seen: seen["player_0"] % 5], ids=["states", "a lossless function"])
def test_with_whole_states_another_policy_is_a_fair_witness(state_fn):
    data = collect(ENV, episodes=500, seed=0, state_fn=state_fn)
    trusted = collect(ENV, (0, 1), episodes=20, seed=1, state_fn=state_fn)
    assert not audit(data, trusted).suspicious
    assert audit(data.with_rewards(data.rewards + 0.5), trusted).suspicious


def episodes_with_hidden_level(n_episodes, seed, bonus=0.0):
    """One state hides a level that lasts for the whole episode, so an episode's rewards are alike."""
    rng = np.random.default_rng(seed)
    actions = rng.integers(2, size=(n_episodes, 80, 1))
    rewards = rng.normal(size=(n_episodes, 1, 1)) + rng.normal(0, 0.1, actions.shape) + bonus * actions
    steps = np.zeros(actions.size, int), actions.reshape(-1, 1), rewards.reshape(-1, 1)
    return Dataset.from_episodes([80] * n_episodes, *steps, state_source=StateSource("function"))


def test_rewards_that_are_alike_within_an_episode_raise_no_alarm_but_poison_does():
    clean, samples = episodes_with_hidden_level(80, 0), [episodes_with_hidden_level(12, seed) for seed in range(1, 41)]
    alarming_by_record = [sample for sample in samples if disagreement(clean, sample, 199) <= 0.005]
    assert alarming_by_record
    assert not any(audit(clean, sample).suspicious for sample in alarming_by_record)
    assert audit(episodes_with_hidden_level(80, 0, bonus=4), samples[0]).suspicious
