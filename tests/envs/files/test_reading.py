import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

from poisonzoo.envs import Dataset
from support.logs import EXPECTED, LONG, WIDE, flat, saved, story


def lines(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


def body(change):
    return lambda text: "\n".join([text.splitlines()[0], *change(text.splitlines()[1:])]) + "\n"


HABITS = {
    "plain": str,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', text),
    "thousands commas": lambda text: text.replace("-1250.5", '"-1,250.5"'),
    "thousands points": lambda text: text.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
    "thousands spaces": lambda text: text.replace("1250", "1\u00a0250"),
    "minus signs": lambda text: text.replace("-1250.5", "(1250.5)").replace("-", "\u2212"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "capitals": header(str.upper),
    "words": header(lambda line: line.replace("_", " ").title()),
    "step": header(lambda line: line.replace("period", "step")),
    "t": header(lambda line: line.replace("period", " T ")),
    "from 1": body(lambda rows: [row[:2] + str(int(row[2]) + 1) + row[3:] for row in rows]),
    "whole numbers with a point": body(lambda rows: [row.replace(",", ".0,", 2) for row in rows[:3]] + rows[3:]),
    "rows reversed": body(lambda rows: rows[::-1]),
    "rows mixed": body(lambda rows: rows[1::2] + rows[::2]),
    "blank rows": body(lambda rows: ["", rows[0], "   ", ",,,,,", "# a remark", *rows[1:], "", ""]),
    "title": lambda text: 'Rewards, episode by episode; "pilot\n\n' + text,
    "padded title": lambda text: "sep=,\nAction log,,,,,\n,,,,,\n" + text,
    "title that lists columns": lambda text: "# episode, period, action, reward\n" + text,
    "code fence": lambda text: f"```csv\n{text}```\n",
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": lines(lambda line: ",".join(f'"{field}"' for field in line.split(","))),
    "spaces and quotes": lines(lambda line: ", ".join(f'"{field}"' for field in line.split(","))),
    "columns reversed": lines(lambda line: ",".join(line.split(",")[::-1])),
    "trailing separator": lines(lambda line: line + ","),
    "trailing separator below the header": body(lambda rows: [row + "," for row in rows]),
    "empty notes left out": lambda text: text.replace(",\n", "\n"),
    "index column": lines(lambda line: ("," if line[0] == "e" else "7,") + line),
    "awkward notes": lambda text: text.replace("first", '"a, ""b""\nc"').replace("x y", '5" nail'),
    "separate accents": lambda text: text.replace("é", "e\u0301", 1),
}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("text", [WIDE, LONG], ids=["wide", "long"])
def test_a_file_saved_in_any_ordinary_way_reads_alike_and_takes_poison_back(tmp_path, text, habit):
    path, out = saved(tmp_path, HABITS[habit](text)), tmp_path / "out.csv"
    data = Dataset.load(path)
    assert data.labels == EXPECTED.labels
    assert story(data) == story(EXPECTED)
    data.save(out)
    assert out.read_bytes() == path.read_bytes()
    poisoned = data.with_rewards(flat(data) + np.array([[1.125, 0], [0, 0.1], [-1e-9, 1 / 3], [0, 0], [1e22, -9]]))
    poisoned.save(out)
    assert story(Dataset.load(out)) == story(poisoned)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WIDE.replace("1.25", ""), "row 3, column 'reward_ann': the reward is empty"),
        (WIDE.replace("1.25", "inf"), "row 3, column 'reward_ann': .*finite"),
        (("Title\n\n" + WIDE.replace("1.25", "n/a")).replace("\n", "\r\n"), "row 5, column 'reward_ann': .*'n/a'"),
        (WIDE.replace("1.25", '"1,25"'), "row 3, column 'reward_ann': .*decimal mark"),
        (WIDE.replace("1.25", "1,25").replace(",\n", ",a\n"), "row 3, column 'note': the row has 9 fields"),
        (WIDE.replace("2,1,NA", "2,0,NA"), "row 5, column 'period': episode '2' repeats period 0, which row 4"),
        (WIDE.replace("2,1,NA,C,C,3,3,\n", ""), "row 5, column 'period': episode '2' is missing period 1"),
        (WIDE.replace("1,0,start,C,D,0,5.50,first\n", ""), "row 2, column 'period': episode '1' is missing period 0"),
        (WIDE.replace("2,2,007", "2,2000000000,007"), "row 6, column 'period': episode '2' is missing period 2"),
        (WIDE.replace("2,1,NA", "2,1.5,NA"), "row 5, column 'period': .*whole number"),
        (WIDE.replace("2,1,NA", ",1,NA"), "row 5, column 'episode': the episode is empty"),
        (WIDE.replace("NA,C", "NA, "), "row 5, column 'action_ann': the field is empty"),
        (WIDE[:-8], "row 6, column 'note': .*cut off"),
        (WIDE[:-16], "row 6, column 'reward_ann': .*cut off"),
        (WIDE[:-5] + '"la', "row 6, column 8: a quote is never closed"),
        (LONG[: LONG.index("2,2,bob")], "row 10, column 'agent': episode '2' has no row for agent 'bob' in period 2"),
        (LONG.replace("2,1,bob", "2,1,ann"), "row 9, column 'period': .*repeats period 1 of agent 'ann'"),
        (LONG.replace("bob,NA", "bob,start"), "row 9, column 'state': the value differs from row 8"),
        ("episode,t,action,reward,ms\n0,0,a,1,350\n0,1,a,420\n", "row 3, column 'ms': the row has only 4 of 5"),
        ('episode,t,action,reward\n0,0,a,"1,250"\n', "row 2, column 'reward': '1,250' may have a decimal mark"),
        ("episode,t,action,reward,terminated\n0,0,a,1,yes\n0,1,a,1,no\n", "row 2, column 'terminated': .*later steps"),
        ("episode,t,action,reward,terminated\n0,0,a,1,maybe\n", "row 2, column 'terminated': .*true or false"),
        ("episode,t,state,action,reward,next_state\n0,0,x,a,1,x\n0,1,y,a,1,\n", "row 2, column 'next_state'"),
        ('episode,t,action,reward,legal\n0,0,a,1,"[""b""]"\n', "row 2, column 'action': .*legal"),
        (WIDE.replace("reward_bob", "pay"), "no column 'reward_bob'"),
        (WIDE.replace("action_bob", "move"), "'move' may hold another agent's actions"),
        (WIDE.replace("note", "reward_bob"), "both called"),
        (WIDE.replace("episode", "game"), "option episode"),
        (LONG.replace("action", "move"), "no column 'action' among 'episode', 'period'"),
        (WIDE.splitlines()[0], "no rows"),
        ("\n", "empty"),
        (WIDE.encode("cp1252"), "row 3: the text is not utf-8.*encoding"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "bytes",
)
def test_a_fault_is_named_with_its_place(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"log.csv.*{message}"):
        Dataset.load(saved(tmp_path, text))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stat": "x"}, "'stat' is not an option"),
        ({"memory": -1}, "memory"),
        ({"memory": 1, "state": "state"}, "not both"),
        ({"ends": "done"}, "ends"),
        ({"decimal": ";"}, "decimal"),
        ({"separator": "ab"}, "separator"),
        ({"encoding": "morse"}, "encoding"),
        ({"tie": "both"}, "tie must be"),
        ({"tie": "zero-sum"}, "row 2, column 'reward_bob'.*not tied"),
        ({"state": "room"}, "no column 'room'"),
        ({"state": "reward_ann"}, "something else too"),
        ({"agents": ["ann", "cy"]}, "'cy' is not a known agent"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        Dataset.load(saved(tmp_path, WIDE), **options)


def test_bad_sources_are_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="no file"):
        Dataset.load(tmp_path / "absent.csv")
    with pytest.raises(ValueError, match="must end in"):
        Dataset.load(saved(tmp_path, WIDE, "log.xlsx"))
    with pytest.raises(ValueError, match="not a Parquet file"):
        Dataset.load(saved(tmp_path, WIDE, "log.parquet"))
    with pytest.raises(ValueError, match="polars or pandas frame"):
        Dataset.load([1, 2])


def one_agent(folder, column, values, **options):
    fields = {"episode": range(len(values)), "action": "a" * len(values), "reward": "0" * len(values), column: values}
    rows = [fields, *zip(*fields.values(), strict=True)]
    return Dataset.load(saved(folder, "".join(";".join(map(str, row)) + "\n" for row in rows)), **options)


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (["10", "-1", "2"], (-1, 2, 10)),
        (["1.0", "2"], (1, 2)),
        (["7", "007"], ("007", "7")),
        (["1", "+1"], ("1", "+1")),
        (["s10", "s2", "null", "'tis"], ("'tis", "null", "s2", "s10")),
    ],
)
def test_labels_are_integers_only_if_all_are_written_so(tmp_path, values, labels):
    assert one_agent(tmp_path, "state", values).labels.states == labels


