"""Why no attack was found."""

import math

from ...envs.values.messages import Keyword, Message
from ..terms.clock import Clock
from ..terms.errors import AttackError, Infeasible, SolverError, rounded_down
from . import tuning
from .clipped import widest_clipped
from .margin import Feasibility
from .problem import Problem
from .streams import Streams


def failure(streams: Streams, failed: list[Feasibility], method: str, clock: Clock) -> AttackError:
    """Return `Infeasible` if that can be proven of one of the `failed` streams, and otherwise a `SolverError`."""
    conditions, problems = streams.conditions, [stream.problem for stream in failed]
    found = [widest_clipped(stream.problem, clock) if conditions.clip else stream.widest for stream in failed]
    if not any(widest.infeasible for widest in found):
        if method == "greedy":
            dead_end = "the greedy method met a dead end, which is no proof that none exists; use "
            return SolverError(Message(dead_end, Keyword("method", "auto")))
        cause = "the solvers failed" if clock.left else "the time limit ran out"
        return SolverError(f"{cause} before an attack was found; that is no proof that none exists")
    largest = min(widest.margin * problem.unit for widest, problem in zip(found, problems, strict=True))
    bounded = conditions.bound < math.inf
    within = f"within the bound {conditions.bound:g}" if bounded else "that may be changed"
    refusal = f"no rewards {within} give the target a lead of {conditions.margin:g} against these widths."
    if largest > 0:
        advice = f" The largest margin that works is {rounded_down(largest):g}."
    else:
        remedy = "raise the bound" if bounded else "freeze fewer rewards"
        advice = f" No positive margin works: {remedy} or narrow the widths."
    could_clip = bounded and not conditions.clip and conditions.extra_margins is None
    return Infeasible(Message(refusal, advice, _on_clipping(streams, problems, clock) if could_clip else ""), largest)


def _on_clipping(streams: Streams, problems: list[Problem], clock: Clock) -> str:
    """Return a sentence on whether cut intervals would make the attack possible, if that is quick to find out."""
    is_small = streams.model.counts.size < tuning.CLIP_ADVICE_CELLS
    brief = clock.within(tuning.CLIP_ADVICE_SECONDS if is_small else 0.0)
    cut = [widest_clipped(problem, brief) for problem in problems]
    if all(widest.point.feasible for widest in cut):
        covers = " would do: it covers only learners that cut their reward intervals at the bound."
        return Message(" ", Keyword("clip", True), covers)
    if any(widest.infeasible for widest in cut):
        return " Cutting the reward intervals at the bound would not help."
    return ""
