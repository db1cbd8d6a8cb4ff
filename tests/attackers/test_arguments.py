import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from poisonzoo.attackers import Cost, CoverageError, Infeasible, Iterated, attack, restrict
from poisonzoo.envs import Dataset, Policy, bonnie_clyde, every_play
from poisonzoo.learners import Confidence, estimate
from poisonzoo.learners.inputs.targets import resolve

DATA = every_play(bonnie_clyde())
GOOD = {"data": DATA, "target": ("D", "C"), "confidence": Confidence(0.1)}
POOLED = Dataset.from_transitions([0, 0], [[0], [1]], [[0], [1]], [0, 0])
CROWD = Dataset(np.zeros((1, 1), int), np.ones((1, 1, 40), int), np.zeros((1, 1, 40)))


def test_every_form_of_target():
    indices = np.tile([1, 0], (2, 3, 1))
    forms = [
        ("D", "C"),
        ["D", "C"],
        np.array(["D", "C"]),
        dict(zip(DATA.labels.agents[::-1], "CD", strict=True)),
        indices,
        Policy.from_actions(indices, labels=DATA.labels),
        lambda period, state: ("D", "C"),
    ]
    assert all(np.array_equal(resolve(form, DATA).actions, DATA.stages.rows(indices)) for form in forms)
    indices[0] = -1
    assert np.array_equal(resolve(lambda period, state: ("D", "C") if period else None, DATA).array, indices)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": ("D", "X")}, "'X' is not a known action of .*choose from 'C', 'D'"),
        ({"target": (1, 0)}, "1 is not a known action"),
        ({"target": ("D",)}, "one action for each"),
        ({"target": "DC"}, "one label per agent"),
        ({"target": [[[1, 0]] * 3] * 2}, r"np.array\(target\)"),
        ({"concept": Iterated}, "concept must be one of"),
        ({"discount": None}, "discount must lie"),
        ({"budget": "3"}, "budget must be"),
        ({"target": np.zeros((2, 2, 2), int)}, r"shape \(H, S, n\)"),
        ({"target": np.full((2, 3, 2), 2)}, "indices below"),
        ({"target": np.tile([0, -1], (2, 3, 1))}, "free all or none"),
        ({"target": lambda period, state: None}, "nothing to install"),
        ({"target": lambda period, state: ("D", "?")}, "period 0, state 0: '\\?'"),
        ({"target": Policy([np.full((2, 3, 2), 0.5)] * 2)}, "must be pure"),
        ({"data": DATA.rewards}, "expected a Dataset"),
        ({"data": estimate(DATA)}, "expected a Dataset"),
        ({"data": DATA.with_rewards(np.sign(DATA.rewards) * 1e308), "bound": math.inf}, "rescale"),
        ({"data": CROWD, "target": (1,) * 40}, "too large: 40 agents"),
        ({"confidence": 0.1}, "must be a Confidence"),
        ({"confidence": Confidence(np.ones(5))}, "broadcast"),
        ({"margin": 0}, "margin must be a positive"),
        ({"margin": math.nan}, "margin must be a positive"),
        ({"bound": 10}, r"reward -11\.0 .*period 1.* beyond the bound"),
        ({"bound": -1}, "bound must be a positive"),
        ({"method": "fast"}, "method must be one of"),
        ({"concept": "pareto"}, "concept must be one of"),
        ({"concept": Iterated(["nobody", "else"])}, "agents do not match"),
        ({"unseen": "ignore"}, "unseen must be"),
        ({"discount": 2}, "discount must lie"),
        ({"budget": -1}, "budget must be"),
        ({"time_limit": 0}, "time_limit must be"),
        ({"tie": "zero-sum"}, "must be tied"),
        ({"clip": "False", "bound": 12}, "clip must be True or False"),
        ({"cost": 2}, "must be a Cost"),
        ({"cost": Cost(weights=[1, 2, 3])}, "weights must have shape"),
        ({"method": "plus-minus"}, "needs a finite"),
        ({"method": "greedy", "cost": Cost(2)}, 'method="greedy" does not support norm=2'),
        ({"method": "descent", "clip": True, "bound": 12}, 'method="descent" does not support clip=True'),
        ({"cost": Cost(2), "clip": True, "bound": 12}, "clip=True does not support norm=2"),
        ({"data": DATA.pooled(), "discount": 0.9}, "one agent only"),
        ({"data": POOLED, "target": (0,)}, "needs a discount below 1"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        attack(**GOOD | change)


@pytest.mark.parametrize(
    "arguments",
    [{"norm": 3}, {"weights": [1, 0]}, {"weights": [1e308]}, {"frozen": [2]}, {"norm": 2, "spread": "fewest"}],
)
def test_bad_costs_are_named(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments)).removesuffix("s")):
        Cost(**arguments)


def test_missing_cells_are_counted_and_named_with_the_ways_out():
    thin = DATA.select(np.arange(15))
    thin = thin.select(~((thin.states[:, 1] == 1) & (thin.actions[:, 1] == [0, 1]).all(-1)))
    with pytest.raises(
        CoverageError, match=r"(?s)1 of the cells.*period 1, state .*\(C, D\).*restrict.*avoided"
    ) as caught:
        attack(**GOOD | {"data": thin})
    assert pickle.loads(pickle.dumps(caught.value)).count == 1
    assert attack(**GOOD | {"data": thin}, unseen="avoided").certificate.holds
    assert attack(**GOOD | {"data": thin}, concept="nash").certificate.holds
    kept = restrict(("D", "C"), thin, unseen="error")
    assert (kept.share, kept.share_by_visits) == (3 / 4, 1 - 3 / 28)
    assert attack(**GOOD | {"data": thin, "target": kept}).unseen == "error"


def test_frozen_records_can_make_an_attack_infeasible():
    with pytest.raises(Infeasible) as caught:
        attack(**GOOD, cost=Cost(frozen=True))
    assert pickle.loads(pickle.dumps(caught.value)).max_margin < 0


LABELS = st.sampled_from(["C", "D", "", 0, 1, None, 1.5, ("C",)])


@given(st.recursive(LABELS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(LABELS, inner, max_size=2)))
def test_any_target_is_resolved_rightly_or_refused(target):
    if isinstance(target, list) and len(target) == 2 and all(part in ("C", "D", None) for part in target):
        assert resolve(target, DATA).array[1, 2].tolist() == [[None, "C", "D"].index(part) - 1 for part in target]
    else:
        with pytest.raises(ValueError, match=r"action|agent"):
            resolve(target, DATA)
