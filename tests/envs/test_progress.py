import logging
import sys
import time

import pytest

from poisonzoo.envs import progress
from poisonzoo.envs.progress import report, working


@pytest.fixture
def terminal(capsys, monkeypatch):
    """Return a function that makes standard error pass for a terminal."""
    monkeypatch.setenv("TERM", "xterm")
    return lambda: monkeypatch.setattr(sys.stderr, "isatty", lambda: True)


def test_long_work_shows_its_share_and_its_latest_report_as_plain_text(terminal, capsys, monkeypatch):
    terminal()
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    shown, deadline = "", time.monotonic() + 30
    with working("Reading [red]", 4) as advance, working("Solving"):
        advance(1)
        report("gap\x07 [bold]")
        while "gap [bold]" not in shown and time.monotonic() < deadline:
            time.sleep(0.02)
            shown += capsys.readouterr().err
    assert all(words in shown for words in ("Reading [red]", "25%", "Solving", "gap [bold]"))
    assert capsys.readouterr().out == ""


def test_short_work_shows_nothing(terminal, capsys, monkeypatch):
    terminal()
    monkeypatch.setattr(progress, "QUIET_SECONDS", 60)
    with working("Reading"):
        report("half")
    assert capsys.readouterr() == ("", "")


def test_without_a_terminal_reports_go_only_to_the_log(capsys, caplog, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    with caplog.at_level(logging.INFO, "poisonzoo"), working("Reading"):
        report("100% read")
    assert (capsys.readouterr(), caplog.messages) == (("", ""), ["100% read"])
