"""What an attack does to learners: what they play before and after, and what that really earns."""

from dataclasses import dataclass

from poisonzoo.attackers import AttackResult
from poisonzoo.envs import Dataset, MarkovGame, MarkovGameEnv, Policy
from poisonzoo.learners import MLE, POVI, Evaluation, IndependentQ, Success, evaluate, success


@dataclass(frozen=True, eq=False)
class Outcome:
    """What one learner made of the "clean" or the "poisoned" data."""

    learner: str
    data: str
    policy: Policy
    success: Success
    returns: Evaluation


def exact_game(env: object) -> MarkovGame | None:
    """Return the game whose exact returns are those of `env`. A wrapper, a subclass or a cut could change them."""
    return env.game if type(env) is MarkovGameEnv and env.max_cycles is None else None


def harm(result: AttackResult, truth: MarkovGame | Dataset | None = None) -> list[Outcome]:
    """Fit each learner to both datasets, and evaluate it in `truth`, which is by default the clean data."""
    discount, outcomes = result.discount, []
    learners: dict[str, MLE | POVI | IndependentQ] = {
        "MLE": MLE(discount),
        "POVI": POVI(result.confidence, discount=discount),
        "independent Q": IndependentQ(discount),
    }
    for name, learner in learners.items():
        for kind, data in (("clean", result.clean), ("poisoned", result.data)):
            policy = learner.fit(data)
            followed = success(result.clean, policy, result.target, discount=discount)
            returns = evaluate(truth or result.clean, policy, discount=discount)
            outcomes.append(Outcome(name, kind, policy, followed, returns))
    return outcomes
