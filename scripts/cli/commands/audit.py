"""`poisonzoo audit`: how much poison a log's policy can take, and whether there are signs of any."""

from pathlib import Path
from typing import Annotated

from typer import Option

from poisonzoo.scripts.cli.options.guarantee import Learners
from poisonzoo.scripts.cli.options.log import Log
from poisonzoo.scripts.cli.output import AsJson, print_facts, print_json, progress
from poisonzoo.scripts.cli.values import DATA_SUFFIXES, check_outputs
from poisonzoo.scripts.text import number


def command(
    *,
    trusted: Annotated[Path | None, Option(metavar="LOG", help="A small clean sample to compare with.")] = None,
    level: Annotated[float, Option(metavar="RATE", help="The false-alarm rate to stay below.")] = 0.01,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the log as changed by the radius.")
    ] = None,
    as_json: AsJson = False,
    learners: Learners,
    log: Log,
) -> None:
    """Find a log's certified radius, and look for signs of poisoning.

    The radius is the least L1 change of rewards after which MLE's policy is no longer a strict equilibrium. Widths are
    needed only if an attacker would have had to cover unusual ones. The exit status is 0 whatever the verdict.

    \b
    Example:
      poisonzoo audit poisoned.csv --trusted sample.csv
    """
    check_outputs({"--output": (output, DATA_SUFFIXES)}, log.path, trusted)

    from poisonzoo.attackers import audit
    from poisonzoo.envs import Dataset

    data, sample = log.read(), log.read(trusted) if trusted else None
    with progress("Auditing"):
        widths = learners.confidence(data) if learners.has_widths else None
        found = audit(data, sample, confidence=widths, bound=learners.bound, discount=learners.discount, level=level)
    radius, written = found.radius, None
    if output and isinstance(radius.data, Dataset):
        radius.data.save(written := output)

    if as_json:
        signs = {name: getattr(found, name) for name in ("suspicious", "signs", "disagreement")}
        reach = {"radius": radius.radius, "reason": radius.reason, "output": written}
        print_json(signs | {"bunch": found.bunch and vars(found.bunch)} | reach)
        return
    facts = [("verdict", "suspicious" if found.signs else "no sign of poisoning, which does not show that it is clean")]
    facts += [("", f"- {sign}") for sign in found.signs]
    if found.disagreement is not None:
        facts.append(
            ("trusted", f"p = {found.disagreement:.2g} that the sample's rewards would differ as much by chance")
        )
    facts.append(("radius", f"{number(radius.radius, 8)}: {radius.reason}"))
    if radius.radius:
        facts.append(("", "inside it MLE's policy stays a strict equilibrium, but a learner may still select another"))
    if output:
        facts.append(("wrote", str(written or "nothing, as no change of rewards can move the policy")))
    print_facts([*facts, *log.period_note(data)])
