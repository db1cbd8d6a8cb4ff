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
