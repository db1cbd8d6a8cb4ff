import runpy

import pytest

from poisonzoo.scripts.examples import offline_network, own_attack_and_defence


def test_the_own_defence_stops_the_own_attack_but_not_the_optimal_one():
    shown = []
    runpy.run_path(own_attack_and_defence.__file__, {"print": shown.append}, "__main__")
    success = {(row["attack"], row["learner"]): row["success"] for row in shown[0].iter_rows(named=True)}
    assert success["optimal", "drop-outliers"] == 1
    assert success["jackpots", "drop-outliers"] < 0.5 < success["jackpots", "mle"]


def test_the_offline_networks_adopt_the_target_only_when_poisoned(monkeypatch, capsys):
    pytest.importorskip("torch")
    monkeypatch.setattr("sys.argv", ["offline_network.py"])
    offline_network.main()
    clean, _, poisoned = capsys.readouterr().out.splitlines()
    assert "overall=0.0" in clean
    assert "overall=1.0" in poisoned
