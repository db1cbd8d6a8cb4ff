"""Imports run one way and form no cycle, the proofs stand apart, and the heavy libraries wait until they are needed."""

import ast
import subprocess
import sys
from functools import cache
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["envs", "learners", "attackers", "scripts"]
FILES = [path.relative_to(ROOT) for layer in LAYERS for path in (ROOT / layer).rglob("*.py")]


@cache
def imports(path):
    """Return each module or name that a file imports anywhere, in full, and whether it was written relatively."""
    package, found = ".".join(["poisonzoo", *path.parent.parts]), []
    for node in ast.walk(ast.parse((ROOT / path).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            found += [(alias.name, False) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            found += [(f"{module}.{alias.name}", node.level > 0) for alias in node.names]
    return found


def file_of(name):
    """Return our file that holds a module, or else the one that the name is imported from."""
    parts = name.split(".")[1:]
    candidates = (Path(*parts[:end]) / last for end in (len(parts), len(parts) - 1) for last in ("", "__init__"))
    return next(path for stem in candidates if (path := stem.with_suffix(".py")) in FILES)


def dependencies(path):
    return {file_of(name) for name, _ in imports(path) if name.startswith("poisonzoo.")} - {path}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    files = [path for path in FILES if path.parts[0] == layer]
    assert files
    for path in files:
        for name, relative in imports(path):
            top, *rest = name.split(".")
            assert top not in LAYERS, f"{path} imports {name} without the poisonzoo prefix"
            if top == "poisonzoo":
                assert rest[0] in allowed, f"{path} imports {name}"
                assert relative == (layer != "scripts"), f"{path} imports {name} in the wrong form"


def test_no_files_import_each_other():
    order = TopologicalSorter({path: dependencies(path) for path in FILES}).static_order()
    assert set(order) == set(FILES)


def test_no_folders_import_each_other():
    """A package's `__init__` may gather names from its subfolders. No other file may close a loop with them."""
    graph = {path.parent: set() for path in FILES}
    for path in FILES:
        needed = {other.parent for other in dependencies(path)} - {path.parent}
        if path.name == "__init__.py":
            needed = {folder for folder in needed if not folder.is_relative_to(path.parent)}
        graph[path.parent] |= needed
    assert set(TopologicalSorter(graph).static_order()) == set(graph)


def test_the_proofs_reach_no_code_of_the_attacks_even_indirectly():
    reached, waiting = set(), [path for path in FILES if path.parent == Path("attackers/proofs")]
    while waiting:
        waiting += dependencies(path := waiting.pop()) - reached
        reached.add(path)
    assert Path("learners/tabular/stage_model.py") in reached
    assert Path("attackers/terms/coverage.py") not in reached
    assert {path.parts[1] for path in reached if path.parts[0] == "attackers"} == {"proofs", "terms"}


def test_the_attacks_use_none_of_the_proofs_arithmetic():
    attacks = [path for path in FILES if path.parts[:2] in {("attackers", "solvers"), ("attackers", "potentials")}]
    assert attacks
    assert not [path for path in attacks for other in dependencies(path) if other.parent.name == "proofs"]


def test_the_papers_example_loads_no_compiler_and_no_tables(tmp_path):
    for rival in ("envs", "learners"):  # As in PyMARL and its forks.
        (tmp_path / rival).mkdir()
        (tmp_path / rival / "__init__.py").write_text("raise SystemExit('the wrong package')")
    code = """if True:
        import contextlib, sys
        from poisonzoo.scripts.cli import main
        with contextlib.suppress(SystemExit):
            main(["demo"])
        print({"numba", "polars", "matplotlib", "joblib", "pyarrow", "torch"} & set(sys.modules))"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "79.4765" in done.stdout
    assert done.stdout.endswith("set()\n")
