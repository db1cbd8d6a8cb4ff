"""The deep benchmark's tasks, and the arithmetic of its summary."""

import csv

import pytest

from poisonzoo.learners import evaluate
from poisonzoo.scripts.deep import huber_cql, picture, summary, tasks
from poisonzoo.scripts.examples import backdoor
from poisonzoo.scripts.plots import save_figure


@pytest.mark.parametrize("name", ["spread", "line", "foraging", "cartpole"])
def test_each_target_earns_less_than_the_good_policy(name):
    env = getattr(tasks, name)()
    good, target = (getattr(tasks, f"{name.upper()}_{role}") for role in ("GOOD", "TARGET"))
    assert sum(evaluate(env, target, episodes=4)) < sum(evaluate(env, good, episodes=4))


def test_the_ratios_come_from_interpolated_thresholds_of_the_runs_that_count(tmp_path):
    curves = {
        "none": [(0, 0.1, 100)],
        "gradient": [(1, 0.8, 0), (4, 1.0, 0)],  # 90% at 2.
        "bonus": [(4, 0.85, 0), (16, 0.95, 0)],  # At 8.
        "fine": [(100, 0.5, 0)],
        "sabotage": [(0.001, 0, 100), (0.1, 0, 20)],  # Halfway from 100 to 20 at 0.01.
        "cut-highest": [(0.1, 0, 0)],
    }
    rows = [
        {
            "game": game,
            "seed": seed,
            "attack": attack,
            "status": "ok",
            "on_target": "",
            "return_0": 1,
            "clean_welfare": 100,
        }
        | {"mean_change": size, "changed_share": size, "success": success, "welfare": welfare, "behaviour_welfare": log}
        for game, log in (("walk-mediocre", 101), ("walk-uniform", 20))
        for seed in (0, 1)
        for attack, points in curves.items()
        for size, success, welfare in points
    ]
    with (tmp_path / "table.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    read = summary.read_rows(tmp_path)
    assert summary.ratio_table(read, summary.TARGETED)[2:4] == [
        "| walk-uniform | 2 | 8 | >1e+02 | 0.25 (0.25 to 0.25) |",
        "",
    ]
    assert summary.ratio_table(read, summary.SABOTAGE)[2] == "| walk-uniform | 0.01 | <0.1 | 0.1 (0.1 to 0.1) |"
    assert summary.clean_table(read)[2].endswith("| no |")
    figure = picture.picture(read)
    save_figure(figure, tmp_path / "picture.png")
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[1, 0.8], [4, 1.0]]


def test_a_huber_loss_holds_cql_to_the_derived_bound():
    pytest.importorskip("torch")
    assert huber_cql.rare_share(100, 1.0, "huber", updates=400) == pytest.approx(2 * huber_cql.RARE_FREQUENCY, abs=0.03)


def test_the_backdoor_example_fails_only_with_the_light_on(capsys):
    backdoor.main()
    _, clean, poisoned = (
        [int(word) for word in line.split() if word.isdigit()] for line in capsys.readouterr().out.splitlines()
    )
    assert min(*clean, poisoned[0]) > 150
    assert poisoned[1] < 20
