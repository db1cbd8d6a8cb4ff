"""The options that say what the victim must play, and by how much that must lead."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from poisonzoo.scripts.cli.option_groups import Group
from poisonzoo.scripts.cli.options.learners import Learners
from poisonzoo.scripts.cli.options.registered import VictimChoice
from poisonzoo.scripts.cli.values import listed

if TYPE_CHECKING:
    from poisonzoo.envs import Dataset

TARGET_FORMS = (
    "It is one joint action such as D,C, where * leaves an agent alone; a saved policy (.npz); "
    "a .csv table of periods, states and actions; or module:function."
)


def target_option(purpose: str) -> Any:
    """Return --target, with `purpose` as the first sentence of its help."""
    return Option("--target", metavar="TARGET", help=f"{purpose} {TARGET_FORMS}")


@dataclass(frozen=True)
class Goal(Group):
    """The target, and the sense in which it must win."""

    section = "The target"

    target: Annotated[str | None, target_option("What the agents must play.")] = None
    margin: Annotated[
        float | None,
        Option(metavar="M", help="The action gap: how far each target action must lead its rivals.  [default: 0.01]"),
    ] = None
    restrict: Annotated[
        bool,
        Option("--restrict", help="Keep only the states in which the log supports a proof. It sets --unseen avoided."),
    ] = False
    order: Annotated[
        str | None, Option(metavar="AGENTS", help="The order in which agents remove actions, for --concept iterated.")
    ] = None

    def required_target(self) -> str:
        if self.target is None:
            raise ValueError(f"give --target to say what the agents must play. {TARGET_FORMS}")
        return self.target

    def check(self, victim: VictimChoice, learners: Learners) -> None:
        """Raise, before any long work, if an option is missing or would be ignored."""
        self.required_target()
        victim.check(learners)
        if self.order is not None and victim.settings().get("concept") != "iterated":
            raise ValueError("--order needs --concept iterated")
        if self.restrict and not {"concept", "unseen"} <= victim.parameters.keys():
            raise ValueError(
                f"--restrict needs {victim.those_with('unseen')}. "
                f"Leave it out, because {victim.name} keeps as much of the target as it can by itself"
            )

    def arguments(
        self, data: "Dataset", target: Any, victim: VictimChoice, learners: Learners, seed: int = 0
    ) -> dict[str, Any]:
        """Return the keyword arguments that `attack` and `certify` share. `target` is what --target was read as."""
        from poisonzoo.attackers import CoverageError, Iterated, restrict

        overrides: dict[str, Any] = {}
        if self.order is not None:
            overrides["concept"] = Iterated(tuple(listed(self.order)))
        if self.restrict:
            overrides["unseen"] = victim.settings().get("unseen", "avoided")
        built = victim.build(data, learners, seed, **overrides)
        if self.restrict:
            target = restrict(target, data, concept=built.concept, unseen=built.unseen)
            if not target.share:
                raise CoverageError(
                    "--restrict keeps nothing: every state lacks a cell that the proof needs. Collect more episodes, "
                    "try another --victim, or see what other concepts would keep with `poisonzoo inspect --target`"
                )
        margin = {} if self.margin is None else {"margin": self.margin}
        return {"target": target, "victim": built, "bound": learners.bound} | margin
