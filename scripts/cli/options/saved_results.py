"""Reading what `attack --save-result` wrote. A file holds no code, so functions are named again as options."""

from pathlib import Path

from poisonzoo.attackers import AttackResult
from poisonzoo.attackers.victims.registry import victim_name
from poisonzoo.scripts.cli.failures import option_for
from poisonzoo.scripts.cli.options.registered import VictimChoice
from poisonzoo.scripts.cli.options.targets import function_target
from poisonzoo.scripts.cli.values import imported
from poisonzoo.scripts.user_code import is_import_path


def load_result(path: Path, target: str | None, victim: VictimChoice | None = None) -> AttackResult:
    """Return the result in `path`, with any function that was typed as --target or as a setting of the victim."""
    typed = {"target": target, **(victim.typed_settings if victim else {})}
    functions = {}
    for name, value in typed.items():
        if value is None:
            continue
        if not is_import_path(value):
            raise ValueError(
                f"{path} holds the target and the victim; give {option_for(name)} again only if it is module:function"
            )
        read = function_target if name == "target" else imported
        functions[name.removeprefix("victim_")] = read(str(value))
    result = AttackResult.load(path, **functions)
    if victim and victim.typed_name and not isinstance(result.victim, victim.constructor):  # type: ignore[arg-type]
        raise ValueError(f"{path} is an attack on {victim_name(result.victim)}, not on --victim {victim.name}")
    return result
