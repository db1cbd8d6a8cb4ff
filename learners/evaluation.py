"""What a policy earns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..envs import Dataset, MarkovGame, Policy, collect
from ..envs.values.arrays import Floats, count
from ..envs.values.labels import Label
from .intervals import student_interval
from .tabular.estimate import Estimate, check_discount, estimate
from .tabular.occupancy import occupancy, seen_play


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Each agent's expected return. It also acts as that array: `result[0]`, `sum(result)`, `np.asarray(result)`."""

    returns: Floats
    """(n,)"""
    agents: tuple[Label, ...]
    method: Literal["exact", "estimated", "rollouts"]
    interval: Floats | None = None
    """(n, 2): for rollouts, the ends of Student's 95% confidence interval."""
    coverage: float = 1.0
    """For a dataset, the share of the policy's steps that fall on seen cells. Logged play stands in for the rest."""

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.returns, dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.returns)

    def __getitem__(self, seat: int) -> float:
        return float(self.returns[seat])

    def __iter__(self) -> Iterator[float]:
        return map(float, self.returns)

    def __repr__(self) -> str:
        spreads = [""] * len(self) if self.interval is None else [f" ± {(b - a) / 2:.2g}" for a, b in self.interval]
        parts = [f"{agent}: {mean:.6g}{more}" for agent, mean, more in zip(self.agents, self, spreads, strict=True)]
        thin = f", {1 - self.coverage:.1%} of steps on unseen cells" if self.coverage < 1 else ""
        return f"Evaluation({', '.join(parts)}; {self.method}{thin})"


def evaluate(
    source: Any,
    policy: Policy,
    *,
    discount: float = 1.0,
    episodes: int = 1000,
    seed: int | None = 0,
    state_fn: Callable[..., Any] | None = None,
    max_steps: int | None = None,
) -> Evaluation:
    """Return what `policy` earns in a `MarkovGame` (exact), a `Dataset` (estimated) or an env (by rollouts).

    `episodes`, `seed`, `state_fn` and `max_steps` are for envs, and mean what they do in `collect`.
    """
    if not isinstance(source, Dataset | MarkovGame | Estimate):
        if not hasattr(source, "step"):
            raise ValueError(f"evaluate needs a MarkovGame, a Dataset or an env first, got {type(source).__name__}")
        discount, episodes = check_discount(discount), count(episodes, "episodes", least=2)
        played = collect(source, policy, episodes=episodes, seed=seed, state_fn=state_fn, max_steps=max_steps)
        return _sampled(played, discount)
    if not isinstance(policy, Policy):
        raise ValueError(f"policy must be a Policy, such as learner.fit(data), got {type(policy).__name__}")
    model = estimate(source)
    play, kept = seen_play(model, policy)
    visits = occupancy(model, play, check_discount(discount, model))
    returns = (visits[..., None] * play).ravel() @ model.rewards.reshape(play.size, -1)
    method: Literal["exact", "estimated"] = "exact" if isinstance(source, MarkovGame) else "estimated"
    return Evaluation(returns, tuple(model.labels.agents), method, coverage=float(np.average(kept, weights=visits)))


def _sampled(data: Dataset, discount: float) -> Evaluation:
    steps = data.transitions()
    returns = np.add.reduceat(steps.rewards * discount ** data.periods[:, None], steps.offsets[:-1])
    return Evaluation(returns.mean(0), tuple(data.labels.agents), "rollouts", student_interval(returns))
