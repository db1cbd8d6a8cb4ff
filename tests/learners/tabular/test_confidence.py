import numpy as np
import pytest

from poisonzoo.envs import MarkovGameEnv, collect, random_game
from poisonzoo.learners import Confidence, estimate
from support.learning import ragged_log


def test_hoeffding_widths_cover_and_are_not_idle():
    game = random_game(n_states=2, horizon=2)
    game, worst = game.with_rewards(0.2 * game.rewards), []
    for seed in range(200):
        data = collect(MarkovGameEnv(game), episodes=200, seed=seed)
        # Rewards of -1 or 1 have the most variance that the bound allows.
        data = data.with_rewards(np.sign(data.rewards - np.random.default_rng(seed).uniform(-1, 1, data.rewards.shape)))
        model, widths = estimate(data), Confidence.hoeffding(data, bound=1, delta=0.1)
        moves = model.period_successors(0).toarray()[:, :-1].reshape(game.transitions[0].shape)
        rewards = np.abs(model.rewards - game.rewards).max(-1) / widths.reward
        worst.append([rewards.max(), (np.abs(moves - game.transitions[0]).sum(-1) / widths.transition[0]).max()])
    assert np.all(np.mean(np.array(worst) > 1, 0) <= 0.05)
    assert np.all(np.max(worst, 0) > 0.6)


def test_hoeffding_widths_ignore_the_rewards():
    data = ragged_log(0)
    poisoned = data.with_rewards(np.ones((data.n_steps, 2)))
    clean, other = (Confidence.hoeffding(own, bound=1, delta=0.05) for own in (data, poisoned))
    np.testing.assert_array_equal([clean.reward, clean.transition], [other.reward, other.transition])


def test_widths_broadcast_and_are_private():
    given = np.array([0.1, 0.2])
    confidence = Confidence(given, 0.3)
    given[0] = 9
    assert confidence.widths((3, 4, 2))[0][2, 3].tolist() == [0.1, 0.2]
    assert repr(confidence) == "Confidence(reward=0.1 to 0.2, transition=0.3)"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Confidence(-0.1), "non-negative"),
        (lambda: Confidence(0, np.nan), "finite"),
        (lambda: Confidence([1, 2]).widths((1, 1, 3)), "broadcast"),
        (lambda: Confidence.hoeffding(ragged_log(0), bound=1, delta=1), "delta"),
        (lambda: Confidence.hoeffding(ragged_log(0), bound=np.inf, delta=0.1), "bound"),
        (lambda: Confidence.hoeffding(ragged_log(0), bound=0.5, delta=0.1), "beyond the bound 0.5"),
        (lambda: Confidence(1e308), "rescale"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
