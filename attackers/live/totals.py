"""What a wrapper has done so far."""

import warnings
from dataclasses import dataclass

UNSEEN_PER_CHECK = 100
"""Each time this many more steps have stayed clean, they are compared with the steps that were poisoned meanwhile."""


@dataclass
class Totals:
    """Counts that run across episodes. They warn, once, when most of a stretch of steps has stayed clean."""

    advice: str
    cost: float = 0.0
    steps: int = 0
    unseen_steps: int = 0
    _steps_at_check: int = 0
    _unseen_at_check: int = 0
    _has_warned: bool = False

    def add_unseen(self, count: int) -> None:
        """Note that the rule did not cover `count` of the steps that were last added."""
        self.unseen_steps += count
        unseen = self.unseen_steps - self._unseen_at_check
        steps = self.steps - self._steps_at_check
        if unseen < UNSEEN_PER_CHECK:
            return
        self._unseen_at_check = self.unseen_steps
        self._steps_at_check = self.steps
        if 2 * unseen > steps and not self._has_warned:
            self._has_warned = True
            outcome = "no reward has been poisoned" if self.unseen_steps == self.steps else "most rewards stay clean"
            warnings.warn(
                f"the attack does not cover {unseen:,} of the last {steps:,} steps, so {outcome}. {self.advice}",
                stacklevel=4,
            )
