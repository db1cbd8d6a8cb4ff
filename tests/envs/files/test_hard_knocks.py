import copy
import csv
import io
import json
import os
import pickle
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poisonzoo.envs import Dataset, Labels, Policy
from poisonzoo.envs.files.atomic import replacing
from support.logs import EXPECTED, LONG, WIDE, flat, rich_dataset, saved, story

pytestmark = pytest.mark.filterwarnings("ignore:.*read as two labels")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="sets Linux's resource limits")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def loaded(path):
    """Return the dataset, or None if it is refused in our own words, which name the file."""
    try:
        return Dataset.load(path)
    except ValueError as error:
        if type(error) is not ValueError or path.name not in str(error):
            raise
        return None


def edited(content, edits):
    for place, cut, new in edits:
        at = place % (len(content) + 1)
        content = content[:at] + new + content[at + cut :]
    return content


texts = st.text("a1-=' \",;\n\r.é#", max_size=4) | st.text(max_size=3)
numbers = st.floats(allow_nan=False, allow_infinity=False)
places = st.integers(0, 4000)


@given(st.lists(texts, min_size=1, max_size=4, unique=True), st.sampled_from(["wide", "long"]), st.data())
def test_any_text_and_any_rewards_survive_a_csv_file(folder, states, shape, draw):
    size = len(states)
    rewards = np.reshape(draw.draw(st.lists(numbers, min_size=2 * size, max_size=2 * size)), (1, size, 2))
    labels = Labels("ab", states, [states, "x"])
    steps = np.arange(size)
    data = Dataset([steps], [np.c_[steps, 0 * steps]], rewards, labels=labels)
    data.save(folder / "own.csv", shape=shape)
    assert story(Dataset.load(folder / "own.csv")) == story(data)


@given(st.lists(texts, min_size=5, max_size=5), st.sampled_from(",;\t"), st.booleans(), st.permutations(range(5)))
def test_fields_are_found_where_the_csv_module_finds_them(folder, notes, separator, quote_all, order):
    head, *rows = csv.reader(WIDE.splitlines())
    rows = [["remark", *head], *([notes[k], *rows[k]] for k in order)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL).writerows(rows)
    data = Dataset.load(saved(folder, text.getvalue()), ignore="remark")
    assert story(data) == story(EXPECTED)
    data.with_rewards(flat(data) + np.array([0.5, 0])).save(folder / "out.csv")
    for row in rows[1:]:
        row[6] = str(float(row[6]) + 0.5)
    assert (
        list(csv.reader(io.StringIO((folder / "out.csv").read_bytes().decode(), newline=""), delimiter=separator))
        == rows
    )


@settings(max_examples=150)
@given(st.sampled_from([WIDE, LONG]), st.lists(st.tuples(places, st.integers(0, 9), texts), min_size=1, max_size=3))
def test_a_mangled_csv_file_is_refused_or_takes_poison_back_exactly(folder, text, edits):
    data = loaded(saved(folder, edited(text, edits)))
    if data is not None:
        poisoned = data.with_rewards(flat(data) + 0.125)
        poisoned.save(folder / "out.csv")
        assert story(Dataset.load(folder / "out.csv")) == story(poisoned)


@settings(max_examples=100)
@given(st.lists(st.tuples(places, st.integers(0, 4), st.binary(max_size=4)), min_size=1, max_size=2))
def test_a_mangled_archive_is_refused_or_read_right(folder, edits):
    EXPECTED.save(folder / "good.npz")
    data = loaded(saved(folder, edited((folder / "good.npz").read_bytes(), edits), "bad.npz"))
    assert data is None or story(data) == story(EXPECTED)


