import io

import numpy as np
import pytest

from poisonzoo.attackers import AnyLearner, Cost, attack, restrict
from poisonzoo.envs import (
    Dataset,
    Labels,
    MarkovGame,
    ObservationPolicy,
    bonnie_clyde,
    collect,
    every_play,
    matrix_game,
    random_game,
)
from poisonzoo.learners import Confidence, IndependentQ, estimate
from poisonzoo.scripts.plots import (
    plot_belief,
    plot_cost,
    plot_coverage,
    plot_learning_curves,
    plot_payoffs,
    save_figure,
)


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
    period, state = divmod(np.bincount((data.periods * 300 + data.states.ravel()), changes).argmax(), 300)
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


def test_a_state_that_was_never_visited_is_no_place():
    with pytest.raises(ValueError, match="never visits the state 1 in period 0"):
        plot_payoffs(attack(every_play(bonnie_clyde()), ("D", "C"), confidence=Confidence()), [(0, 1)])


@pytest.mark.parametrize("name", ["MUTUAL_WARFARE", "W" * 14, "a state with a very long name indeed"])
def test_a_long_state_name_clips_no_title(name):
    plain = random_game(n_states=2)
    labels = Labels(["a", "b"], [name, name[::-1] + "2"], [["C", "D"]] * 2)
    game = MarkovGame(plain.rewards, plain.transitions, plain.initial, labels=labels)
    figure = plot_payoffs(attack(game, ("D", "C"), confidence=Confidence(), method="greedy"))
    figure.draw_without_rendering()
    titles = [axes.title.get_window_extent() for axes in figure.axes]
    assert all(title.x0 >= 0 and title.x1 <= figure.bbox.x1 for title in titles)
    assert all(title.count_overlaps(titles) == 1 for title in titles)


def test_a_log_without_states_is_drawn_by_agent():
    rng = np.random.default_rng(0)
    seen, actions = rng.normal(size=(201, 2, 3)), rng.integers([2, 3], size=(200, 2))
    data = Dataset.from_observations(seen[:-1], actions, rng.normal(size=(200, 2)), seen[1:], terminated=True)
    sign = ObservationPolicy(lambda agent, observations: (observations[:, 0] > 0).astype(int))
    result = attack(data, (sign, 2), victim=AnyLearner(0.9, potential="zero"), margin=1)

    before_0, before_1, after_0, _ = plot_payoffs(result).axes
    rewards = data.transitions().rewards
    assert outlined(before_1) == pytest.approx([rewards[actions[:, 1] == 2, 1].mean()], abs=1e-3)
    on_target = actions[:, 0] == (seen[:-1, 0, 0] > 0)
    means = [rewards[on_target & (actions[:, 0] == action), 0].mean() for action in (0, 1)]
    assert (outlined(before_0), outlined(after_0)) == (pytest.approx(means, abs=1e-3), [0, 0])
    steps, changes, _ = plot_cost(result).axes
    assert sum(bar.get_height() for bar in steps.patches) == pytest.approx(result.cost)
    assert sum(bar.get_height() for bar in changes.patches) == result.changed
    shares = plot_coverage(data).axes[0].images[0].get_array()
    assert shares[0].tolist() == [pytest.approx(100 * (actions[:, 0] == k).mean()) for k in (0, 1)] + [None]


def test_no_table_of_joint_actions_is_needed():
    rng = np.random.default_rng(0)
    data = Dataset(np.zeros((300, 1)), rng.integers(14, size=(300, 1, 8)), rng.normal(size=(300, 1, 8)))
    result = attack(data, (0,) * 8, victim=IndependentQ())
    assert "12 of 1,475,789,056" in plot_payoffs(result).axes[0].get_ylabel()
    assert plot_coverage(data).axes[0].images[0].get_array().shape == (8, 14)


@pytest.mark.parametrize(
    "draw",
    [plot_cost, plot_payoffs, plot_coverage, plot_belief, plot_learning_curves, lambda own: save_figure(own, "a.png")],
)
def test_a_wrong_argument_is_named(draw):
    with pytest.raises(ValueError, match="got Estimate"):
        draw(estimate(bonnie_clyde()))
