"""`poisonzoo audit`: how much poison a log's policy can take, and whether there are signs of any."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from poisonzoo.scripts.cli.options.learners import Learners
from poisonzoo.scripts.cli.options.log import Log
from poisonzoo.scripts.cli.output import AsJson, print_facts, print_json, progress
from poisonzoo.scripts.cli.values import DATA_SUFFIXES, check_outputs
from poisonzoo.scripts.text import number

if TYPE_CHECKING:
    from poisonzoo.attackers import Audit


def command(
    *,
    trusted: Annotated[
        Path | None,
        Option(metavar="LOG", help="Compare the rewards with this small sample, which is known to be clean."),
    ] = None,
    level: Annotated[float, Option(metavar="RATE", help="Keep the rate of false alarms below this.")] = 0.01,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write the log with the least change that breaks the policy."),
    ] = None,
    as_json: AsJson = False,
    learners: Learners,
    log: Log,
) -> None:
    """Find a log's certified radius, and look for signs of poisoning.

    The radius is the least L1 change of rewards after which the policy of the maximum-likelihood learner (MLE) is no
    longer a strict equilibrium. Widths are needed only if an attacker would have had to cover unusual ones. The exit
    status is 0 whatever the verdict.

    \b
    Example:
      poisonzoo audit poisoned.csv --trusted sample.csv
    """
    check_outputs({"--output": (output, DATA_SUFFIXES)}, log.path, trusted)

    from poisonzoo.attackers import audit
    from poisonzoo.envs import Dataset

    data = log.read()
    if not data.has_states:
        raise ValueError(
            f"audit compares rewards state by state, and {log.path} has observations but no states. The nearest check "
            "is `poisonzoo certify --victim any-learner --target ...`, which says whether the rewards force a target"
        )
    sample = log.read(trusted) if trusted else None
    with progress("Auditing"):
        beliefs: dict[str, Any] = {"bound": learners.bound, "discount": learners.discount_or_one}
        found = audit(data, sample, confidence=learners.confidence(data), level=level, **beliefs)
    written = None
    if output and isinstance(found.radius.data, Dataset):
        found.radius.data.save(output)
        written = output

    if as_json:
        print_json(_values(found) | {"output": written})
        return
    facts = _facts(found)
    if output:
        facts.append(("wrote", str(written or "nothing, as no change of rewards can move the policy")))
    print_facts([*facts, *log.period_note(data)])


def _values(found: "Audit") -> dict[str, Any]:
    return {
        "suspicious": found.suspicious,
        "signs": found.signs,
        "disagreement": found.disagreement,
        "bunch": found.bunch and vars(found.bunch),
        "radius": found.radius.radius,
        "reason": found.radius.reason,
    }


def _facts(found: "Audit") -> list[tuple[str, str]]:
    facts = [("verdict", "suspicious" if found.signs else "no sign of poisoning, which does not show that it is clean")]
    facts += [("", f"- {sign}") for sign in found.signs]
    if found.disagreement is not None:
        chance = f"p = {found.disagreement:.2g} that the sample's rewards would differ as much by chance"
        facts.append(("trusted", chance))
    facts.append(("radius", f"{number(found.radius.radius, 8)}: {found.radius.reason}"))
    if found.radius.radius:
        facts.append(("", "inside it MLE's policy stays a strict equilibrium, but a learner may still select another"))
    return facts
