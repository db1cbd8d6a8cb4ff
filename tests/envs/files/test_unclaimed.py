"""A column that nothing claims, and that could be the state, an end flag or an action, is named in a refusal."""

import numpy as np
import pandas as pd
import pytest

from poisonzoo.envs import Dataset
from support.logs import advice, saved, story

NAMES = [
    *("xyz", "Column 7", "info", "note", "comments", "env_id", "role", "session", "subject_id", "rt", "timestamp"),
    *("index", "score", "total", "last_action", "user_quit", "stop", "weight", "version", "tie", "legal", "zone"),
]
STATES = [range(9), ["hall", "in jail", "NA"], ["(0, 1)", "(1, 1)", "(2, 0)"], [101, 205, 307], [0.5, 1.5, 2.25]]
TRIES = 2
FLAGS = [(0, 1), (False, True), ("no", "yes"), ("", "x"), ("running", "over"), ("FALSCH", "WAHR"), (1, 0)]
"""How a step that goes on, and one that ends, are marked."""


def random_log(rng):
    """Return a table with the usual names. Its first state comes back, and its first episode has three steps."""
    lengths = [3, *rng.integers(1, 5, rng.choice([1, 2, 5, 40]))]
    n_steps = sum(lengths)
    labels = np.array(STATES[rng.integers(len(STATES))], object)
    states = rng.choice(labels, n_steps)
    states[:3] = labels[[1, 1, 2]]
    frame = pd.DataFrame({"episode": np.repeat(range(len(lengths)), lengths)})
    frame["period"] = frame.groupby("episode").cumcount()
    frame["state"] = states.astype(str)
    agents = ["ann", "bob", "cy"][: rng.integers(1, 4)]
    choices = [["C", "D"], [0, 1, 2]][rng.integers(2)]
    for agent in agents:
        frame[f"action_{agent}"] = [*choices, *rng.choice(choices, n_steps - len(choices))]
    shape = rng.choice(["wide", "long", "team"])
    paid = ["reward"] if shape == "team" else [f"reward_{agent}" for agent in agents]
    frame[paid] = rng.normal(size=(n_steps, len(paid))).round(2)
    is_last = frame.episode != frame.episode.shift(-1)
    frame["terminated"] = is_last & (frame.episode % 3 != 1)
    if shape == "long":
        frame = pd.wide_to_long(frame, ["action", "reward"], ["episode", "period"], "agent", "_", ".+").reset_index()
    return frame


def without_episodes(frame):
    """Return the log with a flag at every end, and the order of the rows in place of episodes and periods."""
    is_last = frame.period == frame.groupby("episode").period.transform("max")
    return frame.assign(terminated=is_last).drop(columns=["episode", "period"])


def play(path, **options):
    """Return all that a table says, but for the names of its agents."""
    seats, *rest = story(Dataset.load(path, **options))
    return list(seats.values()), rest


def assert_named_and_read(folder, frame, column, name, truth, **right_options):
    """The refusal names the column, and its options give the truth. If it is in doubt, it offers the right one too."""
    expected = play(saved(folder, truth.to_csv(index=False)))
    path = saved(folder, frame.rename(columns={column: name}).to_csv(index=False))
    with pytest.raises(ValueError, match=f"'{name}'") as refusal:
        Dataset.load(path)
    options = advice(path)
    if " or the option " in str(refusal.value) or "ignore" in options:
        assert f"the option {next(iter(right_options))}" in str(refusal.value)
        options = right_options
    assert play(path, **options) == expected


@pytest.mark.parametrize("name", NAMES)
def test_a_renamed_state_is_named_and_then_read(tmp_path, name):
    rng = np.random.default_rng([0, *name.encode()])
    for _ in range(TRIES):
        frame = random_log(rng)
        assert_named_and_read(tmp_path, frame, "state", name, frame, state=name)


@pytest.mark.parametrize("name", NAMES)
def test_a_renamed_end_flag_is_named_and_then_read(tmp_path, name):
    rng = np.random.default_rng([1, *name.encode()])
    for _ in range(TRIES):
        truth = random_log(rng)
        if rng.random() < 0.5:
            truth = without_episodes(truth)
        # Where most steps are ends, only true and false show which value marks them.
        going_on, ending = FLAGS[rng.integers(len(FLAGS) if truth.terminated.mean() < 0.5 else 3)]
        frame = truth.assign(terminated=truth.terminated.map({False: going_on, True: ending}))
        assert_named_and_read(tmp_path, frame, "terminated", name, truth, terminated=f"{name}={ending}")


@pytest.mark.parametrize("name", NAMES)
def test_a_renamed_action_is_named_and_then_read(tmp_path, name):
    rng = np.random.default_rng([2, *name.encode()])
    for _ in range(TRIES):
        frame = random_log(rng)
        actions = list(frame.filter(regex="^action"))
        column = rng.choice(actions)
        assert_named_and_read(
            tmp_path, frame, column, name, frame, action=[name if own == column else own for own in actions]
        )


