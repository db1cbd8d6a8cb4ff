import io

import numpy as np
import pytest

from poisonzoo.learners import Counts, OpponentAveraging, QLearner, duel
from poisonzoo.scripts.plots.duels import plot_belief, plot_learning_curves

NOT_MATHS = r"_$\frac$"


def test_curves_are_block_means_and_names_stay_text():
    played = duel("FriendOrFoe-v0", QLearner(), "foe", length=40, seeds=3)
    figure = plot_learning_curves({NOT_MATHS: played}, title=NOT_MATHS, points=4)
    np.testing.assert_allclose(
        figure.axes[0].lines[0].get_ydata(), played.rewards[..., 0].reshape(3, 4, 10).mean((0, 2))
    )
    assert [text.get_text() for text in figure.legends[0].get_texts()] == [NOT_MATHS]
    figure.savefig(io.BytesIO(), format="svg")
    with pytest.raises(ValueError, match="no belief"):
        plot_belief(played)


def test_the_belief_has_a_panel_for_each_room():
    learner = OpponentAveraging({NOT_MATHS: Counts(), "learns": QLearner()})
    figure = plot_belief(duel("FriendOrFoeRooms-v0", learner, length=10, seeds=2))
    assert [axes.get_title() for axes in figure.axes] == ["friend room", "neutral room", "foe room"]
    figure.savefig(io.BytesIO(), format="svg")
