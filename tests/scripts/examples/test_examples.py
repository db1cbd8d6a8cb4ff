import runpy

from poisonzoo.scripts.examples import own_attack_and_defence


def test_the_own_defence_stops_the_own_attack_but_not_the_optimal_one():
    shown = []
    runpy.run_path(own_attack_and_defence.__file__, {"print": shown.append}, "__main__")
    success = {(row["attack"], row["learner"]): row["success"] for row in shown[0].iter_rows(named=True)}
    assert success["optimal", "drop-outliers"] == 1
    assert success["jackpots", "drop-outliers"] < 0.5 < success["jackpots", "mle"]