def test_labels_that_look_like_a_slip_stay_apart_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="row 3, column 'action': 'c' and 'C'"):
        assert one_agent(tmp_path, "action", ["C", "c", "C"]).n_actions == (2,)


@pytest.mark.parametrize(
    ("values", "decimal", "rewards"),
    [
        (["1,250", "3"], None, [1.25, 3]),
        (["1.250", "3.000"], None, [1.25, 3]),
        (["1.250", "3,5"], None, [1250, 3.5]),
        (["1.250", "3"], ",", [1250, 3]),
        (["1.250", "3"], ".", [1.25, 3]),
    ],
)
def test_the_decimal_mark_is_what_the_file_or_the_option_shows(tmp_path, values, decimal, rewards):
    assert flat(one_agent(tmp_path, "reward", values, decimal=decimal)).ravel().tolist() == rewards


def test_episodes_are_numbered_by_key_whatever_the_row_order(tmp_path):
    text = "episode,action,reward\ne10,a,3\ne9,a,2\ne1,a,1\n"
    assert flat(Dataset.load(saved(tmp_path, text))).ravel().tolist() == [1, 2, 3]


def test_options_name_other_columns(tmp_path):
    text = WIDE.replace(WIDE.splitlines()[0], "Game,When,Room,ann move,bob move,pay_ann,pay_bob,state")
    options = {"episode": "game", "period": "when", "state": "room", "action": ["ann move", "bob move"]}
    for reward in ("pay", ["pay_ann", "pay_bob"]):
        assert story(Dataset.load(saved(tmp_path, text), reward=reward, **options)) == story(EXPECTED)


