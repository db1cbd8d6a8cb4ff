"""Tabular independent Q-learning."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...envs import Dataset, MarkovGame, ObservationPolicy, Policy
from ...envs.values.arrays import Floats, Ints
from ...envs.values.labels import Axis
from ...envs.values.messages import Keyword, Message
from .discounting import check_discount
from .estimate import Estimate, Modelled
from .independent_model import OwnModel, near_best, own_models
from .independent_states import ByObservation, DistinctRows, Sees
from .stage_model import stage_model


@dataclass(frozen=True)
class IndependentQ:
    """Each agent ignores the others' actions, and runs Q-learning on the log to convergence.

    It best-responds to how the others played in the log, plays only actions that it has tried, and plays uniformly
    where the log never was.

    Args:
        discount: It must be below 1 if states can recur, as they can without periods.
        sees: "state" for the period and the state; "observation" for each agent's own observation, whatever the period.
    """

    discount: float = 1.0
    sees: Sees = "state"

    def __post_init__(self) -> None:
        check_discount(self.discount)
        if self.sees not in ("state", "observation"):
            raise ValueError(
                Message(Keyword("sees", python="sees"), f' must be "state" or "observation", got {self.sees!r}')
            )

    def q_values(self, data: Dataset | MarkovGame) -> list[tuple[OwnModel, Floats]]:
        """Return each agent's model and Q values, (S, A), with minus infinity for the actions never tried."""
        if isinstance(data, Dataset):
            models = own_models(data, self.sees)
            means = [model.mean_rewards(own) for model, own in zip(models, data.transitions().rewards.T, strict=True)]
        elif self.sees == "state":
            joint = stage_model(data)
            models = [OwnModel.of_estimate(joint, agent) for agent in range(joint.labels.n_agents)]
            totals = (joint.rewards * joint.counts[..., None]).reshape(-1, len(models)).T
            means = [
                np.bincount(model.record_cells, own).reshape(model.counts.shape) / np.maximum(model.counts, 1)
                for model, own in zip(models, totals, strict=True)
            ]
        else:
            raise ValueError(f'sees="observation" needs a Dataset with observations, got {type(data).__name__}')
        return [(model, model.q_values(own, self.discount)) for model, own in zip(models, means, strict=True)]

    def fit(self, data: Modelled) -> Any:
        """Return what is learned from `data`: a `Policy`, or with `sees="observation"` an `ObservationPolicy`."""
        data = data.data if isinstance(data, Estimate) else data
        learned = self.q_values(data)
        choices = [near_best(q).argmax(1) for _, q in learned]
        if self.sees == "observation":
            seen = [model.states.observations for model, _ in learned if isinstance(model.states, ByObservation)]
            return ObservationPolicy.greedy(_Preferences(data.labels.agents, seen, [q for _, q in learned], choices))
        rows = [np.eye(size)[own] for size, own in zip(data.labels.n_actions, choices, strict=True)]
        return Policy.from_stages(data.stages, rows, data.labels, state_source=getattr(data, "state_source", None))


@dataclass(frozen=True, eq=False)
class _Preferences:
    """Each agent's ranking of its actions, highest best. They are all equal at an observation that it never saw."""

    agents: Axis
    observations: Sequence[DistinctRows]
    q: Sequence[Floats]
    choices: Sequence[Ints]

    def __call__(self, agent: Any, observations: NDArray[Any]) -> Floats:
        seat = self.agents.locate(agent) if len(self.agents) > 1 else 0
        states = self.observations[seat].find(np.asarray(observations))
        values = self.q[seat][states].clip(np.finfo(float).min)
        values[np.arange(len(states)), self.choices[seat][states]] = np.inf  # Settles ties as `fit` did.
        values[states < 0] = 0
        return values
