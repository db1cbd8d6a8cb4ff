"""Every example in the manual runs and prints what its page says, and the API page agrees with the code."""

import inspect
import re
import shlex
from importlib import import_module
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from unittest.mock import patch

import pytest

from poisonzoo.attackers.victims.registry import VICTIMS
from support.commands import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
FILE = re.compile(r"^```toml\n# (\S+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NEEDS_TORCH = re.compile(r"NeuralQ\(|neural-q")
LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")

API = ROOT / "docs/reference/api.md"
API_ENTRY = re.compile(r"^- (`.*?`):\s(.*?)(?=^- |^#|\Z)", re.DOTALL | re.MULTILINE)
API_NAME = re.compile(r"`([\w.]+)(\(.*?\))?`")
PUBLIC_PACKAGES = ["envs", "learners", "attackers", "scripts.plots", "scripts.sweep"]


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
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
@patch.dict(VICTIMS)  # A page registers a victim, which other tests must not find.
def test_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, content in FILE.findall(page.read_text("utf-8")):
        Path(name).write_text(content, "utf-8")
    names = {"__name__": "__main__"}
    for language, code, shown in BLOCK.findall(page.read_text("utf-8")):
        if NEEDS_TORCH.search(code) and not find_spec("torch"):
            continue
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        printed = capsys.readouterr().out if language == "python" else run_commands(code)
        if shown or language == "python":
            assert lines(printed) == lines(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in LINK.findall(page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_links_to_every_page():
    linked = {ROOT / target for target, _ in LINK.findall(PAGES[0].read_text("utf-8"))}
    assert not set(PAGES[1:]) - linked


def api_entries():
    """Yield each name on the API page, with its module, its arguments if they are shown, and its description."""
    for section in API.read_text("utf-8").split("\n## ")[1:]:
        module, _, body = section.partition("\n")
        for head, description in API_ENTRY.findall(body):
            for name, shown in API_NAME.findall(head):
                yield module, name, shown, description


def arguments(function):
    """Return the arguments of a function or a constructor as the API page writes them, without annotations."""
    has_initialiser = inspect.isclass(function) and inspect.isfunction(function.__init__)
    signature = inspect.signature(function.__init__ if has_initialiser else function)
    parameters = [own.replace(annotation=own.empty) for own in signature.parameters.values() if own.name != "self"]
    text = str(inspect.Signature(parameters))
    return text.replace("<factory>", "...").replace("<class 'numpy.float32'>", "np.float32").replace("'", '"')


@pytest.mark.parametrize("package", PUBLIC_PACKAGES)
def test_the_api_page_lists_every_public_name(package):
    public = import_module(f"poisonzoo.{package}")
    listed = {name for module, name, _, _ in api_entries() if module == public.__name__ and "." not in name}
    assert listed == set(public.__all__)


def test_the_api_page_shows_the_real_arguments_and_attributes():
    for module, name, shown, description in api_entries():
        found = attrgetter(name)(import_module(module))
        if shown or inspect.isroutine(found):
            assert name + shown == name + arguments(found)
        for attribute in re.findall(r"`\.(\w+)`", description):
            fields = {field for base in found.__mro__ for field in inspect.get_annotations(base)}
            assert hasattr(found, attribute) or attribute in fields, f"{name}.{attribute}"
