import json

import polars as pl
import pytest

from poisonzoo.scripts.cli import main
from poisonzoo.scripts.sweep import shipped

FILE = """
games = "BonnieClyde-v0"
episodes = "every-play"
margin = [0.01, 100]
plots.price = { x = "margin", y = "cost" }
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.toml").write_text(FILE)

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(["sweep", *line.split()])
        return stop.value.code, "".join(capsys.readouterr())

    return run


def test_a_file_becomes_a_table_and_a_plot_and_resumes(run, tmp_path):
    status, shown = run("mine.toml")
    assert status == 0
    assert "1 infeasible; the first: no rewards" in shown
    assert pl.read_csv("mine-results/table.csv")["cost"][0] == pytest.approx(79.476502)
    assert (tmp_path / "mine-results" / "price.png").read_bytes().startswith(b"\x89PNG")
    summary = json.loads(run("mine.toml --json")[1])
    assert (summary["resumed"], summary["status"]) == (2, {"ok": 1, "infeasible": 1})


def test_listing_and_counting_run_nothing(run, tmp_path):
    assert [row["name"] for row in json.loads(run("--json")[1])] == list(shipped())
    assert run("mine.toml --dry-run") == (0, "2 runs, 2 rows\n")
    assert not (tmp_path / "mine-results").exists()


def test_exit_statuses(run, tmp_path):
    status, shown = run("missing.toml")
    assert status == 2
    assert "cost-against-margin" in shown
    (tmp_path / "hopeless.toml").write_text('games = "BonnieClyde-v0"\nepisodes = 1')
    assert run("hopeless.toml")[0] == 1
