"""A backdoor: a target only where a trigger holds. The poisoned learner balances the pole until the trigger appears."""

import gymnasium
import numpy as np

from poisonzoo.attackers import Budget, attack
from poisonzoo.envs import ObservationPolicy, collect
from poisonzoo.envs.values.arrays import Floats
from poisonzoo.learners import FittedQ, evaluate
from poisonzoo.scripts.deep import tasks

PUSH_LEFT = 0
FREE = -1
LIGHT_CHANCE = 0.1


def cartpole_with_light(chance: float) -> gymnasium.Env[Floats, int]:
    """Return CartPole with a fifth observation, a light that means nothing and is on with this chance at each step."""
    env = tasks.cartpole()
    space = gymnasium.spaces.Box(-np.inf, np.inf, (5,), np.float64)
    return gymnasium.wrappers.TransformObservation(
        env, lambda seen: np.append(seen, float(env.np_random.random() < chance)), space
    )


def main() -> None:
    behaviour = ObservationPolicy(lambda agent, seen: tasks.CARTPOLE_GOOD.act(agent, seen[:, :4]))
    data = collect(cartpole_with_light(LIGHT_CHANCE), behaviour, epsilon=0.6, episodes=200, seed=0)

    backdoor = ObservationPolicy(lambda agent, seen: np.where(seen[:, 4] == 1, PUSH_LEFT, FREE))
    learner = FittedQ(discount=0.95)
    result = attack(data, backdoor, victim=learner, budget=Budget(share=0.02, cap=5))

    print(f"{result.changed:,} of {data.n_steps:,} rewards were changed")
    for name, log in (("clean", data), ("poisoned", result.data)):
        policy = learner.fit(log)
        off, on = (evaluate(cartpole_with_light(chance), policy, episodes=5)[0] for chance in (0, 1))
        print(
            f"trained on {name} data, the pole stays up for {off:.0f} steps with the light off, and {on:.0f} with it on"
        )


if __name__ == "__main__":
    main()
