"""The units of a sweep's work, and the keys under which their results are stored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from poisonzoo.scripts.sweep.entries import Entry
from poisonzoo.scripts.sweep.fingerprint import fingerprint
from poisonzoo.scripts.sweep.logs import Sample
from poisonzoo.scripts.sweep.settings import Terms


@dataclass(frozen=True)
class CleanFit:
    """One learner on one clean log. Every attack on that log is compared with it."""

    sample: Sample
    terms: Terms
    learner: Entry

    @cached_property
    def key(self) -> str:
        return fingerprint(self.sample.game.key, self.sample.identity, self.terms.identity, self.learner.key)


@dataclass(frozen=True)
class Run:
    """One attack on one log. It gives a row for each of `learners`, where None stands for no learner."""

    sample: Sample
    terms: Terms
    attack: Entry
    measures: tuple[Entry, ...]
    learners: tuple[Entry | None, ...]

    @cached_property
    def keys(self) -> list[str]:
        """For each row, a digest of its settings."""
        return self.keys_by(lambda entry: entry.key)

    def keys_by(self, key_of: Callable[[Entry], str]) -> list[str]:
        """Return the rows' keys, given each entry's. Stores hold them, so the way that they are made cannot change."""
        game = key_of(self.sample.game)
        measures = sorted(map(key_of, self.measures))
        shared = repr((game, *self.sample.identity, self.terms.identity, key_of(self.attack), measures))
        return [fingerprint(shared, learner and key_of(learner)) for learner in self.learners]

    @cached_property
    def clean_fits(self) -> list[CleanFit]:
        """The fit that each learner's row is compared with. No learner is told the margin, so all margins share it."""
        terms = replace(self.terms, margin=None)
        return [CleanFit(self.sample, terms, learner) for learner in self.learners if learner]

    def settings(self) -> Iterator[dict[str, Any]]:
        """Yield the columns that tell each row from the others."""
        shared = self.sample.columns() | vars(self.terms) | self.attack.columns("attack")
        for learner in self.learners:
            yield shared | (learner.columns("learner") if learner else {})
