"""Logs as people keep them: each is read right, or refused in one message that gives the options which read it."""

import gymnasium
import numpy as np
import pandas as pd
import pytest

from poisonzoo.attackers import attack, certify
from poisonzoo.envs import Dataset, Labels, MarkovGameEnv, bonnie_clyde, collect
from poisonzoo.learners import MLE, Confidence
from support.foreign import toy_text
from support.logs import EXPECTED, LONG, WIDE, advice, flat, saved, story


def ends(data):
    steps = data.transitions()
    return data.lengths.tolist(), steps.terminated[steps.offsets[1:] - 1].tolist()


DONE = """\
,state,action,reward,next_state,done
0,hall,stay,1,hall,False
1,hall,leave,3,hall,True
2,hall,stay,1,hall,False
3,hall,leave,3,hall,True
"""
RUNNING = (
    "step,state,action,reward,done\n0,a,go,0,0\n1,b,go,1,1\n2,a,wait,0,0\n3,b,wait,2,1\n4,a,go,0,0\n5,b,wait,2,1\n"
)


@pytest.mark.parametrize("name", ["done", "Dones", "terminals", "is_done", "end_of_episode", "d", "xyz"])
def test_an_end_flag_under_any_name_is_read_or_asked_for(tmp_path, name):
    options = {}
    for text, lengths in ((RUNNING, [2, 2, 2]), (DONE, [1] * 4)):
        path = saved(tmp_path, text.replace("done", name))
        if name.lower() not in ("done", "dones", "terminals"):
            options = advice(path)
            assert options == {"terminated": name}
        data = Dataset.load(path, **options)
        assert data.lengths.tolist() == lengths
        assert data.transitions().terminated.tolist() == [False, True] * (data.n_steps // 2)
    assert attack(data, ("leave",), confidence=Confidence(reward=0.1), discount=0.9).cost > 1.9


@pytest.mark.parametrize(
    ("name", "going_on", "ending"),
    [("not_done", "y", "n"), ("discount", 0.99, 0), ("status", "running", "terminated"), ("stop", "", "x")],
)
def test_ends_that_are_marked_in_another_way_are_read_by_their_mark(tmp_path, name, going_on, ending):
    rows = [f"{step},a,x,0,{ending if step in (2, 4) else going_on}" for step in range(5)]
    path = saved(tmp_path, "\n".join([f"step,state,action,reward,{name}", *rows]))
    assert advice(path) == {"terminated": f"{name}={ending}"}
    assert ends(Dataset.load(path, **advice(path))) == ([3, 2], [True, True])
    with pytest.raises(ValueError, match="no row of this column holds 'typo'"):
        Dataset.load(path, terminated=f"{name}=typo")


def test_one_column_may_tell_both_kinds_of_end(tmp_path):
    path = saved(tmp_path, "state,action,reward,how\na,x,0,running\nb,x,1,truncated\na,x,0,running\nb,x,1,terminated\n")
    assert ends(Dataset.load(path, **advice(path))) == ([2, 2], [False, True])


def test_a_flag_for_the_starts_of_episodes_is_not_passed_over(tmp_path):
    with pytest.raises(ValueError, match=r"'episode_start' may hold end flags.*the option ignore$"):
        Dataset.load(saved(tmp_path, "step,state,action,reward,episode_start\n0,a,x,0,1\n1,b,x,1,0\n2,a,x,0,1\n"))


def test_an_end_flag_within_an_episode_is_named(tmp_path):
    text = "episode,state,action,reward,is_done\n0,a,x,0,0\n0,b,x,1,1\n0,a,x,0,0\n0,b,x,1,1\n"
    with pytest.raises(ValueError, match="'is_done' may hold end flags"):
        Dataset.load(saved(tmp_path, text))


def test_a_time_out_beside_done_is_a_truncation(tmp_path):
    path = saved(tmp_path, "action,reward,done,TimeLimit.truncated\na,0,0,0\na,0,1,1\nb,1,1,0\n")
    assert ends(Dataset.load(path, **advice(path))) == ([2, 1], [False, True])


@pytest.fixture(scope="module")
def bonnie_clyde_frame():
    frame = collect(MarkovGameEnv(bonnie_clyde()), episodes=200, seed=0).to_frame().to_pandas()
    return frame[["episode", "period", "state", *frame.filter(regex="^(action|reward)")]]


@pytest.mark.parametrize(
    "name",
    [
        "game_state",
        "s",
        "position",
        "zone",
        "zone_id",
        "obs",
        "card_value",
        "game_name",
        "last_move",
        "time_of_day",
        "score",
        "note",
        "id",
        "rt",
        "block",
    ],
)
def test_a_column_that_could_be_the_state_is_asked_about(bonnie_clyde_frame, name):
    frame = bonnie_clyde_frame.rename(columns={"state": name})
    assert advice(frame) == {"state": name}
    assert Dataset.load(frame, state=name).n_states == 3
    assert Dataset.load(frame, memory=0).n_states == Dataset.load(frame, ignore=name).n_states == 1


def test_renamed_states_are_asked_about_beside_observations_too():
    frame = collect(MarkovGameEnv(bonnie_clyde()), episodes=50, seed=0).to_frame()
    assert advice(frame.rename({"state": "zone"}))["state"] == "zone"


def test_several_columns_make_a_state_together():
    frame = pd.DataFrame(
        {"episode": range(8), "hand": [12, 13] * 4, "dealer": [1, 1, 2, 2] * 2, "action": 0, "reward": 1}
    )
    assert Dataset.load(frame, **advice(frame)).labels.states == ((12, 1), (12, 2), (13, 1), (13, 2))


def test_harmless_columns_are_carried_along(bonnie_clyde_frame):
    rng = np.random.default_rng(0)
    frame = bonnie_clyde_frame.drop(columns="state").reset_index()
    size = len(frame)
    frame = frame.assign(
        notes=[f"seen by rater {k}" for k in rng.integers(2000, size=size)],
        remark=rng.choice(["", "check"], size),
        when=pd.Timestamp("2024-01-01") + pd.to_timedelta(frame.episode // 9, "D"),
        logged=[f"2024-01-01 10:{k // 60:02}" for k in range(size)],
        unix=1_700_000_000 + np.arange(size) // 5,
        rt=rng.integers(300, 330, size),
        ReactionTime=rng.integers(300, 330, size),
        action_time=rng.integers(300, 330, size),
        heart_rate=rng.normal(70, 5, size),
        row=rng.permutation(size),
        experimenter="Ada",
        is_practice=False,
        reward_total=frame.reward_player_0 + frame.reward_player_1,
        trial=frame.period + 1,
    )
    data = Dataset.load(frame)
    assert (data.n_states, data.n_agents, data.n_episodes) == (1, 2, 200)
    pd.testing.assert_frame_equal(data.to_frame(), frame)
    anonymous = {name: f"c{k}" for k, name in enumerate(frame) if not name.endswith(("episode", "period", "_0", "_1"))}
    assert Dataset.load(frame.rename(columns=anonymous)).n_states == 1


def test_any_column_is_carried_along_once_states_and_ends_are_settled(bonnie_clyde_frame):
    frame = bonnie_clyde_frame.assign(terminated=bonnie_clyde_frame.period == 1)
    extras = {
        "session": frame.episode // 50,
        "won": frame.terminated & (frame.state == 1),
        "best": frame.action_player_0,
    }
    assert story(Dataset.load(frame.assign(**extras))) == story(Dataset.load(frame))


RLLIB = (
    "eps_id,t,obs,actions,action_prob,rewards,dones\n71,0,0,0,0.25,1,True\n72,0,0,1,0.75,0,True\n73,0,0,2,0.25,5,1\n"
)


@pytest.mark.parametrize("name", ["action_prob", "action_logp", "action_p"])
def test_an_actions_probability_is_no_agent(tmp_path, name):
    path = saved(tmp_path, RLLIB.replace("action_prob", name))
    assert Dataset.load(path, episode="eps_id", state="obs", reward="rewards").n_actions == (3,)
    data = Dataset.load(path, **advice(path))
    assert (data.n_actions, data.n_episodes, data.n_states) == ((3,), 3, 1)


@pytest.mark.parametrize("names", ["action_id,action_name", "action_n,action_word"])
def test_two_spellings_of_one_action_are_not_two_agents(tmp_path, names):
    path = saved(tmp_path, f"episode,{names},reward\n0,0,up,1\n1,1,down,0\n2,0,up,1\n3,1,down,0\n")
    assert Dataset.load(path, **advice(path)).n_actions == (2,)


@pytest.mark.parametrize(
    ("agents", "plays"),
    [
        (["time", "id"], "a,c a,d b,c"),
        (["seller", "buyer"], "0.25,y 0.5,n 0.5,y"),
        (["hunter", "target"], "0.25,0.5 0.5,0.25"),
        (["speaker", "listener"], "a,0 b,1"),
    ],
)
def test_a_team_table_of_version_1_opens_whatever_its_agents_are_like(tmp_path, agents, plays):
    rows = [f"{k},0,s,{play},1.0" for k, play in enumerate(plays.split())]
    text = "\n".join(["episode,period,state,action_{},action_{},reward".format(*agents), *rows])
    assert list(Dataset.load(saved(tmp_path, text)).labels.agents) == agents


@pytest.mark.parametrize(("name", "values"), [("prob", (0.25, 0.5)), ("name", ("up", "down")), ("time", (512, 340))])
def test_the_layout_of_version_1_does_not_make_an_agent_of_a_description(tmp_path, name, values):
    text = "episode,period,state,action_a,action_{},reward\n0,0,s,0,{},1.0\n1,0,s,1,{},1.0\n".format(name, *values)
    assert advice(saved(tmp_path, text)) == {"action": "action_a"}


def test_a_running_total_is_no_state():
    frame = pd.DataFrame({"episode": np.arange(60) // 3, "action": 0, "reward": np.arange(60) % 7 // 4})
    assert Dataset.load(frame.assign(score=frame.groupby("episode").reward.cumsum())).n_states == 1


def test_another_players_actions_are_not_passed_over(tmp_path):
    path = saved(tmp_path, "episode,action,opponent_action,reward\n0,C,C,3\n1,C,D,0\n2,D,C,5\n3,D,D,1\n")
    assert advice(path) == {"action": ["action", "opponent_action"]}


@pytest.mark.parametrize(
    ("text", "options", "lengths"),
    [
        (
            "episode,state,action,reward,next_state,done\n0,a,go,0,b,0\n0,b,go,1,c,1\n1,a,go,0,b,0\n1,b,go,2,c,1",
            {},
            [2, 2],
        ),
        ("episode,action,reward\n0,a,0\n1,a,0\n0,a,1\n1,b,2\n", {}, [2, 2]),
        ("episode,step,action,reward\n0,100,a,0\n0,101,a,1\n1,102,a,0\n1,103,b,2\n", {}, [2, 2]),
        ("t,action,reward,done\n0,a,0,0\n1,a,1,0\n0,a,0,0\n1,b,2,1\n", {}, [2, 2]),
        (
            "agent,action,reward,done\np,a,0,0\nq,a,0,0\np,a,1,1\nq,a,1,1\nq,a,0,0\np,a,0,0\np,b,2,1\nq,b,2,1",
            {},
            [2, 2],
        ),
        (
            "observations,actions,rewards,terminals\n0,1,0,0\n1,1,1,1\n0,0,0,0\n1,0,2,1",
            {"state": "observations"},
            [2, 2],
        ),
    ],
)
def test_row_order_and_end_flags_stand_in_for_missing_columns(tmp_path, text, options, lengths):
    data = Dataset.load(saved(tmp_path, text), **options)
    assert (data.lengths.tolist(), flat(data)[:, 0].tolist()) == (lengths, [0, 1, 0, 2])


def test_a_counter_may_run_on_within_each_session(tmp_path):
    rows = [f"{session},{1 + (round_ > 2)},{round_},a,0" for session in "AB" for round_ in range(1, 6)]
    path = saved(tmp_path, "\n".join(["session,match,round,action,reward", *rows]))
    assert Dataset.load(path, **advice(path)).lengths.tolist() == [2, 3, 2, 3]


def test_row_order_does_not_stand_in_against_a_column(tmp_path):
    head, *rows = WIDE.replace("period", "when").splitlines()
    assert story(Dataset.load(saved(tmp_path, "\n".join([head, *rows])))) == story(EXPECTED)
    assert advice(saved(tmp_path, "\n".join([head, *rows[::-1]]))) == {"period": "when"}
    interleaved = "env_id,state,action,reward,done\n0,a,x,0,0\n1,a,x,0,0\n0,b,x,1,1\n1,b,x,1,1\n"
    with pytest.raises(ValueError, match="'env_id' may hold"):
        Dataset.load(saved(tmp_path, interleaved))
    for name, option in (("role", "seat"), ("firm", "agent")):
        frame = pd.read_csv(saved(tmp_path, LONG), keep_default_na=False).drop(columns="period")
        assert advice(frame.rename(columns={"agent": name})) == {option: name}


OTREE = """\
participant.code,player.id_in_group,player.cooperate,player.payoff,group.id_in_subsession,subsession.round_number,session.code
p11,1,1,4,1,1,demo
p12,2,1,4,1,1,demo
p21,1,1,0,2,1,demo
p22,2,0,6,2,1,demo
p11,1,,0,1,2,demo
p12,2,1,0,1,2,demo
p21,1,,0,2,2,demo
p22,2,,0,2,2,demo
"""
TRIALS = "person\ttrial\tpick\treward\n1\t2\tL\t1\n1\t3\tR\t0\n1\t5\tL\t1\n2\t1\tR\t1\n2\t2\tL\t0\n"
REPLAY = ",obs,action,reward,next_obs,done\n0,0,1,0,1,False\n1,1,1,1,2,True\n2,0,0,0,0,False\n3,1,0,0,0,False\n"


@pytest.mark.parametrize(
    ("text", "shape"),
    [(OTREE, ([1, 1], 2, 1)), (TRIALS, ([3, 2], 1, 1)), (REPLAY, ([1] * 4, 1, 3))],
    ids=["oTree", "skipped trials", "replay buffer"],
)
def test_one_message_gives_all_the_options(tmp_path, text, shape):
    path = saved(tmp_path, text)
    data = Dataset.load(path, **advice(path))
    assert (data.lengths.tolist(), data.n_agents, data.n_states) == shape


def test_skipped_rows_go_back_unchanged(tmp_path):
    path = saved(tmp_path, OTREE.replace("p22,2,,0", "p22,2,,NA"))
    data = Dataset.load(path, **advice(path))
    poisoned = data.with_rewards(flat(data) + 0.5)
    poisoned.save(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[4:] == [
        "p22,2,0,6.5,2,1,demo",
        *path.read_text().splitlines()[5:],
    ]
    assert poisoned.to_frame()["player.payoff"].to_list() == [4.5, 4.5, 0.5, 6.5, 0, 0, 0, None]


def test_skipping_a_step_invents_no_transition(tmp_path):
    text = "episode,t,state,action,reward\n0,0,a,x,1\n0,1,b,,\n0,2,c,x,1\n0,3,a,x,1\n"
    data = Dataset.load(saved(tmp_path, text), skip_incomplete=True)
    assert ends(data) == ([1, 2], [False, True])


@pytest.mark.parametrize("options", [{}, {"episode": ["session", "group"]}, {"episode": "group", "agent": "subject"}])
def test_subjects_without_seats_are_seated_in_order(tmp_path, options):
    rows = [f"1,{k // 2},1,{k},{'CD'[k % 3 == 0]},{k}" for k in (1, 0, 2, 3, 4, 5, 6, 7)]
    data = Dataset.load(saved(tmp_path, "\n".join(["session,group,period,subject,action,reward", *rows])), **options)
    assert data.rewards.tolist() == [[[0, 1]], [[2, 3]], [[4, 5]], [[6, 7]]]


def test_a_time_limited_log_is_pooled_only_once_its_ends_are_known(tmp_path):
    env = toy_text("CliffWalking", max_episode_steps=6)
    frame = collect(env, episodes=60, seed=0).to_frame().to_pandas()
    bare = frame[["episode", "period", "state", "action_player_0", "reward_player_0", "next_state"]]
    Dataset.load(bare).save(tmp_path / "log.npz")
    Dataset.load(bare).save(tmp_path / "log.csv", shape="long")
    for source in (bare, bare.assign(done=frame.truncated), tmp_path / "log.npz", tmp_path / "log.csv"):
        with pytest.raises(ValueError, match='ends="truncated"'):
            Dataset.load(source).select([0, 1]).pooled()
        assert not Dataset.load(source, ends="truncated").pooled().transitions().terminated.any()
    assert not Dataset.load(frame).pooled().transitions().terminated.any()


def test_a_pooled_blackjack_table_teaches_what_the_log_does(tmp_path):
    env = gymnasium.make("Blackjack-v1")
    data = collect(env, episodes=1500, seed=0)
    frame = data.to_frame().to_pandas()
    frame["done"] = frame.episode != frame.episode.shift(-1)
    frame[["state", "action_player_0", "reward_player_0", "next_state", "done"]].to_csv(tmp_path / "log.csv")
    own, loaded = (MLE(discount=0.9).fit(log) for log in (data.pooled(), Dataset.load(tmp_path / "log.csv")))
    states = [data.labels.states[state] for state in np.unique(data.transitions().states)]
    assert [loaded(0, state) for state in states] == [own(0, state) for state in states]


@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
@pytest.mark.parametrize("shape", ["wide", "long"])
def test_a_table_keeps_the_numbering_so_a_target_keeps_its_meaning(tmp_path, name, shape):
    labels = Labels("ab", ["z", (1, 2), "never", 0], ["VN", "VN"])
    actions = [[[a, b]] for a in (0, 1) for b in (0, 1)] * 3
    states = np.repeat([[0], [1], [3]], 4, 0)
    data = Dataset(states, actions, np.ones((12, 1, 2)), labels=labels)
    result = attack(data, ("N", "N"), confidence=Confidence())
    result.data.save(tmp_path / name, shape=shape)
    loaded = Dataset.load(tmp_path / name)
    assert (loaded.labels, loaded.states.tolist()) == (labels, states.tolist())
    assert certify(loaded, np.array(result.target), confidence=Confidence()).holds


def test_a_table_says_that_a_function_made_its_states(tmp_path):
    data = collect(gymnasium.make("FrozenLake-v1"), episodes=5, seed=0, state_fn=lambda square: square // 4)
    data.save(tmp_path / "log.csv")
    assert Dataset.load(tmp_path / "log.csv").state_source.kind == "function"
    assert Dataset.load(tmp_path / "log.csv", state="obs_player_0").state_source is None


def test_many_states_are_declared_in_fields_that_a_spreadsheet_can_hold():
    labels = Labels("a", [(-k, "room") for k in range(9000)], ["x"])
    data = Dataset(np.arange(9000)[None], np.zeros((1, 9000, 1)), np.zeros((1, 9000, 1)), labels=labels)
    frame = data.to_frame()
    assert frame["poisonzoo_labels"].str.len_chars().max() < 32_767
    assert Dataset.load(frame.reverse()).labels == labels


def test_a_declaration_gives_way_to_edits_of_the_table():
    frame = EXPECTED.to_frame().to_pandas().replace({"action_ann": {"C": "keep", "D": "take"}})
    frame = frame.rename(columns={"action_bob": "action_cy", "reward_bob": "reward_cy"}).assign(state="one")
    assert Dataset.load(frame).labels == Labels(["ann", "cy"], ["one"], [["keep", "take"], "CD"])


@pytest.mark.parametrize(
    ("name", "going_on", "ending"),
    [
        ("is_terminal_state", "False", "True"),
        ("isFinalState", "0.0", "1.0"),
        ("is_done", "", "x"),
        ("finished", "FALSCH", "WAHR"),
        ("episode_done", "tensor(False)", "tensor(True)"),
    ],
)
def test_an_end_flag_is_named_however_its_values_are_written(tmp_path, name, going_on, ending):
    text = DONE.replace("done", name).replace("False", going_on).replace("True", ending)
    with pytest.raises(ValueError, match=f"the column '{name}' may"):
        Dataset.load(saved(tmp_path, text))


def test_a_game_that_changes_within_episodes_is_asked_about_in_a_short_log(bonnie_clyde_frame):
    assert advice(bonnie_clyde_frame.head(16).rename(columns={"state": "stage_game"})) == {"state": "stage_game"}


def test_a_state_that_is_blank_at_the_start_is_asked_about(bonnie_clyde_frame):
    frame = bonnie_clyde_frame.rename(columns={"state": "history"})
    assert advice(frame.assign(history=frame.history.where(frame.period > 0))) == {"state": "history"}


@pytest.mark.parametrize("name", ["total", "balance", "running_score", "reward_sum"])
def test_a_running_score_is_carried_along_wherever_it_starts(bonnie_clyde_frame, name):
    frame = bonnie_clyde_frame.drop(columns="state")
    for score in (frame.reward_player_0.cumsum(), 100 + frame.groupby("episode").reward_player_1.cumsum()):
        assert Dataset.load(frame.assign(**{name: score})).n_states == 1


def test_reaction_times_are_no_states_where_only_some_cells_have_random_rewards():
    rng = np.random.default_rng(0)
    action = np.arange(200) % 20 // 19
    frame = pd.DataFrame({"episode": range(200), "action": action, "reward": action * rng.normal(size=200)})
    for _ in range(10):
        assert Dataset.load(frame.assign(rt=rng.lognormal(6, 1, 200).round() + 100)).n_states == 1


def test_in_a_short_log_times_are_no_states_but_notes_that_repeat_could_be():
    frame = pd.DataFrame({"episode": range(4), "action": 0, "reward": [1, 5, 1, 5]})
    assert Dataset.load(frame.assign(notes=["ok", "", "", "late"], state_time=[0.1, 0.4, 0.5, 0.2])).n_states == 1
    assert advice(frame.assign(notes=["ok", "late"] * 2)) == {"state": "notes"}


@pytest.mark.parametrize(
    ("played", "other"),
    [
        ("action_taken", "action_greedy"),
        ("action_raw", "action_clipped"),
        ("action_chosen", "action_correct"),
        ("actions", "action_suggested"),
    ],
)
def test_an_action_that_was_not_played_is_neither_the_action_nor_an_agent(played, other):
    frame = pd.DataFrame({"episode": range(6), played: [0, 1, 2] * 2, other: [0, 0, 1] * 2, "reward": 1})
    assert Dataset.load(frame, **advice(frame)).actions.ravel().tolist() == [0, 1, 2] * 2


def test_a_one_hot_action_is_not_a_team():
    frame = pd.get_dummies(
        pd.DataFrame({"episode": range(6), "action": [0, 1, 2] * 2, "reward": 1}), columns=["action"]
    )
    with pytest.raises(ValueError, match="may be one one-hot action"):
        Dataset.load(frame)
    assert Dataset.load(frame, agents=[0, 1, 2]).n_agents == 3


@pytest.fixture(scope="module")
def long_frame():
    frame = collect(MarkovGameEnv(bonnie_clyde()), episodes=100, seed=0).to_frame(shape="long").to_pandas()
    return frame[["episode", "period", "agent", "state", "action", "reward"]]


def test_each_agents_own_view_and_a_continuous_state_are_asked_about(long_frame):
    noise = np.random.default_rng(0).normal(0, 0.01, len(long_frame))
    bare = long_frame.drop(columns="state")
    for seen in (long_frame.state.astype(str) + long_frame.agent, long_frame.state + noise):
        with pytest.raises(ValueError, match="no column 'state', but there is 'x'"):
            Dataset.load(bare.assign(x=seen))
    own_score = bare.groupby("agent").reward.cumsum()
    assert Dataset.load(bare.assign(x=abs(noise), total=own_score, colour=bare.agent)).n_states == 1


def test_the_agents_are_not_suggested_as_the_episodes(long_frame):
    frame = long_frame.assign(finished=long_frame.period == 1).drop(columns=["episode", "period"])
    assert advice(frame) == {"terminated": "finished"}
