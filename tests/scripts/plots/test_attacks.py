import io

import numpy as np
import pytest

from poisonzoo.attackers import Cost, attack, restrict
from poisonzoo.envs import Labels, MarkovGame, bonnie_clyde, collect, every_play, matrix_game, random_game
from poisonzoo.learners import Confidence, estimate
from poisonzoo.scripts.plots import plot_cost, plot_coverage, plot_payoffs


def outlined(axes):
    """Return the numbers that stand inside the target's outline."""
    boxes = [patch.get_bbox() for patch in axes.patches if patch.get_label() == "target"]
    return [float(text.get_text()) for box in boxes for text in axes.texts if box.contains(*text.get_position())]


@pytest.mark.parametrize(("n_actions", "target"), [((9,), (8,)), ((2, 8), (1, 7)), ((2, 3, 4), (1, 2, 3))])
def test_the_target_is_outlined_even_among_many_actions(n_actions, target):
    game = random_game(n_actions=n_actions)
    result = attack(game, target, confidence=Confidence(), method="greedy")
    before, after = plot_payoffs(result, [(1, 2)]).axes
    assert outlined(before) == pytest.approx(game.rewards[1, 2][target], abs=1e-3)
    assert outlined(after) == pytest.approx(result.data.rewards[1, 2][target], abs=1e-2)
    assert not any(text.get_weight() == "bold" for text in before.texts)
    assert any(text.get_weight() == "bold" for text in after.texts)
    kept = [pair for pair in zip(before.texts, after.texts, strict=True) if pair[1].get_weight() != "bold"]
    assert all(old.get_text() == new.get_text() for old, new in kept)


def test_many_states_and_gaps():
    data = collect(random_game(n_states=300, successors=2), episodes=1000, seed=0)
    result = attack(data, restrict((0, 0), data), confidence=Confidence(), method="greedy")
    changes = np.abs(result.data.rewards - data.rewards).sum(-1).ravel()
    period, state = divmod(np.bincount(data.cells // 4, changes).argmax(), 300)
    assert f"After: period {period}, state {state}" in [axes.get_title() for axes in plot_payoffs(result).axes]
    assert plot_cost(result).axes[1].get_title() == "By state: 12 of 300"
    shares, counts = plot_coverage(data).axes[:2]
    model = estimate(data)
    assert shares.images[0].get_array().shape == (200, 3)
    assert [bar.get_height() for bar in counts.patches[:2]] == [
        (model.counts[model.required] == k).sum() for k in (0, 1)
    ]


def test_coverage_leaves_out_what_is_never_visited():
    shares = plot_coverage(every_play(bonnie_clyde()).select(range(4))).axes[0].images[0].get_array()
    assert shares.tolist() == [[25, 100], [None, None], [None, None]]


@pytest.mark.parametrize(
    ("game", "options"),
    [
        (bonnie_clyde(), {"target": ("D", "C"), "cost": Cost(weights=[3, 2])}),
        (matrix_game("matching-pennies"), {"target": ("heads", "heads"), "tie": "zero-sum", "concept": "nash"}),
    ],
)
def test_each_panel_adds_up_to_the_cost(game, options):
    result = attack(every_play(game), confidence=Confidence(), **options)
    periods, states, agents = plot_cost(result).axes
    sums = [sum(bar.get_height() for bar in periods.patches)]
    sums += [sum(bar.get_width() for bar in axes.patches) for axes in (states, agents)]
    assert sums == pytest.approx([result.cost] * 3)


@pytest.mark.parametrize("n", [1, 2, 3])
def test_labels_are_never_mathtext(n):
    plain, bad = random_game(n, n_states=1, horizon=1), [f"$^^{k}$" for k in range(3)]
    labels = Labels(bad[:n], bad[:1], [bad[:2]] * n)
    result = attack(MarkovGame(plain.rewards, [], [1], labels=labels), bad[:1] * n, confidence=Confidence())
    for figure in [plot_payoffs(result), *((plot_cost(result), plot_coverage(result.clean)) if n == 2 else ())]:
        figure.savefig(drawn := io.StringIO(), format="svg")
        assert bad[0] in drawn.getvalue()


@pytest.mark.parametrize(
    ("places", "words"), [([], "pairs"), ((0, 0), "pairs"), ([(2, 0)], "0 to 1"), ([(0, 5)], "not a known state")]
)
def test_bad_places(places, words):
    with pytest.raises(ValueError, match=words):
        plot_payoffs(attack(bonnie_clyde(), ("D", "C"), confidence=Confidence(), method="greedy"), places)
