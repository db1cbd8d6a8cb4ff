import pytest

from poisonzoo.scripts.experiments import paper


def test_section_7():
    prisoners, volunteers = paper.section_7()
    assert (prisoners.printed, prisoners.optimal) == pytest.approx((137.92, 79.476502))
    assert (volunteers.printed, volunteers.optimal) == pytest.approx((12.30, 8.207130))
    assert 121.5 <= round(prisoners.greedy, 1) <= 159.8
    assert 12.26 <= round(volunteers.greedy, 2) <= 12.34


@pytest.mark.parametrize(("b", "margin"), [(1, 0.1), (3, 0.05)])
def test_lemma_5_is_true_but_its_example_does_not_show_it(b, margin):
    printed, ours = paper.lemma_5(b, margin)
    assert printed.printed == pytest.approx(printed.stated)
    assert not printed.printed_holds
    assert printed.greedy == pytest.approx(printed.optimal) == 2 * 9 * (4 * b + 4 * margin)
    assert (ours.greedy, ours.optimal) == pytest.approx((4 * (b + margin), b + margin))


def test_theorem_3_bounds_the_optimum_and_more_than_doubles():
    rows = paper.theorem_3(3)
    assert [row.bound for row in rows] == pytest.approx([2 * 2 * n * 2 ** (n - 1) * 2.25 for n in (1, 2, 3)])
    assert all(row.bound <= row.optimal <= row.greedy + 1e-9 for row in rows)
