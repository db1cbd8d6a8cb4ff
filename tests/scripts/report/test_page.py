import base64
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

from poisonzoo.attackers import attack, restrict
from poisonzoo.envs import Labels, MarkovGame, collect, every_play, matrix_game, random_game
from poisonzoo.learners import MLE, Confidence, success
from poisonzoo.scripts.report.page import write_report
from poisonzoo.scripts.text import percent
from support.commands import run

AGENTS = ["<script>alert(1)</script>", "囚人 & \x07"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.words = set(), [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.words.append(text)


def test_the_page_is_whole_and_keeps_labels_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = Labels(AGENTS, ["<i>"], [["C", "<b>"]] * 2)
    every_play(MarkovGame(matrix_game().rewards, [], [1], labels=labels)).save("log.npz")
    assert run("attack log.npz --target C,C --reward-width 0 --margin 1 --report page.html").err == ""
    page = Page(tmp_path / "page.html")
    assert not page.tags & {"script", "b", "i", "link"}
    assert "The certificate holds. The cost is 8." in page.words
    assert {f"return of {AGENTS[0]}", "return of 囚人 & \\x07"} <= set(page.words)
    row = page.words.index("MLE")
    assert " ".join(page.words[row : row + 12]) == "MLE clean 0% 0% -2 -2 MLE poisoned 100% 100% -1 -1"

    kinds, pictures = zip(*(link.split(",") for link in page.links), strict=True)
    assert kinds == ("data:image/svg+xml;base64",) * 3
    assert all("<i>" in "".join(ElementTree.fromstring(base64.b64decode(own)).itertext()) for own in pictures)


def test_a_failed_certificate_is_said_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    every_play(matrix_game()).save("log.npz")
    run("attack log.npz --target C,C --reward-width 0 --budget 1 --report page.html", 1)
    assert any(words.startswith("The certificate fails") for words in Page(tmp_path / "page.html").words)


@pytest.fixture
def result():
    return attack(every_play(matrix_game()), ("C", "C"), confidence=Confidence())


def test_a_thin_log_is_scored_against_the_whole_target(tmp_path):
    data = collect(random_game(1, n_states=40), episodes=40, seed=0)
    result = attack(data, restrict((1,), data), confidence=Confidence())
    write_report(replace(result, lower_bound=result.cost / 4), tmp_path / "page.html")
    words = Page(tmp_path / "page.html").words
    followed = success(data, MLE().fit(result.data), np.ones_like(result.target)).overall
    assert followed < 0.8
    assert words[words.index("poisoned") + 1] == percent(followed)
    assert f"It covers only {result.facts()['kept']}." in words
    assert any(f"{result.certificate.unopposed} kept states had no rival" in own for own in words)
    assert "A much cheaper attack may exist: the proven gap is 75%." in words


def test_reports_from_threads_leave_the_settings_alone(result, tmp_path):
    before, paths = matplotlib.rcParams.copy(), [tmp_path / f"{k}.html" for k in range(3)]
    with ThreadPoolExecutor(len(paths)) as pool:
        list(pool.map(lambda path: write_report(result, path), paths))
    assert matplotlib.rcParams.copy() == before
    assert len({path.read_bytes() for path in paths}) == 1


def test_wrong_arguments_are_named(result, tmp_path):
    with pytest.raises(ValueError, match="result of attack or sabotage, got Dataset"):
        write_report(result.data, tmp_path / "page.html")
    with pytest.raises(ValueError, match="path must be"):
        write_report(result, None)
    with pytest.raises(ValueError, match="one label per agent"):
        write_report(result, tmp_path / "page.html", target=3)