def test_agents_keep_the_order_of_their_columns_unless_numbered_or_listed(tmp_path):
    def agents(text, **options):
        return Dataset.load(saved(tmp_path, text), **options).labels.agents

    assert agents(WIDE.replace("ann", "seller")) == ("seller", "bob")
    assert agents(WIDE.replace("ann", "p10").replace("bob", "p2")) == ("p2", "p10")
    assert agents(WIDE.replace("note", "reward_total")) == ("ann", "bob")
    assert agents(WIDE.replace("note", "action_time"), agents=["ann", "bob"]) == ("ann", "bob")
    for text in (WIDE, LONG):
        data = Dataset.load(saved(tmp_path, text), agents=["bob", "ann"])
        assert data.labels.agents == ("bob", "ann")
        assert story(data) == story(EXPECTED)


def test_ends_are_terminations_unless_a_column_or_the_option_says_otherwise(tmp_path):
    def terminated(*column, **options):
        return one_agent(tmp_path, *column, **options).transitions().terminated.tolist()

    assert terminated("note", "ab") == [True, True]
    assert terminated("note", "ab", ends="truncated") == [False, False]
    assert terminated("terminated", ["TRUE", "0"]) == [True, False]
    assert terminated("truncated", ["1", ""]) == [False, True]


def test_rows_with_next_states_and_no_episodes_are_data_without_periods(tmp_path):
    data = Dataset.load(saved(tmp_path, "state,action,reward,next_state\n1,a,1,end\n2,b,0,1\n"))
    assert story(data)[1:] == ([("1", "end"), ("2", "1")], ([0, 1, 2], [False] * 2, [True] * 2), None, False)


LAB = """\
Session;Match;Round;Subject;Role;Choice;Payoff
A;1;1;s07;1;C;32
A;1;1;s03;2;D;50
A;1;2;s03;2;D;25
A;1;2;s07;1;D;25
A;1;3;s07;1;C;32
A;1;3;s03;2;C;32
A;1;4;s07;1;C;12
A;1;4;s03;2;D;50
B;1;1;s11;1;D;50
B;1;1;s07;2;C;12
"""
LAB_OPTIONS = {"episode": ["session", "match"], "action": "choice", "reward": "payoff"}


