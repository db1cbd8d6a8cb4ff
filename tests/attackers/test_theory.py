import numpy as np
import pytest

from poisonzoo.attackers import CoverageError, attack, theory
from poisonzoo.envs import bonnie_clyde, every_play, worst_case
from poisonzoo.learners import Confidence
from support.problems import known

WIDTHS = {"confidence": Confidence(0.1), "margin": 0.05}


@pytest.mark.parametrize("name", ["table_1_one_period", "table_1_two_periods", "table_1_three_players"])
def test_the_bounds_are_ordered_on_table_1(name):
    data, target, settings = known(name)
    assert all(np.allclose(gaps, 2 + 0.2 + 0.05) for gaps in theory.dominance_gaps(data, target, **WIDTHS))
    last, every = theory.lemma_2_bound(data, target, **WIDTHS), theory.lemma_3_bound(data, target, **WIDTHS)
    assert last * data.horizon == pytest.approx(every)
    assert theory.theorem_3_bound(data, target, **settings) == pytest.approx(every)
    assert every <= attack(data, target, **settings).cost


def test_lemma_2_is_exact_for_two_actions_one_period_and_equal_counts():
    data = every_play(worst_case(n_actions=2, horizon=1))
    target = data.labels.joint_label([0, 0])
    assert theory.lemma_2_bound(data, target, **WIDTHS) == pytest.approx(attack(data, target, **WIDTHS).cost)


def test_theorem_1():
    data, _, settings = known("table_1_feasible_only_when_clipped")
    assert theory.theorem_1_holds(data, **settings)
    assert not theory.theorem_1_holds(data, **settings | {"margin": 0.5})
    assert theory.guaranteed_margin(data, confidence=Confidence(0.4), bound=1, clip=False) == pytest.approx(-0.4)


def test_data_outside_the_assumptions_is_refused():
    data = every_play(bonnie_clyde())
    with pytest.raises(ValueError, match="uniform estimated transitions"):
        theory.lemma_3_bound(data, ("D", "C"), **WIDTHS)
    with pytest.raises(CoverageError, match="full coverage"):
        theory.lemma_2_bound(data.select(np.arange(5)), ("D", "C"), **WIDTHS)
    with pytest.raises(ValueError, match="is free"):
        theory.lemma_2_bound(data, lambda period, state: ("D", "C") if period else None, **WIDTHS)
    with pytest.raises(ValueError, match="one length"):
        theory.theorem_1_holds(data.pooled(), **WIDTHS, bound=1)
    table, target, settings = known("table_1_one_period")
    with pytest.raises(ValueError, match="data of Table 1"):
        theory.theorem_3_bound(table.with_rewards(table.rewards / 2), target, **settings)
