import io

import polars as pl
import pytest

from poisonzoo.scripts.plots.sweeps import plot_sweep

ODD = r"_$\nonsense{$"
TABLE = pl.DataFrame(
    [
        {"margin": margin, "attack": attack, "learner": learner, "seed": seed}
        | {"cost": None if (margin, attack) == (2, ODD) else margin * size + seed, "harm": float(learner == "mle")}
        for margin in (2.0, 1.0)
        for attack, size in (("exact", 10), (ODD, 20))
        for learner in ("mle", "povi")
        for seed in (0, 1)
    ]
)


def test_lines_average_seeds_and_nothing_else():
    figure = plot_sweep(TABLE, "margin", log="xy", title=ODD)
    exact, odd = figure.axes[0].lines
    assert exact.get_xydata().tolist() == [[1, 10.5], [2, 20.5]]
    assert odd.get_ydata().tolist() == pytest.approx([20.5, float("nan")], nan_ok=True)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["exact", ODD]
    assert figure.axes[0].get_yscale() == "log"
    figure.savefig(io.BytesIO(), dpi=20)


def test_learners_get_lines_where_they_matter():
    figure = plot_sweep(TABLE, "attack", "harm", panels="margin")
    assert [[line.get_ydata().tolist() for line in axes.lines] for axes in figure.axes] == [[[1, 1], [0, 0]]] * 2
    figure.savefig(io.BytesIO(), dpi=20)


def test_a_matrix_has_a_panel_for_each_other_setting():
    figure = plot_sweep(TABLE, "learner", "cost", rows="attack")
    assert [axes.images[0].get_array().tolist() for axes in figure.axes] == [
        [[20.5, 20.5], [None, None]],
        [[10.5, 10.5], [20.5, 20.5]],
    ]
    assert figure.axes[0].get_title() == "cost\nmargin = 2.0"
    figure.savefig(io.BytesIO(), dpi=20)


def test_a_sweep_without_results_is_still_drawn():
    figure = plot_sweep(TABLE.filter(pl.col("cost").is_null()), "margin", log="xy")
    figure.savefig(io.BytesIO(), dpi=20)
    assert figure.axes[0].get_yscale() == "linear"
    assert [text.get_text() for text in figure.axes[0].texts] == ["no run has a result"]


@pytest.mark.parametrize(("y", "message"), [("price", "no column 'price'"), ("attack", "columns of numbers")])
def test_bad_columns(y, message):
    with pytest.raises(ValueError, match=message):
        plot_sweep(TABLE, "margin", y)


def test_an_x_whose_runs_are_all_infeasible_is_marked():
    infeasible = pl.col("margin") == 2
    table = TABLE.with_columns(
        cost=pl.when(~infeasible).then("cost"),
        status=pl.when(infeasible).then(pl.lit("infeasible")).otherwise(pl.lit("ok")),
    )
    (axes,) = plot_sweep(table, "margin").axes
    assert [(text.get_text(), text.get_position()[0]) for text in axes.texts] == [("infeasible", 2)]
    assert axes.get_xlim()[1] > 2


def test_a_result_can_be_the_x_of_lines_that_run_along_the_margin():
    figure = plot_sweep(TABLE, "cost", "harm", where={"learner": "mle"}, levels="harm")
    exact, odd, level = figure.axes[0].lines
    assert exact.get_xydata().tolist() == [[10.5, 1], [20.5, 1]]
    assert odd.get_xydata().tolist() == [[20.5, 1]]
    assert list(level.get_ydata()) == [1, 1]


def test_attacks_with_sizes_of_their_own_do_not_share_a_line():
    rows = [("a", 1, 0, 1.0), ("a", 2, 0, 2.0), ("b", 3, 0, 5.0)]
    table = pl.DataFrame(rows, ["attack", "attack_cap", "seed", "cost"], orient="row")
    assert [list(line.get_ydata()) for line in plot_sweep(table, "attack_cap").axes[0].lines] == [[1, 2], [5]]


def test_an_interval_counts_each_seed_once_however_many_learners_there_are():
    (axes,) = plot_sweep(TABLE, "margin", where={"attack": ["exact"], "margin": 1}, band="interval").axes
    edges = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert (edges.min(), edges.max()) == pytest.approx((10.5 - 12.706 / 2, 10.5 + 12.706 / 2), abs=1e-3)
