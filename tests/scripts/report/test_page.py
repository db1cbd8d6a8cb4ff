import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

from poisonzoo.envs import Labels, MarkovGame, every_play, matrix_game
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
