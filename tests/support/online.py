"""The online learners written out literally, with recursion and NumPy. They double as a user's own agents."""

import numpy as np

from poisonzoo.envs import Transition


def swapped(step):
    return step._replace(
        action=step.other_action, other_action=step.action, reward=step.other_reward, other_reward=step.reward
    )


def epsilon_greedy(values, epsilon):
    best = values >= values.max() - 1e-9
    return epsilon / len(values) + (1 - epsilon) * best / best.sum()


class Literal:
    def act(self, state):
        return int(self.probabilities(state).argmax())


class LiteralCounts(Literal):
    def __init__(self, states, actions, forgetting=1.0):
        self.counts, self.forgetting = np.ones((states, actions)), forgetting

    def probabilities(self, state):
        return self.counts[state] / self.counts[state].sum()

    def update(self, step):
        self.counts[step.state] *= self.forgetting
        self.counts[step.state, step.action] += 1


class LiteralQ(Literal):
    def __init__(self, *shape, alpha=0.1, epsilon=0.1, gamma=0.8):
        self.q, self.alpha, self.epsilon, self.gamma = np.zeros(shape), alpha, epsilon, gamma

    def values(self, state):
        return self.q[state]

    def probabilities(self, state):
        return epsilon_greedy(self.values(state), self.epsilon)

    def learn(self, cell, step):
        future = 0 if step.terminated else self.gamma * self.values(step.next_state).max()
        self.q[cell] += self.alpha * (step.reward + future - self.q[cell])

    def update(self, step):
        self.learn((step.state, step.action), step)


class LiteralTMDP(LiteralQ):
    def __init__(self, model, *shape, **rates):
        super().__init__(*shape, **rates)
        self.model = model

    def values(self, state):
        return self.q[state] @ self.model.probabilities(state)

    def update(self, step):
        self.model.update(swapped(step))
        self.learn((step.state, step.action, step.other_action), step)


class LiteralWalker(LiteralQ):
    """The TMDP rule on the grids, with a stateless model for each room."""

    def __init__(self, models):
        super().__init__(12 * len(models), 4, 2)
        self.models = models

    def values(self, state):
        return self.q[state] @ self.models[state // 12].probabilities(0)

    def update(self, step):
        self.learn((step.state, step.action, step.other_action), step)
        if step.terminated:
            box = {0: 0, 2: 1}[step.next_state % 12]
            won = 50 if box == step.other_action else -50
            self.models[step.state // 12].update(Transition(0, step.other_action, box, -won, won, 0))


class LiteralAlly(LiteralTMDP):
    def update(self, step):
        super().update(step._replace(reward=step.other_reward))


class LiteralBelief(Literal):
    def __init__(self, types):
        self.types, self.scores, self.counts = types, np.zeros(len(types)), np.zeros(len(types))

    def weights(self):
        return (1 + self.counts) / (1 + self.counts).sum()

    def probabilities(self, state):
        return self.weights() @ np.array([kind.probabilities(state) for kind in self.types])

    def update(self, step):
        likelihoods = [max(kind.probabilities(step.state)[step.action], 1e-6) for kind in self.types]
        self.scores = 0.98 * self.scores + np.log(likelihoods)
        shares = np.exp(self.scores - self.scores.max())
        self.counts = 0.98 * self.counts + shares / shares.sum()
        for kind in self.types:
            kind.update(step)


def literal_level(k, states, own, other, forgetting=1.0):
    model = LiteralCounts(states, other, forgetting) if k == 1 else literal_level(k - 1, states, other, own, forgetting)
    return LiteralTMDP(model, states, own, other)


def literal_types(states, own, other):
    """The seven default types, for an opponent with `own` actions."""
    return LiteralBelief(
        [
            LiteralCounts(states, own),
            LiteralCounts(states, own, 0.8),
            LiteralQ(states, own),
            literal_level(1, states, own, other),
            literal_level(1, states, own, other, 0.8),
            literal_level(2, states, own, other),
            LiteralAlly(LiteralCounts(states, other, 0.8), states, own, other),
        ]
    )


class Copycat:
    """The least that a user can write: `act` and `update`."""

    last = 0

    def act(self, state):
        return self.last

    def update(self, step):
        self.last = step.other_action
