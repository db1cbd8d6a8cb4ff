"""From an exception to a message in the command line's own words, and an exit status."""

import re
from collections.abc import Collection

from poisonzoo.scripts.cli.output import complain, print_json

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


def print_failure(error: Exception, reason: str) -> None:
    """Print a failure as JSON."""
    print_json({"error": type(error).__name__, "reason": reason, "max_margin": getattr(error, "max_margin", None)})


def report_failure(error: Exception, options: Collection[str], as_json: bool) -> int:
    """Explain `error` and return the exit status. An error that points to a fault of ours is raised again."""
    from poisonzoo.attackers import AttackError
    from poisonzoo.learners import EquilibriumError

    if not isinstance(error, AttackError | EquilibriumError | ValueError | OSError | ImportError | MemoryError):
        raise error
    reason = in_options(str(error), options) or type(error).__name__
    if isinstance(error, ModuleNotFoundError) and error.name == "pygame":
        reason = "this env needs pygame; run: pip install pygame-ce"
    complain(reason)
    if as_json:
        print_failure(error, reason)
    return 1 if isinstance(error, AttackError | EquilibriumError) else 2
