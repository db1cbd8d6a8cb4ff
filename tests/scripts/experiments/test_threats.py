from collections import Counter

import pytest

from poisonzoo.scripts.experiments import threats

QUICK = [case for case in threats.table_b_cases() if case.length != 15_000 or case.name == "level 2"]


def test_table_a_is_inside_its_bands():
    entries = threats.table_a()
    assert [entry for entry in entries if entry.inside is False] == []
    assert Counter(entry.inside for entry in entries) == {True: 46, None: 3}


@pytest.mark.parametrize("case", QUICK, ids=lambda case: f"{case.setting}, {case.name}")
def test_table_b_is_inside_its_bands(case):
    assert case.band[0] <= case.measure().value <= case.band[1]


def test_an_entry_outside_its_band_says_so():
    assert not threats.Entry("foe", "level 2", value=40.0, expected=43.4, band=(40.4, 46.4)).inside


def test_the_posters_figure_shows_level_2_winning_where_q_learning_loses():
    naive, aware = (played.mean_reward for played in threats.poster_duels().values())
    assert naive < -10 < 35 < aware
