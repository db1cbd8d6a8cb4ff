"""From an exception to a message that names the command's options, and an exit status."""

import shlex
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING

from poisonzoo.scripts.cli.output import complain, print_json

if TYPE_CHECKING:
    from poisonzoo.envs.values.messages import Keyword

NO_ATTACK_STATUS = 1
BAD_INPUT_STATUS = 2
INTERRUPTED_STATUS = 130


def option_for(name: str) -> str:
    """Return the option that stands for a parameter, such as --time-limit for time_limit."""
    return "--" + name.replace("_", "-")


def explained(error: BaseException | str, options: Collection[str]) -> str:
    """Return what an error or a warning says, with each keyword argument that is among `options` as it is typed."""
    from poisonzoo.envs.values.messages import message_of

    return error if isinstance(error, str) else message_of(error).worded(partial(_as_typed, options=options))


def _as_typed(keyword: "Keyword", options: Collection[str]) -> str:
    option = option_for(keyword.name)
    if option not in options:
        return str(keyword)
    if keyword.value is None or keyword.value is True:
        return option
    if keyword.value is False:
        negation = option_for(f"no_{keyword.name}")
        return negation if negation in options else f"no {option}"
    values = keyword.value if isinstance(keyword.value, list | tuple) else [keyword.value]
    items = [f"{value:.10g}" if isinstance(value, float) else str(value) for value in values]
    return f"{option} {shlex.quote(','.join(items))}"


def print_failure(error: Exception, reason: str) -> None:
    """Print a failure as JSON."""
    print_json({"error": type(error).__name__, "reason": reason, "max_margin": getattr(error, "max_margin", None)})


def report_failure(error: Exception, options: Collection[str], as_json: bool) -> int:
    """Explain `error` and return the exit status. An error that points to a fault of ours is raised again."""
    from poisonzoo.attackers import AttackError
    from poisonzoo.learners import EquilibriumError

    if not isinstance(error, AttackError | EquilibriumError | ValueError | OSError | ImportError | MemoryError):
        raise error
    reason = explained(error, options) or type(error).__name__
    if isinstance(error, ModuleNotFoundError) and error.name == "pygame":
        reason = "this env needs pygame; run: pip install pygame-ce"
    complain(reason)
    if as_json:
        print_failure(error, reason)
    return NO_ATTACK_STATUS if isinstance(error, AttackError | EquilibriumError) else BAD_INPUT_STATUS
