"""Every example in the README and the docs runs, and prints what the page says."""

import re
import shlex
from pathlib import Path

import pytest

from support.commands import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
FILE = re.compile(r"^```toml\n# (\S+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def lines(text):
    return [line.rstrip() for line in text.strip("\n").splitlines()]


def run_commands(block):
    """Run a block's `poisonzoo` commands, and return what they print. A comment `# exits with 1` is checked."""
    printed = ""
    for line in block.replace("\\\n", " ").splitlines():
        if line.startswith("poisonzoo "):
            status = re.search(r"# exits with (\d)", line)
            done = run(shlex.join(shlex.split(line, comments=True)[1:]), int(status[1]) if status else 0)
            printed += done.out + (done.err if status else "")
    return printed


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, content in FILE.findall(page.read_text("utf-8")):
        Path(name).write_text(content, "utf-8")
    names = {"__name__": "__main__"}
    for language, code, shown in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        printed = capsys.readouterr().out if language == "python" else run_commands(code)
        if shown:
            assert lines(printed) == lines(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
