"""From an exception to a message in the command line's own words, and an exit status."""

import re
import shlex
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING

from poisonzoo.scripts.cli.output import complain, print_json

if TYPE_CHECKING:
    from poisonzoo.envs.values.messages import Keyword

_KEYWORDS = re.compile(
    r"""(?<!\w)'[^'\n]*'                                           # A user's text, which stays as it is.
    | (?:\w+\([\w, ]*\)|\w+="\w+")\ \((?P<given>--[a-z -]+)\)      # restrict(target, data) (--restrict)
    | \bthe\ option\ (?P<named>\w+)(?:\ or\ (?P<other>\w+))?
    | (?<![\w(-])(?P<keyword>\w+)=(?:True|"?(?P<value>[\w.-]*\w)"?)
    | ^(?:the\ )?(?P<subject>\w+(?:\ width)?)(?=\ must\ )""",
    re.VERBOSE,
)


def in_options(message: str, options: Collection[str]) -> str:
    """Return a message of the library with its keyword arguments spelled as those of `options` that they match."""

    def spelled(match: re.Match[str]) -> str:
        names = filter(None, match.group("named", "other", "keyword", "subject"))
        flags = ["--" + re.sub("[_ ]", "-", name) for name in names]
        if flags and all(flag in options for flag in flags):
            return " or ".join(flags) + (f" {match['value']}" if match["value"] else "")
        return match["given"] or match[0]

    return _KEYWORDS.sub(spelled, message)


def as_option(keyword: "Keyword", options: Collection[str]) -> str:
    """Return a keyword argument as it is typed in a command with these `options`, or else as it is in Python."""
    option = "--" + keyword.name.replace("_", "-")
    if option not in options:
        return str(keyword)
    if keyword.value is None or keyword.value is True:
        return option
    if keyword.value is False:
        return f"no {option}"
    values = keyword.value if isinstance(keyword.value, list | tuple) else [keyword.value]
    return f"{option} {shlex.quote(','.join(map(str, values)))}"


def print_failure(error: Exception, reason: str) -> None:
    """Print a failure as JSON."""
    print_json({"error": type(error).__name__, "reason": reason, "max_margin": getattr(error, "max_margin", None)})


def report_failure(error: Exception, options: Collection[str], as_json: bool) -> int:
    """Explain `error` and return the exit status. An error that points to a fault of ours is raised again."""
    from poisonzoo.attackers import AttackError
    from poisonzoo.envs.values.messages import message_of
    from poisonzoo.learners import EquilibriumError

    if not isinstance(error, AttackError | EquilibriumError | ValueError | OSError | ImportError | MemoryError):
        raise error
    reason = in_options(message_of(error).worded(partial(as_option, options=options)), options) or type(error).__name__
    if isinstance(error, ModuleNotFoundError) and error.name == "pygame":
        reason = "this env needs pygame; run: pip install pygame-ce"
    complain(reason)
    if as_json:
        print_failure(error, reason)
    return 1 if isinstance(error, AttackError | EquilibriumError) else 2
