import pickle

import numpy as np
import pytest

from poisonzoo.attackers import attack, audit, radius
from poisonzoo.attackers.defence.agreement import disagreement
from poisonzoo.envs import Dataset, Labels, MarkovGame, MarkovGameEnv, bonnie_clyde, collect, every_play, random_game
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
