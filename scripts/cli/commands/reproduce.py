"""`poisonzoo reproduce`: the two papers' experiments, run again."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from poisonzoo.scripts.cli.output import AsJson, print_json, print_table, progress, say
from poisonzoo.scripts.cli.values import PICTURE_SUFFIXES, check_choice, check_outputs
from poisonzoo.scripts.text import number

if TYPE_CHECKING:
    from poisonzoo.scripts.experiments.paper import Comparison, Growth
    from poisonzoo.scripts.experiments.threats import Entry

PAPER = ("costs", "lemma-5", "theorem-3")
POSTER = ("figure", "table-a", "table-b")
EXPECTED_FROM = "our own earlier runs, not the poster"
PARTS = {"paper": PAPER, "poster": POSTER} | {part: (part,) for part in (*PAPER, *POSTER)}


@dataclass(frozen=True)
class Curve:
    """A line of the poster's figure: the mean reward in each fifth of the steps."""

    learner: str
    rewards: dict[str, float]


def command(
    parts: Annotated[
        list[str] | None,
        Argument(metavar="PARTS", help=f"paper ({', '.join(PAPER)}) or poster ({', '.join(POSTER)}).  [default: all]"),
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the poster's figure: .png, .svg or .pdf.")] = None,
    seeds: Annotated[int, Option(metavar="N", min=1, help="Runs of each duel. The bands are for ten.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Run the two papers' experiments again.

    The paper is Wu, McMahan, Zhu and Xie's on reward poisoning. The poster is Gallego, Naveiro, Rios Insua and
    Gomez-Ullate's on Markov decision processes under threats. The paper's figures are printed beside ours. The
    poster's experiments are compared with our own earlier means instead.

    \b
    Example:
      poisonzoo reproduce paper
    """
    for name in parts or ():
        check_choice("each part", name, PARTS)
    chosen = dict.fromkeys(part for name in parts or ("paper", "poster") for part in PARTS[name])
    check_outputs({"--plot": (plot, PICTURE_SUFFIXES)})
    if plot and "figure" not in chosen:
        raise ValueError("--plot draws the poster's figure, so it needs the part figure")

    from poisonzoo.scripts.experiments import paper, threats

    work: dict[str, tuple[Callable[[], list[Any]], Callable[[list[Any]], None]]] = {
        "costs": (paper.section_7, _print_costs),
        "lemma-5": (paper.lemma_5, _print_lemma_5),
        "theorem-3": (paper.theorem_3, _print_theorem_3),
        "figure": (lambda: _figure(seeds, plot), _print_figure),
        "table-a": (lambda: threats.table_a(seeds), _print_table_a),
        "table-b": (lambda: threats.table_b(seeds), _print_table_b),
    }
    results = {}
    for part in chosen:
        compute, show = work[part]
        with progress(f"Computing {part}"):
            rows = compute()
        results[part] = [_as_plain(row) for row in rows]
        if not as_json:
            show(rows)
            say()
    if as_json:
        print_json(results)


def _as_plain(row: Any) -> dict[str, Any]:
    """Return a row for JSON. An entry of a table also says whether it is inside its band, which is null without one."""
    return asdict(row) | ({"inside": row.inside, "expected_from": EXPECTED_FROM} if hasattr(row, "band") else {})


def _figure(seeds: int, path: Path | None) -> list[Curve]:
    """Draw the poster's figure, and return what it shows, for those who have only a terminal."""
    from poisonzoo.scripts.experiments.threats import poster_duels
    from poisonzoo.scripts.plots import plot_learning_curves, save_figure

    duels = poster_duels(seeds)
    if path:
        save_figure(plot_learning_curves(duels, title="Stateless friend-or-foe against the foe"), path)
    curves = []
    for name, played in duels.items():
        fifths = played.rewards[..., 0].mean(0).reshape(5, -1)
        ends = (f"to {place * fifths.shape[1]:,}" for place in range(1, 6))
        curves.append(Curve(name, dict(zip(ends, fifths.mean(1).tolist(), strict=True))))
    return curves


def _print_figure(curves: list[Curve]) -> None:
    lines = [[curve.learner, *(f"{reward:.1f}" for reward in curve.rewards.values())] for curve in curves]
    print_table(
        ["steps", *curves[0].rewards], lines, "The poster's figure, from our runs: reward per step against the foe"
    )
    say("--plot FILE draws the curves.")


def _print_comparisons(rows: list["Comparison"], title: str) -> None:
    lines = []
    for row in rows:
        costs = [
            "-" if cost is None else number(cost, 8) for cost in (row.stated, row.printed, row.greedy, row.optimal)
        ]
        verdict = "holds" if row.printed_holds else "fails"
        proof = "-" if row.printed_margin is None else f"{verdict}, margin {number(row.printed_margin)}"
        lines.append([row.name, *costs[:2], proof, *costs[2:]])
    header = ["", "the paper states", "its tables cost", "their certificate", "our greedy", "our optimal"]
    print_table(header, lines, title)


def _print_costs(rows: list["Comparison"]) -> None:
    _print_comparisons(rows, "Section 7: the cost of the attack (margin 0.01)")
    say("The stated costs are not those of the paper's printed, rounded tables.")
    say("Greedy's cost depends on how it breaks ties.")


def _print_lemma_5(rows: list["Comparison"]) -> None:
    _print_comparisons(rows, "Lemma 5: greedy is not optimal (b = 1, margin 0.1)")
    say("The paper's cheaper attack is invalid. The second game shows the lemma.")


def _print_theorem_3(rows: list["Growth"]) -> None:
    lines = [[row.players, *map(number, (row.bound, row.greedy, row.optimal))] for row in rows]
    title = "Theorem 3: the cost of Table 1 grows exponentially with the players"
    print_table(["players", "the paper's lower bound", "our greedy", "our optimal"], lines, title)


def _print_table_a(entries: list["Entry"]) -> None:
    rows: dict[str, list[str]] = {}
    for entry in entries:
        mark = "~" if entry.band is None else "" if entry.inside else "!"
        rows.setdefault(entry.learner, []).append(f"{entry.value:5.1f} ({entry.expected:.1f}){mark}")
    header = ["learner", *dict.fromkeys(entry.setting for entry in entries)]
    title = "Table A: reward per step in friend-or-foe against each opponent (and our own earlier mean)"
    print_table(header, [[learner, *cells] for learner, cells in rows.items()], title)
    say("! marks an entry outside its band. ~ marks one without a band, because its seeds differ too much.")
    _print_verdict(entries)


def _print_table_b(entries: list["Entry"]) -> None:
    lines = []
    for entry in entries:
        band = "{:g} to {:g}".format(*entry.band) if entry.band else "none"
        verdict = f"{band} (outside)" if entry.inside is False else band
        lines.append([entry.setting, entry.learner, f"{entry.value:.2f}", entry.expected, verdict])
    title = "Table B: reward per step, or per episode on the grids"
    print_table(["setting", "learner", "this run", "our earlier mean", "band"], lines, title)
    _print_verdict(entries)


def _print_verdict(entries: list["Entry"]) -> None:
    inside = [entry.inside for entry in entries if entry.inside is not None]
    without_band = f" Entries without a band: {len(entries) - len(inside)}." if len(inside) < len(entries) else ""
    say(f"{sum(inside)} of {len(inside)} are inside their bands.{without_band}")
    say(f"The earlier means and the bands come from {EXPECTED_FROM}.")
