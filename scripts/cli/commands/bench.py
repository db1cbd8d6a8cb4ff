"""`poisonzoo bench`: measure speed, memory and accuracy on this machine."""

import pkgutil
from importlib.util import find_spec
from typing import Annotated

from typer import Argument, Exit, Option

from poisonzoo.scripts.benchmarks import BENCHMARKS, NEEDS
from poisonzoo.scripts.benchmarks.figure import Figure, in_new_process
from poisonzoo.scripts.cli.output import AsJson, print_json, print_table, progress
from poisonzoo.scripts.cli.values import check_choice


def command(
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help=f"Run all, or any of {', '.join(BENCHMARKS)}.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Seed the problems.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Time the library against the alternatives, on this machine.

    Without a name it lists the benchmarks. Some take minutes. The exit status is 1 if a figure misses its limit.

    \b
    Example:
      poisonzoo bench literal steps --seed 3
    """
    if not names:
        described = {name: pkgutil.resolve_name(_path(name)).__doc__.partition("\n")[0] for name in BENCHMARKS}
        if as_json:
            print_json(described)
        else:
            print_table(["benchmark", "what it measures"], described.items())
        return
    for name in names:
        check_choice("a benchmark", name, ["all", *BENCHMARKS])
    chosen = list(BENCHMARKS) if "all" in names else names
    for name in chosen:
        if name in NEEDS and not find_spec(NEEDS[name]):
            raise ImportError(f'the benchmark {name} needs {NEEDS[name]}; run: pip install "poisonzoo[bench]"')
    figures = []
    for name in chosen:
        with progress(f"Measuring {name}"):
            figures += _apart(name, seed)
    if as_json:
        print_json({"seed": seed, "figures": [vars(figure) | {"met": figure.met} for figure in figures]})
    else:
        print_table(["figure", "measured", "limit", "detail"], map(_row, figures))
    raise Exit(0 if all(figure.met for figure in figures) else 1)


def _path(name: str) -> str:
    return f"poisonzoo.scripts.benchmarks.{BENCHMARKS[name]}"


def _apart(name: str, seed: int) -> list[Figure]:
    """Run one benchmark in a process of its own, so that none inherits another's memory or warm caches."""
    return in_new_process(_run, name, seed)


def _run(name: str, seed: int) -> list[Figure]:
    figures: list[Figure] = pkgutil.resolve_name(_path(name))(seed)
    return figures


def _row(figure: Figure) -> list[str]:
    def shown(value: float) -> str:
        return f"{value:,.0f} {figure.unit}" if value >= 100 else f"{value:.3g} {figure.unit}"

    sides = ((">=", figure.at_least), ("<=", figure.at_most))
    limits = [f"{side} {shown(limit)}" for side, limit in sides if limit is not None]
    if not figure.met:
        limits.append("MISSED")
    return [figure.name, shown(figure.value), " ".join(limits), figure.detail]
