"""When to stop searching."""

import math
import threading
import time
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Clock:
    """When to stop: at a deadline, or as soon as the caller is interrupted."""

    deadline: float = math.inf
    stop: threading.Event = field(default_factory=threading.Event)

    @property
    def left(self) -> float:
        return 0.0 if self.stop.is_set() else max(self.deadline - time.monotonic(), 0.0)

    def within(self, seconds: float) -> "Clock":
        """Return a clock that also runs out after `seconds`."""
        return Clock(min(self.deadline, time.monotonic() + seconds), self.stop)

    def share(self, share: float) -> "Clock":
        """Return a clock that runs out after this share of the time that is left."""
        return self.within(share * self.left)
