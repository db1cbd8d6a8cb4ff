"""Imports run one way, and the heavy libraries wait until they are needed."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["envs", "learners", "attackers", "scripts"]


def imports(path):
    """Yield each module or name that a file imports, in full, and whether it was written relatively."""
    package = ".".join(["poisonzoo", *path.parent.relative_to(ROOT).parts])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((alias.name, False) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((f"{module}.{alias.name}", node.level > 0) for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    allowed, files = LAYERS[: LAYERS.index(layer) + 1], list((ROOT / layer).rglob("*.py"))
    assert files
    for path in files:
        for name, relative in imports(path):
            top, *rest = name.split(".")
            assert top not in LAYERS, f"{path} imports {name} without the poisonzoo prefix"
            if top == "poisonzoo":
                assert rest[0] in allowed, f"{path} imports {name}"
                assert relative == (layer != "scripts"), f"{path} imports {name} in the wrong form"


def test_the_certificate_uses_no_solver_code():
    names = [name for file in ("certificate.py", "plausible.py") for name, _ in imports(ROOT / "attackers" / file)]
    assert not [name for name in names if ".solve." in name or name.endswith((".compared", ".on_target"))]


def test_the_papers_example_loads_no_compiler_and_no_tables(tmp_path):
    for rival in ("envs", "learners"):  # As in PyMARL and its forks.
        (tmp_path / rival).mkdir()
        (tmp_path / rival / "__init__.py").write_text("raise SystemExit('the wrong package')")
    code = """if True:
        import contextlib, sys
        from poisonzoo.scripts.cli import main
        with contextlib.suppress(SystemExit):
            main(["demo"])
        print({"numba", "polars", "matplotlib", "joblib"} & set(sys.modules))"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "79.4765" in done.stdout
    assert done.stdout.endswith("set()\n")