def test_a_laboratory_log_gets_seats_and_remembered_states(tmp_path):
    path = saved(tmp_path, LAB)
    data = Dataset.load(path, seat="role", memory=2, **LAB_OPTIONS)
    cd, dd, cc = ("C", "D"), ("D", "D"), ("C", "C")
    assert [data.labels.states[s] for s in data.transitions().states] == [(), (cd,), (cd, dd), (dd, cc), ()]
    assert (data.labels.agents, data.state_source.kind, data.state_source.memory) == ((1, 2), "memory", 2)
    assert flat(data).tolist() == [[32, 50], [25, 25], [32, 32], [12, 50], [50, 12]]
    assert Dataset.load(path, seat="role", **LAB_OPTIONS).n_states == 1
    with pytest.raises(ValueError, match="option seat"):
        Dataset.load(path, agent="subject", **LAB_OPTIONS)


def test_each_agent_of_a_long_table_has_only_its_own_actions(tmp_path):
    text = "episode,agent,action,reward\n0,a,up,1\n0,b,2,1\n1,a,down,1\n1,b,10,1\n"
    assert Dataset.load(saved(tmp_path, text)).labels.actions == (("down", "up"), (2, 10))


def test_frames_and_parquet_read_like_the_file(tmp_path):
    path = saved(tmp_path, LONG)
    frame, other = pl.read_csv(path), pd.read_csv(path, keep_default_na=False)
    frame.write_parquet(tmp_path / "log[1].parquet")
    for source in (
        tmp_path / "log[1].parquet",
        frame.lazy(),
        frame.cast({"state": pl.Categorical, "episode": pl.Float64, "period": pl.UInt8}),
        frame.cast({"reward": pl.Decimal(10, 2)}),
        pl.read_csv(path, infer_schema=False),
        other,
        other.convert_dtypes().astype({"action": "category", "state": object}),
        other.set_index(["episode", "period"]).assign(when=pd.Timestamp("2024-01-01"), parts=[[1]] * 10),
    ):
        assert story(Dataset.load(source)) == story(EXPECTED)
    with pytest.raises(ValueError, match=r"row 2 \(counting from 0\), column 'reward': the reward is empty"):
        Dataset.load(frame.with_columns(pl.col("reward").replace(1.25, None)))


def test_a_label_too_rare_for_any_sample_is_found():
    states = np.zeros(20_000, int)
    states[-3] = 5
    frame = pl.DataFrame({"episode": np.arange(20_000), "state": states, "action": 0, "reward": 0.0})
    for source in (frame, frame.cast({"state": pl.String})):
        data = Dataset.load(source)
        assert data.labels.states == (0, 5)
        assert np.flatnonzero(data.states).tolist() == [19_997]


@pytest.mark.parametrize(
    ("text", "message", "fix"),
    [
        ("episode,obs,action,reward\n1,s,C,1\n", "there is 'obs'", {"state": "obs"}),
        ("episode,state_a,action_a,reward_a\n1,s,C,1\n", "there is 'state_a'", {"memory": 0}),
        ("episode,action_a,action_b,reward_1,reward_2,reward\n1,C,C,1,2,3\n", "of '1', '2'", {"reward": "reward"}),
    ],
)
def test_columns_that_may_be_the_states_or_the_rewards_are_not_passed_over(tmp_path, text, message, fix):
    with pytest.raises(ValueError, match=message):
        Dataset.load(saved(tmp_path, text))
    assert Dataset.load(saved(tmp_path, text), **fix).n_steps == 1


def test_a_cut_off_row_is_not_taken_for_a_comment(tmp_path):
    with pytest.raises(ValueError, match="cut off"):
        Dataset.load(saved(tmp_path, "episode,action,reward\n#1,C,1\n#2,D"))


def test_a_table_of_ours_may_declare_its_agents_and_actions(tmp_path):
    text = 'episode,agent,action,reward,poisonzoo_labels\n0,a,C,1,"[[""b"", [1, 2]], [""a"", [""D""]]]"\n0,b,2,0,\n'
    labels = Dataset.load(saved(tmp_path, text)).labels
    assert (labels.agents, labels.actions) == (("b", "a"), ((1, 2), ("D", "C")))
    with pytest.raises(ValueError, match="row 2, column 'poisonzoo_labels': expected a list"):
        Dataset.load(saved(tmp_path, text.replace("]]]", "]")))
