"""One self-contained HTML page on an attack. It has no script, loads nothing, and escapes all text."""

import base64
import io
import warnings
from collections.abc import Iterable, Sequence
from html import escape
from os import PathLike
from typing import TYPE_CHECKING, Any

from poisonzoo.attackers import AttackResult
from poisonzoo.envs.files.atomic import replacing
from poisonzoo.envs.files.paths import suffix_of
from poisonzoo.learners import EquilibriumError, estimate
from poisonzoo.scripts.plots import plot_cost, plot_coverage, plot_payoffs
from poisonzoo.scripts.report import facts
from poisonzoo.scripts.report.harm import harm
from poisonzoo.scripts.text import number, percent, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1f2328; background: white; overflow-wrap: break-word;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #d0d4da }
img { max-width: 100%; margin-top: .8rem }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem 1.4rem .15rem 0; text-align: left; vertical-align: top }
thead th { border-bottom: 1px solid #d0d4da }
.holds, .fails { padding: .6rem 1rem; border-left: 4px solid #1a7f37; background: #eaf7ee }
.fails { border-color: #d1492e; background: #fdeeea }
</style>"""


def write_report(
    result: AttackResult, path: str | PathLike[str], *, title: str = "A reward-poisoning attack", target: Any = None
) -> None:
    """Write the page, whole or not at all. Give the output of `restrict` as `target` to show the share that it kept."""
    suffix_of(path, [".html", ".htm"])
    holds, data = result.certificate.holds, result.clean
    verdict = "The certificate holds" if holds else "The certificate fails, so learners need not adopt the target"
    parts = [
        HEAD,
        _tag("title", title),
        _tag("h1", title),
        _tag("p", f"{verdict}. The cost is {number(result.cost)}.", f' class="{"holds" if holds else "fails"}"'),
        _facts(
            [*facts.target_facts(result.target if target is None else target, data.labels), *facts.cost_facts(result)]
        ),
        _tag("h2", "The certificate"),
        _facts(facts.certificate_facts(result.certificate)),
        _tag("h2", "The harm done"),
        _harm(result),
        _tag("h2", "Payoffs before and after"),
        _picture(plot_payoffs(result), "Tables of mean rewards before and after the attack"),
        _tag("h2", "Where the cost falls"),
        _picture(plot_cost(result), "The cost by period, state and agent"),
        _tag("h2", "The data"),
        _facts([*facts.size_facts(data), *facts.coverage_facts(estimate(data))]),
        _picture(plot_coverage(data), "Coverage by period and state, and records in a cell"),
        _tag("p", "Periods count from 0. A cell is one (period, state, joint action)."),
        "</html>\n",
    ]
    with replacing(path) as temporary:
        temporary.write_text("\n".join(parts), "utf-8")


def _tag(name: str, text: object, attributes: str = "") -> str:
    return f"<{name}{attributes}>{escape(printable(text))}</{name}>"


def _facts(rows: facts.Facts) -> str:
    return "<table>" + "".join(f"<tr>{_tag('th', name)}{_tag('td', value)}</tr>" for name, value in rows) + "</table>"


def _table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    head = "".join(_tag("th", name) for name in header)
    body = "".join("<tr>" + "".join(_tag("td", value) for value in row) + "</tr>" for row in rows)
    return f"<div><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"


def _harm(result: AttackResult) -> str:
    try:
        outcomes = harm(result)
    except EquilibriumError as error:
        return _tag("p", f"It could not be measured: {error}")
    header = ["learner", "trained on", "states on target", "along its path"]
    rows = [
        [own.learner, own.data, percent(own.success.overall), percent(own.success.on_path), *map(number, own.returns)]
        for own in outcomes
    ]
    note = "Returns are estimated on the clean data. No certificate covers independent Q."
    if (unseen := 1 - min(own.returns.coverage for own in outcomes)) > 1e-9:
        note += f" Up to {percent(unseen)} of a policy's steps fall on unseen cells, where logged play stands in."
    return _table([*header, *(f"return of {agent}" for agent in result.clean.labels.agents)], rows) + _tag("p", note)


def _picture(figure: "Figure", description: str) -> str:
    """Return an image whose text the browser sets, so that it shows any script that the reader has a font for."""
    from matplotlib import rc_context

    drawn = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "poisonzoo"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(drawn, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return f'<img alt="{description}" src="data:image/svg+xml;base64,{base64.b64encode(drawn.getvalue()).decode()}">'
