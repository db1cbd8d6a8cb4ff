"""Reading what `attack --save-result` wrote. A file holds no code, so functions are named again as options."""

from pathlib import Path

from poisonzoo.attackers import AttackResult
from poisonzoo.attackers.victims.registry import victim_name
from poisonzoo.scripts.cli.failures import option_for
from poisonzoo.scripts.cli.options.registered import VictimChoice
from poisonzoo.scripts.cli.targets import function_target
from poisonzoo.scripts.cli.values import is_import_path


def load_result(path: Path, target: str | None, victim: VictimChoice | None = None) -> AttackResult:
    """Return the result in `path`, with any function that was typed as --target or as a setting of the victim."""
    functions = victim.settings() if victim else {}
    others = [option_for(name) for name, value in functions.items() if not callable(value)]
    if target is not None and not is_import_path(target):
        others.append("--target")
    if others:
        raise ValueError(
            f"{path} holds the target and the victim; give {others[0]} again only if it is module:function"
        )
    if target is not None:
        functions["target"] = function_target(target)
    result = AttackResult.load(path, **functions)
    if victim and victim.typed_name and not isinstance(result.victim, victim.constructor):  # type: ignore[arg-type]
        raise ValueError(f"{path} is an attack on {victim_name(result.victim)}, not on --victim {victim.name}")
    return result
