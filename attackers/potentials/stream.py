"""One stream of logged rewards, and what the rule would charge for it as a function of the potential."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from ...envs import Dataset
from ...envs.values.arrays import Bools, Floats, Ints
from ...learners.inputs.source import inner_bound
from ...learners.inputs.step_batch import StepBatch
from ..terms.request import Request
from .demands import Demands


@dataclass(frozen=True, eq=False)
class Stream:
    """Each step's hinge in z = offset + onward * V(after) - V(before), as in `Hinges`. Every array is (T,)."""

    offsets: Floats
    onward: Floats
    above: Floats
    below: Floats
    lowest: Floats
    highest: Floats
    margins: Floats

    @classmethod
    def of(cls, request: Request, data: Dataset, demands: Demands, column: int) -> Self:
        """Return the stream in this column of the rewards."""
        steps = StepBatch.of(data)
        least, most = (ends[:, column] for ends in demands.logged_intervals)
        rewards, bound = steps.rewards[:, column].astype(float), inner_bound(data, request.goal.bound)
        weights, frozen = (table[:, column] for table in request.cost.by_record(data))
        may_fall, may_rise = np.isfinite(most), np.isfinite(least)
        kinks = np.where(may_fall, most, np.where(may_rise, least, 0))
        return cls(
            offsets=rewards - kinks,
            onward=demands.onward(steps),
            above=np.where(may_fall, weights, 0.0),
            below=np.where(may_rise, weights, 0.0),
            lowest=np.where(may_rise, np.where(frozen, 0, rewards - bound), -np.inf),
            highest=np.where(may_fall, np.where(frozen, 0, rewards + bound), np.inf),
            margins=-kinks / demands.margin,
        )

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, steps: Ints) -> Self:
        return type(self)(*(getattr(self, field.name)[steps] for field in fields(self)))

    @property
    def pinned(self) -> Bools:
        """The steps whose TD error must have one exact value: those on target, and all of a team's."""
        return np.minimum(self.above, self.below) > 0

    def cost(self, errors: Floats) -> float:
        """Return what the rule charges if z is `errors`."""
        return float(np.sum(self.above * errors.clip(0) - self.below * errors.clip(max=0)))
