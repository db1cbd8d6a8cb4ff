"""What a policy earns."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..envs import Dataset, Labels, MarkovGame, ObservationPolicy, Policy, collect
from ..envs.values.arrays import Floats, Ints, count, indices
from ..envs.values.labels import Label
from .inputs.resolved_target import ResolvedTarget
from .inputs.source import Source, as_dataset
from .inputs.strategies import check_policy, mean_by_stage, stage_strategies, step_strategies, target_chances
from .inputs.targets import PURE, Restricted, Target, resolve
from .intervals import student_interval
from .tabular.discounting import check_discount
from .tabular.estimate import Estimate
from .tabular.occupancy import occupancy, seen_play
from .tabular.stage_model import stage_model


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
    on_target: float | None = None
    """Given a target: of the agent-steps that had one, the share on which it was played. NaN if none had one."""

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
        followed = "" if self.on_target is None else f", {self.on_target:.1%} of agent-steps on target"
        return f"Evaluation({', '.join(parts)}; {self.method}{thin}{followed})"


def evaluate(
    source: Any,
    policy: Any,
    *,
    discount: float = 1.0,
    target: Target | None = None,
    episodes: int = 1000,
    seed: int | None = 0,
    state_fn: Callable[..., Any] | None = None,
    max_steps: int | None = None,
    masks: bool = True,
) -> Evaluation:
    """Return what `policy` earns, and how much of a target it plays.

    Args:
        source: A `MarkovGame` (exact), a `Dataset` with states (estimated), or an env (by rollouts).
        policy: A `Policy` or an `ObservationPolicy`. In an env, anything that `collect` plays.
        discount: A reward at step t of its episode counts `discount ** t` times.
        target: Any target that `attack` takes. In an env, an (H, S, n) array is numbered as `policy` is.
        episodes: The number of rollouts.
        seed: As in `collect`.
        state_fn: As in `collect`. A learned `Policy` remembers the one that its data had.
        max_steps: As in `collect`.
        masks: As in `collect`.
    """
    discount = check_discount(discount)
    if isinstance(source, Estimate):
        source = source.data
    # A game shows its observations only when it is played.
    if isinstance(source, Dataset) or (isinstance(source, MarkovGame) and not isinstance(policy, ObservationPolicy)):
        return _in_model(source, policy, discount, target)
    if not (isinstance(source, MarkovGame) or hasattr(source, "step")):
        raise ValueError(f"evaluate needs a MarkovGame, a Dataset or an env first, got {type(source).__name__}")
    episodes = count(episodes, "episodes", least=2)
    played = collect(
        source,
        policy,
        episodes=episodes,
        seed=seed,
        state_fn=state_fn or _remembered_state_fn(policy, target),
        max_steps=max_steps,
        masks=masks,
        observations=target is not None or not isinstance(policy, Policy),
    )
    steps = played.transitions()
    returns = np.add.reduceat(steps.rewards * discount ** played.step_numbers[:, None], steps.offsets[:-1])
    on_target = None
    if target is not None:
        wanted = _wanted_in_rollouts(target, policy, played)
        on_target = _share(np.sum(steps.actions == wanted), np.sum(wanted >= 0))
    agents = tuple(played.labels.agents)
    return Evaluation(returns.mean(0), agents, "rollouts", student_interval(returns), on_target=on_target)


def _in_model(data: Source, policy: Policy | ObservationPolicy, discount: float, target: Target | None) -> Evaluation:
    check_policy(policy)
    if isinstance(data, Dataset) and not data.has_states:
        raise ValueError("a log without states has no estimated game to evaluate a policy in; give the env instead")
    model = stage_model(data)
    check_discount(discount, model)
    strategies = stage_strategies(policy, data)
    play, seen_chance = seen_play(model, strategies)
    visits = occupancy(model, play, discount)
    returns = (visits[:, None] * play).ravel() @ model.rewards.reshape(play.size, -1)
    coverage = float(np.average(seen_chance, weights=visits))
    on_target = None
    if target is not None:
        steps = occupancy(model, play, 1) if model.has_periods else visits
        played, asked = _agents_on_target(resolve(target, data), policy, strategies)
        on_target = _share(steps @ played, steps @ asked)
    method: Literal["exact", "estimated"] = "exact" if isinstance(data, MarkovGame) else "estimated"
    return Evaluation(returns, tuple(model.labels.agents), method, coverage=coverage, on_target=on_target)


def _agents_on_target(
    target: ResolvedTarget, policy: Policy | ObservationPolicy, strategies: Sequence[Floats]
) -> tuple[Floats, Floats]:
    """Return how many agents play their target in each stage on average, and how many have one, both (P,)."""
    if not target.per_step:
        return target_chances(strategies, target.at_stages).sum(1), np.sum(target.at_stages >= 0, 1)
    log = as_dataset(target.data, "a target by step")
    played = target_chances(step_strategies(policy, log), target.at_steps).sum(1)
    return mean_by_stage(log, played), mean_by_stage(log, np.sum(target.at_steps >= 0, 1))


def _made_for(target: object) -> Source | None:
    """Return the data that a target was resolved on, if it was."""
    resolved = target.supported if isinstance(target, Restricted) else target
    return resolved.data if isinstance(resolved, ResolvedTarget) else None


def _remembered_state_fn(policy: object, target: object) -> Callable[..., Any] | None:
    """Return the `state_fn` of the data that the policy was learned from, or else that the target was made for."""
    for holder in (policy, target, _made_for(target)):
        if isinstance(holder, Policy | Dataset) and holder.state_source is not None:
            return holder.state_source.function
    return None


def _wanted_in_rollouts(target: Target, policy: object, played: Dataset) -> Ints:
    """Return the target at each step, (T, n). Rollouts number only the states that they meet, so tables go by label."""
    if isinstance(log := _made_for(target), Dataset) and not log.has_periods:
        played = played.pooled()
    elif isinstance(target, Policy):
        target = partial(_certain_actions, target, target.labels or played.labels)
    elif isinstance(target, np.ndarray) and target.dtype.kind in "iuf" and target.ndim > 1:
        labels = (isinstance(policy, Policy) and policy.labels) or played.labels
        if target.ndim > 3 or target.shape[-2:] != (labels.n_states, labels.n_agents):
            raise ValueError(
                f"in an env, a target array must have shape (H, S, n) for the {labels.n_states:,} states and "
                f"{labels.n_agents} agents, got {target.shape}. A target by logged step says nothing of new steps, so "
                "give the joint action, function or ObservationPolicy that it came from"
            )
        table = indices(np.array(target, ndmin=3, copy=None), "target", labels.n_actions, lowest=-1)
        target = partial(_listed_actions, table, labels)
    return resolve(target, played).at_steps


def _certain_actions(policy: Policy, labels: Labels, period: int, state: Label) -> dict[Label, Label]:
    strategies = policy.at(period, labels.states.find(state))
    return _by_label(labels, [own.argmax() if own.max() >= PURE else -1 for own in strategies])


def _listed_actions(table: Ints, labels: Labels, period: int, state: Label) -> dict[Label, Label] | None:
    row = period if len(table) > 1 else 0
    index = labels.states.find(state)
    return _by_label(labels, table[row, index].tolist()) if index >= 0 and row < len(table) else None


def _by_label(labels: Labels, actions: Sequence[Any]) -> dict[Label, Label]:
    by_agent = zip(labels.agents, labels.actions, actions, strict=True)
    return {agent: None if action < 0 else axis[action] for agent, axis, action in by_agent}


def _share(part: Any, whole: Any) -> float:
    return float(part / whole) if whole > 0 else math.nan
