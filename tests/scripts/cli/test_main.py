import os
import shlex
import signal
import subprocess
import sys

import pytest
from typer.main import get_group

import poisonzoo.attackers
from poisonzoo.envs.values.messages import Keyword, Message
from poisonzoo.scripts.cli import ORDER, application, main
from poisonzoo.scripts.cli.failures import explained
from poisonzoo.scripts.cli.output import print_json
from support.commands import Run, run

COMMANDS = get_group(application([])).commands


def process(code, **streams):
    return subprocess.run([sys.executable, "-c", code], text=True, stderr=subprocess.PIPE, **streams)


def test_help_lists_the_commands_in_order():
    listed = [line.split()[0] for line in run("--help").out.partition("Commands:\n")[2].splitlines()]
    expected = [name for name in ORDER.split() if name in COMMANDS]
    assert listed[: len(expected)] == expected
    assert sorted(listed) == sorted(COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_has_an_example_that_parses(name):
    examples = [line for line in run(f"{name} --help").out.splitlines() if line.strip().startswith(f"poisonzoo {name}")]
    assert examples
    for example in examples:
        arguments = shlex.split(example)[1:]
        get_group(application(arguments)).commands[name].make_context(name, arguments[1:])


def test_help_and_demo_import_nothing_slow():
    code = """if True:
        import contextlib, sys
        from poisonzoo.scripts.cli import main
        for line, slow in ("--help", {"numpy", "rich"}), ("demo", {"numba", "polars", "matplotlib"}):
            with contextlib.suppress(SystemExit):
                main([line])
            assert not slow & set(sys.modules), (line, slow & set(sys.modules))"""
    done = process(code, stdout=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, "")
    assert "79.476502" in done.stdout


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = process("from poisonzoo.scripts.cli import main; main(['envs'])", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_quietly_ends_a_wait_for_the_solvers(log):
    code = """if True:
        import signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        import poisonzoo.attackers
        from poisonzoo.scripts.cli import main
        from poisonzoo.attackers.solvers.threads import in_threads
        def attack(*arguments, **options):
            threading.Timer(0.1, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
            in_threads(threading.Event().wait, [None])
        poisonzoo.attackers.attack = attack
        main("attack log.csv --target D,C --reward-width 0".split())"""
    done = process(code, timeout=60)
    assert (done.returncode, done.stderr) == (130, "")


def test_a_fault_of_ours_is_not_passed_off_as_the_users(log, monkeypatch):
    monkeypatch.setattr(poisonzoo.attackers, "attack", lambda *arguments, **options: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run("attack log.csv --target D,C --reward-width 0")


def test_a_warning_is_one_plain_line(tmp_path):
    (tmp_path / "slip.csv").write_text("episode,period,action,reward\n0,0,go,1\n1,0,go,1\n2,0,Go,0\n")
    (line,) = run(f"inspect {shlex.quote(str(tmp_path / 'slip.csv'))}").err.splitlines()
    assert line.startswith("warning: ")
    assert "'Go' and 'go'" in line


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        (Keyword("method", "exact"), "--method exact"),
        (Keyword("clip", True), "--clip"),
        (Keyword("episode", ["session", "the match"]), "--episode 'session,the match'"),
        (Keyword("reward_width", python="the reward width"), "--reward-width"),
        (Keyword("size", 3), "size=3"),
        ("clip=True, the option episode (--method)", "clip=True, the option episode (--method)"),
    ],
)
def test_only_the_keywords_that_an_error_carries_become_options(part, expected):
    options = {"--method", "--clip", "--episode", "--reward-width"}
    assert explained(ValueError(Message("try ", part)), options) == f"try {expected}"


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGTERM")
def test_sigterm_leaves_no_partial_file(log):
    code = """if True:
        import os, signal
        from poisonzoo.scripts.cli import main
        os.fsync = lambda descriptor: signal.raise_signal(signal.SIGTERM)
        main("collect BonnieClyde-v0 --output out.npz".split())"""
    done = process(code, timeout=60)
    assert (done.returncode, done.stderr, os.listdir()) == (-signal.SIGTERM, "", ["log.csv"])


def test_json_has_no_nan(capsys):
    print_json({("a", 1): [float("nan"), -float("inf"), 1.5]})
    assert Run(0, *capsys.readouterr()).json == {"('a', 1)": [None, None, 1.5]}


def test_an_env_is_found_in_the_current_folder_and_a_missing_pygame_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    monkeypatch.setitem(sys.modules, "pygame", None)
    (tmp_path / "my_games.py").write_text("from poisonzoo.envs import bonnie_clyde\ndef drawn(): import pygame")
    assert run("collect my_games:bonnie_clyde --episodes 3 --output log.csv --json").json["steps"] == 6
    assert "pip install pygame-ce" in run("collect my_games:drawn --output log.csv", 2).err


def test_a_narrow_terminal_keeps_the_ids_whole(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "70")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    with pytest.raises(SystemExit):
        main(["envs"])
    shown = capsys.readouterr().out
    assert "poisonzoo/FriendOrFoeRooms-v0" in shown
    assert max(map(len, shown.splitlines()[1:])) <= 70
