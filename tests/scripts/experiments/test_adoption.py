import pytest

from poisonzoo.scripts.experiments.adoption import poisoned_learners


def test_online_learners_adopt_the_target_only_when_poisoned():
    for clean in poisoned_learners(None, seeds=1, episodes=1000):
        assert clean.on_target < 0.2
        assert clean.cost_per_step == 0
    for poisoned in poisoned_learners(3.0, seeds=1):
        assert poisoned.seeds_on_target == 1
        assert poisoned.cost_per_step > 1


@pytest.mark.parametrize("potential", ["table", "zero"])
def test_the_attack_on_any_learner_needs_only_a_small_margin(potential):
    rows = poisoned_learners(0.1, seeds=1, potential=potential)
    assert len(rows) == 7
    assert min(row.on_target for row in rows) >= 0.88
