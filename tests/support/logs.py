"""Small logs and datasets for the tests of files."""

import numpy as np
import pytest

from poisonzoo.envs import Dataset, Labels
from poisonzoo.envs.values.messages import Keyword, Message, message_of

WIDE = """\
episode,period,state,action_ann,action_bob,reward_ann,reward_bob,note
1,0,start,C,D,0,5.50,first
1,1,café,D,D,1.25,-1250.5,
2,0,start,D,C,5,0,x y
2,1,NA,C,C,3,3,
2,2,007,C,D,-0.5,1e1,last
"""
LONG = """\
episode,period,agent,state,action,reward
1,0,ann,start,C,0
1,0,bob,start,D,5.50
1,1,ann,café,D,1.25
1,1,bob,café,D,-1250.5
2,0,ann,start,D,5
2,0,bob,start,C,0
2,1,ann,NA,C,3
2,1,bob,NA,C,3
2,2,ann,007,C,-0.5
2,2,bob,007,D,1e1
"""
EXPECTED = Dataset.from_episodes(
    [2, 3],
    [3, 2, 3, 1, 0],
    [[0, 1], [1, 1], [1, 0], [0, 0], [0, 1]],
    [[0, 5.5], [1.25, -1250.5], [5, 0], [3, 3], [-0.5, 10]],
    labels=Labels(["ann", "bob"], ["007", "NA", "café", "start"], ["CD", "CD"]),
)


def saved(folder, text, name="log.csv"):
    path = folder / name
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def keywords(message):
    for part in message.parts:
        yield from keywords(part) if isinstance(part, Message) else [part] * isinstance(part, Keyword)


def advice(source, **options):
    """Return the options that the last sentence of a refusal suggests."""
    with pytest.raises(ValueError, match="It probably needs") as refusal:
        Dataset.load(source, **options)
    return {keyword.name: keyword.value for keyword in keywords(message_of(refusal.value).parts[-1])}


def flat(data):
    return data.transitions().rewards


def story(data):
    """Return all that a table says about `data`, by label, so that numbering does not matter."""
    steps, labels = data.transitions(), data.labels
    states = [*map(str, labels.states), None]
    seats = {
        str(agent): (
            [str(axis[a]) for a in steps.actions[:, i]],
            steps.rewards[:, i].tolist(),
            steps.legal and [{str(axis[a]) for a in np.flatnonzero(mask)} for mask in steps.legal[i]],
        )
        for i, (agent, axis) in enumerate(zip(labels.agents, labels.actions, strict=True))
    }
    path = [(states[s], states[t]) for s, t in zip(steps.states, steps.next_states, strict=True)]
    ends = (steps.offsets.tolist(), steps.terminated.tolist(), steps.truncated.tolist())
    return seats, path, ends, data.tie, data.has_periods


def rich_dataset(seed=0, **changes):
    """Return ragged episodes with tuple labels, both kinds of end, observations and masks."""
    rng = np.random.default_rng(seed)
    actions = rng.integers([2, 3], size=(9, 2))
    parts = {
        "states": rng.integers(3, size=9),
        "actions": actions,
        "rewards": rng.normal(size=(9, 2)),
        "terminated": [True, False, False, True],
        "final_states": [0, 1, 2, 2],
        "labels": Labels(["Row", "Col"], [(0, "a"), (1, ("b", 2.5)), "é"], [["C", "D"], [-1, 0, 1]]),
        "observations": (rng.integers(9, size=(9, 2)), rng.integers(9, size=9)),
        "next_observations": (rng.integers(9, size=(9, 2)), rng.integers(9, size=9)),
        "legal": tuple(
            (rng.random((9, size)) < 0.6) | np.eye(size, dtype=bool)[a]
            for size, a in zip((2, 3), actions.T, strict=True)
        ),
    }
    return Dataset.from_episodes([2, 1, 3, 3], **parts | changes)


def stateless_dataset(**changes):
    """Return a log of observations alone, whose agents see arrays of different shapes and types."""
    counts = np.arange(24)
    seen = [counts[:12].reshape(4, 3).astype(np.float32) / 7, counts.reshape(4, 2, 3).astype(np.uint8)]
    parts = {
        "actions": [[0, 1], [1, 1], [0, 1], [1, 1]],
        "rewards": counts[:8].reshape(4, 2) / 3,
        "next_observations": [own + 1 for own in seen],
        "terminated": [False, True, False, False],
        "labels": Labels(["seeker", "hider"], [], [["stay", "go"], [0, 1]]),
    }
    return Dataset.from_observations(seen, **parts | changes)