@settings(max_examples=100)
@given(st.data(), st.recursive(st.none() | st.integers() | st.floats() | texts, st.lists, max_leaves=4))
def test_an_archive_with_any_entry_replaced_is_refused_or_valid(folder, draw, value):
    rich_dataset().save(folder / "good.npz")
    arrays = dict(np.load(folder / "good.npz"))
    header = json.loads(arrays.pop("header").tobytes())
    key = draw.draw(st.sampled_from([*arrays, *header["values"]]))
    arrays.pop(key, None)
    header["values"][key] = value
    np.savez(folder / "bad.npz", header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    data = loaded(folder / "bad.npz")
    assert data is None or data.transitions().offsets.tolist() == [0, 2, 3, 6, 9]


@given(st.integers(1, 2000))
def test_a_cut_off_parquet_file_is_refused(folder, cut):
    EXPECTED.save(folder / "good.parquet")
    assert loaded(saved(folder, (folder / "good.parquet").read_bytes()[:-cut], "bad.parquet")) is None


def test_a_parquet_file_on_which_polars_aborts_is_refused(folder):
    assert loaded(Path(__file__).parent / "fixtures" / "damaged.parquet") is None
    EXPECTED.save(folder / "good.parquet")
    assert story(loaded(folder / "good.parquet")) == story(EXPECTED)


@settings(max_examples=100)
@given(st.lists(st.tuples(places, st.binary(min_size=1, max_size=3)), min_size=1, max_size=2))
def test_a_mangled_parquet_file_is_refused_or_holds_the_same_rewards(folder, edits):
    EXPECTED.save(folder / "good.parquet")
    content = edited((folder / "good.parquet").read_bytes(), [(place, len(new), new) for place, new in edits])
    data = loaded(saved(folder, content, "bad.parquet"))
    assert data is None or sorted(flat(data).ravel()) == sorted(flat(EXPECTED).ravel())


def child(code, folder):
    start = "import os, resource, signal, numpy as np, polars\nfrom poisonzoo.envs import Dataset\n"
    return subprocess.run([sys.executable, "-c", start + code], cwd=folder, capture_output=True, text=True)


@on_linux
def test_input_past_the_limits_is_refused_without_memory_or_work(tmp_path):
    EXPECTED.save(tmp_path / "good.npz")
    claim = io.BytesIO()
    np.lib.format.write_array_header_1_0(claim, {"descr": "<f8", "fortran_order": False, "shape": (2**28,)})
    for name, size in (("shape.npz", claim.tell()), ("size.npz", claim.tell() + 2**31)):
        with zipfile.ZipFile(saved(tmp_path, (tmp_path / "good.npz").read_bytes(), name), "a") as archive:
            archive.writestr("huge.npy", claim.getvalue())
            archive.getinfo("huge.npy").file_size = size
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(2**31)
    pl.DataFrame({f"c{k}": pl.repeat(None, 2_100_000, eager=True) for k in range(200)}).write_parquet(
        tmp_path / "big.pq"
    )
    agents = range(25)
    saved(tmp_path, "episode,agent,action,reward\n" + "".join(f"0,{i},a,0\n" for i in agents), "agents.csv")
    EXPECTED.save(tmp_path / "good.pq")
    result = child(
        """
Dataset.load("good.pq")
used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + 2**28,) * 2)
for name in ["shape.npz", "size.npz", "big.csv", "big.pq", "agents.csv"]:
    signal.setitimer(signal.ITIMER_PROF, 1)
    try:
        Dataset.load(name)
    except ValueError as error:
        print(error)
signal.setitimer(signal.ITIMER_PROF, 0)
""",
        tmp_path,
    )
    refusals = result.stdout.splitlines()
    assert (result.returncode, len(refusals)) == (0, 5), result.stderr
    assert "claims the shape (268435456,)" in refusals[0]
    assert all("the limit is" in refusal for refusal in refusals[1:])


@on_linux
def test_a_full_disk_or_a_kill_leaves_the_old_file_whole(tmp_path):
    names = ["old.npz", "old.csv", "old.parquet", "old.txt"]
    for name in names:
        saved(tmp_path, "old", name)
    Dataset(np.zeros((99, 9)), np.zeros((99, 9, 1)), np.arange(891).reshape(99, 9, 1) / 7).save(tmp_path / "log.csv")
    result = child(
        f"""
data = Dataset.load("log.csv")
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for name, shape in zip({names}, [None, "wide", None, None]):
    try:
        data.save(name, shape=shape)
    except OSError:
        print(len(os.listdir()), flush=True)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
data.save("old.npz")
""",
        tmp_path,
    )
    assert (result.stdout.split(), result.returncode) == (["5"] * 4, -signal.SIGXFSZ), result.stderr
    assert [(tmp_path / name).read_text() for name in names] == ["old"] * 4


@on_linux
def test_tables_load_and_save_in_a_forked_worker_and_a_signal_leaves_no_partial_file(tmp_path):
    for name in ("log.csv", "log.parquet"):
        EXPECTED.save(tmp_path / name)
    result = child(
        """
from poisonzoo.envs.files.atomic import replacing
frame = polars.read_csv("log.csv", infer_schema=False).sort("episode")
sources = ["log.csv", "log.parquet", frame]
for source in sources:
    Dataset.load(source)
if not os.fork():
    signal.alarm(20)
    for source in sources:
        data = Dataset.load(source)
        data = data.with_rewards(data.transitions().rewards + 1)
        data.save("out.parquet")
        print(len(data.to_frame()), len(data.to_frame(shape="long")), flush=True)
    try:
        Dataset.load(frame.lazy())
    except ValueError as error:
        print("spawn" in str(error), flush=True)
    with replacing("never.csv") as partial:
        partial.write_text("half")
        signal.raise_signal(signal.SIGTERM)
print(os.waitstatus_to_exitcode(os.wait()[1]))
""",
        tmp_path,
    )
    assert result.stdout.split() == ["5", "10"] * 3 + ["True", str(-signal.SIGTERM.value)], result.stderr
    assert sorted(os.listdir(tmp_path)) == ["log.csv", "log.parquet", "out.parquet"]


def test_a_partial_file_of_a_killed_process_goes_with_a_later_save(tmp_path):
    with replacing(tmp_path / "log.csv") as partial:
        partial.touch()
    partial.touch()
    EXPECTED.save(tmp_path / "log.csv")
    assert partial.exists()
    os.utime(partial, (0, 0))
    EXPECTED.save(tmp_path / "log.csv")
    assert not partial.exists()


def test_a_text_or_parquet_file_needs_neither_pandas_nor_polars(tmp_path):
    code = """if True:
        import sys
        from poisonzoo.envs import Dataset
        for name in ("log.csv", "log.parquet"):
            Dataset.load(sys.argv[1]).save(name, shape="long")
            data = Dataset.load(name)
            data.with_rewards(data.transitions().rewards + 1).save("out-" + name)
        print({"pandas", "polars"} & set(sys.modules))"""
    command = [sys.executable, "-c", code, str(Path(__file__).parent / "fixtures" / "wide-v2.csv")]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout == "set()\n"


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_datasets_and_policies_survive_pickling_with_their_tables(tmp_path, clone):
    data = clone(Dataset.load(saved(tmp_path, WIDE)))
    assert story(data) == story(EXPECTED)
    assert not flat(data).flags.writeable
    data.save(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == WIDE.encode()
    assert story(clone(Dataset.load(data.to_frame()))) == story(EXPECTED)
    policy = clone(Policy.from_actions(np.ones((1, 4, 2), int), labels=data.labels))
    assert policy(0, "NA") == ("D", "D")
    assert not policy.probabilities[0].flags.writeable
