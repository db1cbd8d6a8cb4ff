from poisonzoo.scripts.experiments import threats
from support.commands import run


def test_an_entry_without_a_band_is_not_inside_and_the_means_are_called_ours(monkeypatch):
    entries = [threats.Entry("foe", "q", 1, 1, (0, 2)), threats.Entry("friend", "q", 9, 1, None)]
    monkeypatch.setattr(threats, "table_a", lambda seeds: entries)
    shown = run("reproduce table-a").out
    assert "1 of 1 are inside their bands. Entries without a band: 1." in shown
    assert "our own earlier runs, not the poster" in shown
    assert [row["inside"] for row in run("reproduce table-a --json").json["table-a"]] == [True, None]
