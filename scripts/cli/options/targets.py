"""A target as it is given on the command line: one joint action, a function, a saved policy, or a small table."""

import inspect
import os
from pathlib import Path
from typing import Any

from poisonzoo.envs import Dataset, Labels, ObservationPolicy, Policy
from poisonzoo.envs.files.paths import TEXT_SUFFIXES, suffix_of
from poisonzoo.envs.values.labels import Label, listing
from poisonzoo.learners.inputs.resolved_target import ResolvedTarget
from poisonzoo.learners.inputs.targets import resolve
from poisonzoo.scripts.cli.options.log import Log
from poisonzoo.scripts.cli.values import DATA_SUFFIXES, imported, listed
from poisonzoo.scripts.user_code import is_import_path

ALONE = ("*", "None", "none")
"""Any of these in place of an agent's action leaves the agent alone, unless it has an action of that name."""


def read_target(text: str, data: Dataset, log: Log) -> ResolvedTarget:
    """Return what --target says about `data`."""
    labels = data.labels
    if is_import_path(text) and labels.actions[0].find(text) < 0:
        return resolve(function_target(text, has_states=data.has_states), data)
    if not _is_file(text, labels):
        return resolve(joint_action(text, labels), data)
    if suffix_of(text, (*TEXT_SUFFIXES, ".npz")) == ".npz":
        return resolve(Policy.load(text), data)
    from poisonzoo.scripts.cli.options.target_table import read_target_table

    table = read_target_table(text, labels, data.horizon, log.first_period(data), log.encoding)
    return ResolvedTarget.of_table(data, table)


def function_target(text: str, *, has_states: bool = True) -> Any:
    """Return the target or policy that `module:name` names.

    A function is one of (agent, observations) if its first parameter is called `agent`, if its second begins with
    `obs`, or if there are no states. Otherwise it is one of (period, state). Anything else is returned as it is.
    """
    target = imported(text)
    if isinstance(target, Policy) or not callable(target):
        return target
    signature = inspect.signature(target)
    try:
        signature.bind(None, None)
    except TypeError:
        raise ValueError(f"{text} must take (period, state) or (agent, observations), but takes {signature}") from None
    first, second, *_ = [*signature.parameters, ""]
    reads_observations = first == "agent" or second.startswith("obs") or not (has_states or second == "state")
    return ObservationPolicy(target) if reads_observations else target


def _is_file(text: str, labels: Labels) -> bool:
    """Whether `text` is the name of a file, and not a joint action whose last label merely looks like one."""
    if Path(text).suffix.lower() not in DATA_SUFFIXES:
        return False
    return os.path.exists(text) or labels.actions[-1].find(listed(text)[-1]) < 0


def joint_action(text: str, labels: Labels) -> tuple[Label | None, ...]:
    """Return the labels of the joint action in `text`, with None for an agent that is left alone."""
    names = [text] if labels.n_agents == 1 and labels.actions[0].find(text) >= 0 else listed(text)
    if len(names) != labels.n_agents:
        example = ",".join(map(str, labels.joint_label([0] * labels.n_agents)))
        raise ValueError(
            f"--target needs one action for each of {listing(labels.agents)}, such as {example!r}, "
            f"or a .csv or .npz file, or module:function; got {text!r}"
        )
    try:
        joint = tuple(
            None if name in ALONE and actions.find(name) < 0 else actions[actions.locate(name)]
            for name, actions in zip(names, labels.actions, strict=True)
        )
    except ValueError as error:
        raise ValueError(f"--target: {error}") from None
    if all(action is None for action in joint):
        raise ValueError(f"--target needs an action for at least one agent; got {text!r}")
    return joint
