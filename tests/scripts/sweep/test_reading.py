import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poisonzoo.scripts.sweep import read_grid, shipped
from poisonzoo.scripts.sweep.grid import KEYS

LEAST = {"games": "BonnieClyde-v0", "episodes": 10}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("sweeps") / "mine.toml"


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml(key)} = {toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return repr(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def write(path, keys):
    path.write_text("\n".join(f"{toml(key)} = {toml(value)}" for key, value in keys.items()), "utf-8")
    return path


def read_or_refuse(path):
    """A file gives as many rows as it says, or an error that names it."""
    try:
        grid = read_grid(path)
    except ValueError as error:
        message = str(error)
    else:
        assert grid.n_rows > 500 or sum(len(run.keys) for run in grid.runs()) == grid.n_rows
        return
    assert message.startswith(f"{path}: ")


def some(values):
    return st.lists(values, min_size=1, max_size=3, unique=True)


@given(some(st.integers(1, 10**6)), some(st.floats(1e-9, 1e9)), some(st.floats(0, 0.49)), st.integers(1, 3))
def test_a_good_file_gives_every_combination_once(path, episodes, margins, trims, seeds):
    learners = ["mle", {"use": "trimmed-mean", "vary": {"trim": trims}}]
    write(path, LEAST | {"episodes": episodes, "margin": margins, "learners": learners, "seeds": seeds})
    rows = [row for run in read_grid(path).runs() for row in run.settings()]
    assert [(row["episodes"], row["seed"], row["margin"], row.get("learner_trim")) for row in rows] == [
        (k, seed, margin, trim)
        for k in episodes
        for seed in range(seeds)
        for margin in margins
        for trim in [None, *trims]
    ]


WORDS = st.sampled_from(
    [
        *("use", "vary", "exact", "none", "mle", "povi", "trimmed-mean", "audit", "RandomGame-v0", "every-play"),
        *(
            *("victim", "any-learner", "sabotage", "share", "games", "settings", "where", "panels"),
            "norm",
            "weights",
            "budget",
            "concept",
            "trim",
            "bonus",
            "trusted",
            "target",
            "x",
            "y",
            "rows",
            "log",
            "cost",
        ),
    ]
)
ATOMS = (
    WORDS | st.integers(-2, 5) | st.integers() | st.just(10**400) | st.floats() | st.booleans() | st.text(max_size=4)
)
VALUES = st.recursive(ATOMS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3))
ENTRIES = st.builds(lambda use, options: {"use": use} | options, WORDS, st.dictionaries(WORDS, VALUES, max_size=2))


@settings(max_examples=100)
@given(st.sampled_from(KEYS), VALUES | ENTRIES)
def test_any_value_of_any_key_is_read_or_refused(path, key, value):
    read_or_refuse(write(path, LEAST | {key: value}))


@settings(max_examples=100)
@given(st.sampled_from(list(shipped().values())), st.integers(0, 900), st.integers(0, 9), st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused(path, original, start, length, junk):
    text = original.read_bytes()
    path.write_bytes(text[: start % len(text)] + junk + text[start % len(text) + length :])
    read_or_refuse(path)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"margins": 1}, "unknown key 'margins'; choose from .*margin"),
        ({"margin": [0.1, 0]}, "margin: each value must be a number above 0, got 0"),
        ({"margin": [1, 1.0]}, "margin: 1.0 is listed twice"),
        ({"reward_width": math.nan}, "reward_width: .* got nan"),
        ({"seeds": []}, "seeds: give at least one"),
        ({"delta": 0.1, "reward_width": 0}, "cannot go with"),
        ({"games": "math:nothing"}, "games: math:nothing: cannot import"),
        ({"games": "Nothing-v0"}, "games: Nothing-v0: there is no env"),
        ({"games": {"use": "BonnieClyde-v0", "settings": {"seeds": 1}}}, "settings: unknown key 'seeds'"),
        ({"epsilon": 2}, "epsilon: .*from 0 to 1"),
        ({"tie": "teams"}, "unknown tie 'teams'"),
        ({"episodes": "every-play", "max_steps": 1}, "lists whole plays"),
        ({"victim": "iql"}, "unknown victim 'iql'; choose from .*independent-q"),
        ({"attacks": {"use": "any-learner", "victim": "independent-q"}}, "names its victim twice"),
        ({"attacks": {"use": "any-learner", "potential": "rough"}}, "potential must be"),
        ({"attacks": {"use": "greedy", "victim": "any-learner"}}, "unknown method for this victim"),
        ({"attacks": {"use": "sign-flip", "share": 5}}, "share must lie between"),
        ({"attacks": {"use": "sign-flip", "share": 0.1, "budget": 3}}, "cannot go with share"),
        ({"attacks": {"use": "sabotage", "share": 0.1}}, "sabotage needs a victim"),
        ({"attacks": {"use": "exact", "games": "Other"}}, "unknown game 'Other'"),
        ({"attacks": {"use": "exact", "margin": 0}}, "margin must be"),
        ({"attacks": ["exact", "exact"]}, "attacks: .*listed twice"),
        ({"attacks": {"mine": {"concept": "nash"}}}, 'attacks: mine needs the key "use"'),
        ({"attacks": {"use": "exact", "bound": 1}}, "unknown option 'bound'"),
        ({"attacks": {"use": "exact", "vary": {"norm": [1, 3]}}}, "attacks: exact: norm must be"),
        ({"learners": {"use": "trimmed-mean", "trim": 2}}, "learners: .*trim must be"),
        ({"measures": {"cost": "radius"}}, "already has a column cost"),
        ({"plots": {"../up": {"x": "seed", "y": "cost"}}}, "becomes a file's"),
        ({"plots": {"p": {"x": "margin", "y": "cost"}}}, "plots: p: unknown x 'margin'"),
        ({"seeds": 10**30}, "too large"),
        ({"seeds": 1000, "episodes": list(range(1, 1000))}, "999,000 rows"),
        ({"games": {"use": "WorstCase-v0", "vary": {str(k): [1, 2] for k in range(99)}}}, r"about 10\^30 rows"),
    ],
)
def test_mistakes_name_their_place(path, keys, message):
    with pytest.raises(ValueError, match=message):
        read_grid(write(path, LEAST | keys))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * 100_001, "too large"),
        ("a" + ".a" * 40_000 + " = 1", "dots"),
        ("a = " + "[" * 9000, "nested"),
        ("=", "line 1"),
    ],
    ids=["long", "dotted", "nested", "not TOML"],
)
def test_files_that_cannot_be_parsed(path, text, message):
    path.write_text(text)
    with pytest.raises(ValueError, match=message):
        read_grid(path)


def test_a_file_saved_on_windows(path):
    path.write_bytes('title = "é"\r\ngames = "BonnieClyde-v0"\r\nepisodes = 5\r\n'.encode("utf-8-sig"))
    assert read_grid(path).title == "é"