@pytest.mark.parametrize("label", ["room {}", "(0, {})", "{}", "1{:03}", "0.{:03}"])
def test_many_states_are_no_notes_and_no_reaction_times(label):
    rng = np.random.default_rng(0)
    states = rng.integers(60, size=400)
    rewards = rng.normal(size=60)[states] + rng.normal(0, 0.5, 400)
    frame = pd.DataFrame({"episode": np.arange(400) // 4, "rt": map(label.format, states), "action": states * 0})
    with pytest.raises(ValueError, match="'rt', which may hold the states"):
        Dataset.load(frame.assign(reward=rewards))


def test_a_third_agent_is_not_lost_with_the_name_of_its_actions(tmp_path):
    text = "episode,action_a,action_b,bid,reward_a,reward_b,reward_c\n0,C,C,low,1,2,3\n1,C,D,low,4,5,6\n"
    data = Dataset.load(saved(tmp_path, text), **advice(saved(tmp_path, text)))
    assert (data.labels.agents, data.rewards.tolist()) == (("a", "b", "c"), [[[1, 2, 3]], [[4, 5, 6]]])


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("Market Week Demand Firm Price Profit", slice(None)),
        ("Market Week Demand Firm Price Profit", np.random.default_rng(0).permutation(48)),
        ("Markt Woche Nachfrage Firma Preis Gewinn", slice(None)),
    ],
    ids=["in order", "shuffled", "unknown words"],
)
def test_one_message_gives_all_the_options_for_a_log_without_one_usual_name(header, rows):
    rng = np.random.default_rng(0)
    frame = pd.MultiIndex.from_product([range(4), range(1, 7), ["A", "B"]], names=["episode", "period", "agent"])
    frame = frame.to_frame(index=False).assign(action=rng.integers(4, 7, 48), reward=rng.normal(size=48))
    frame.insert(2, "state", rng.choice(["low", "high"], 24).repeat(2))
    renamed = frame.set_axis(header.split(), axis=1).iloc[rows]
    assert story(Dataset.load(renamed, **advice(renamed))) == story(Dataset.load(frame))


@pytest.fixture
def log():
    """Return one agent's log, whose rewards depend on the state and the action."""
    rng = np.random.default_rng(0)
    episodes = np.repeat(range(80), rng.integers(2, 5, 80))
    states, actions = rng.integers(3, size=(2, len(episodes)))
    frame = pd.DataFrame({"episode": episodes, "state": states, "action": actions})
    frame["reward"] = rng.normal(0, 2, (3, 3))[states, actions] + rng.normal(0, 0.3, len(frame))
    return frame.assign(done=frame.episode != frame.episode.shift(-1))


@pytest.mark.parametrize("flag", ["done", "terminated"])
def test_a_second_kind_of_end_does_not_merge_episodes(log, flag):
    quits = log.done & (log.episode % 2 == 1)
    frame = log.drop(columns=["episode", "done"]).assign(**{flag: log.done & ~quits}, user_quit=quits)
    assert advice(frame) == {"truncated": "user_quit"}
    assert story(Dataset.load(frame, **advice(frame))) == story(Dataset.load(log.assign(truncated=quits)))


def test_a_flag_that_may_say_why_an_episode_was_done_is_named(log):
    with pytest.raises(ValueError, match=r"'user_quit' may hold end flags.*the option truncated"):
        Dataset.load(log.assign(user_quit=log.done & (log.episode % 2 == 1)))
    at_time_limit = log.groupby("episode").cumcount() == 3
    won = log.done & (log.reward > 0)
    assert advice(log.assign(won=won, xyz=at_time_limit)) == {"ignore": "won", "truncated": "xyz"}
    assert advice(log.assign(is_terminal=won)) == {"terminated": "is_terminal"}


def test_dates_and_what_holds_for_whole_episodes_are_no_end_flags(log):
    days = np.where(log.index < 101, "2024-01-15", "2024-01-16")
    frame = log.assign(day=days, phase=np.where(log.episode % 5, "train", "test")).drop(columns="episode")
    assert story(Dataset.load(frame)) == story(Dataset.load(log))


def test_episodes_that_done_does_not_part_are_asked_about(log):
    frame = log.assign(done=log.done & (log.episode % 2 == 1)).rename(columns={"episode": "xyz"})
    assert advice(frame) == {"episode": "xyz"}


@pytest.mark.parametrize("name", ["env_id", "role"])
def test_a_state_that_is_named_like_a_key_is_suggested_as_the_state(log, name):
    assert advice(log.head(20).drop(columns="episode").rename(columns={"state": name})) == {"state": name}


def test_a_state_that_is_often_blank_is_told_from_notes_by_the_rewards(log):
    blank = log.state.map({0: "", 1: "red", 2: "green"})
    with pytest.raises(ValueError, match="'signal', which may hold the states"):
        Dataset.load(log.drop(columns="state").assign(signal=blank))
    drifting = log.drop(columns="state").assign(notes=blank, reward=log.index / 10)
    assert Dataset.load(drifting).n_states == 1


def test_a_team_member_with_labels_of_its_own_is_asked_about(log):
    team = log.head(12).rename(columns={"action": "action_a"}).assign(bid=["low", "high", "high"] * 4)
    assert advice(team) == {"action": ["action_a", "bid"]}
    assert advice(team.assign(bid=team.episode % 2)) == {"ignore": "bid"}


def test_numbers_are_an_opponents_actions_only_if_they_bear_on_the_rewards(log):
    frame = log.assign(xyz=np.random.default_rng(1).integers(3, size=len(log)))
    assert Dataset.load(frame).n_agents == 1
    assert advice(frame.assign(reward=frame.reward + frame.xyz)) == {"action": ["action", "xyz"]}
