"""Error messages that name keyword arguments, so that a command line can spell them as its own options."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Keyword:
    """A keyword argument that a message names, and the value that it suggests, if any."""

    name: str
    value: object = None
    python: str | None = None
    """The wording for a Python caller, if it is not the usual one, as with `restrict(target, data)`."""

    def __str__(self) -> str:
        if self.python is not None:
            return self.python
        if self.value is None:
            return f"the option {self.name}"
        return f'{self.name}="{self.value}"' if isinstance(self.value, str) else f"{self.name}={self.value!r}"


class Message(str):
    """Text that remembers which of its parts are keywords. Any exception can carry it::

    raise ValueError(Message("there is no column of states; give ", Keyword("memory", 0)))
    """

    parts: tuple[str | Keyword, ...]

    def __new__(cls, *parts: str | Keyword) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message

    def worded(self, spell: Callable[[Keyword], str]) -> str:
        """Return the text with each keyword written as `spell` writes it."""
        return "".join(_worded(part, spell) for part in self.parts)


def _worded(part: str | Keyword, spell: Callable[[Keyword], str]) -> str:
    if isinstance(part, Keyword):
        return spell(part)
    return part.worded(spell) if isinstance(part, Message) else part


def message_of(error: BaseException) -> Message:
    """Return an error's message with its keywords, which `str(error)` would forget."""
    carried = error.args[0] if len(error.args) == 1 else None
    return carried if isinstance(carried, Message) else Message(str(error))


def as_arguments(keywords: list[Keyword]) -> Message:
    """Return keywords that can be pasted into a call, with commas between them, or into a command, without."""
    *others, last = keywords
    return joined(" ", [*(replace(own, python=f"{own},") for own in others), last])


def joined(separator: str, parts: list[str | Keyword]) -> Message:
    """Return `parts` with `separator` between them, as `str.join` would, but keeping their keywords."""
    return Message(*[piece for part in parts for piece in (separator, part)][1:])
