"""The tabular learners against a loop over QuantEcon's Lemke-Howson, and how they and the defences grow."""

from collections.abc import Callable
from functools import partial

import numpy as np

from poisonzoo.attackers import audit, modify_game, radius
from poisonzoo.envs import Dataset, random_game
from poisonzoo.envs.values.arrays import Floats
from poisonzoo.learners import MLE, POVI, evaluate
from poisonzoo.learners.tabular.stage_model import StageModel, stage_model
from poisonzoo.scripts.benchmarks.figure import Figure, measured, timed
from poisonzoo.scripts.benchmarks.instances import instance


def _lemke_howson_loop(model: StageModel, bonus: Floats) -> list[tuple[Floats, Floats]]:
    """Backward induction with one call of QuantEcon per stage."""
    from quantecon.game_theory.lemke_howson import lemke_howson
    from quantecon.game_theory.normal_form_game import NormalFormGame

    values = np.zeros((len(model.stages), 2))
    strategies = []
    for period in reversed(range(model.horizon)):
        now = model.stages.of_period(period)
        tables = model.rewards[now] - bonus[now, ..., None] + model.expected(period, values)
        for stage, table in enumerate(tables, now.start):
            row, column = lemke_howson(NormalFormGame(table))
            values[stage] = row @ (column @ table)
            strategies.append((row, column))
    return strategies


def learners(seed: int) -> list[Figure]:
    """MLE and POVI on clean data at size L, against a loop over QuantEcon's Lemke-Howson with the same estimate."""
    problem = instance("L", seed)
    estimating, model = timed(partial(stage_model, problem.data))
    widths, _ = problem.confidence.in_stages(model)
    figures = []
    for learner, bonus in ((MLE(), 0 * widths), (POVI(problem.confidence), widths)):
        ours, _ = timed(partial(learner.fit, problem.data), 9)
        theirs, _ = timed(partial(_lemke_howson_loop, model, bonus), 9)
        detail = f"{ours * 1e3:.1f} ms against {theirs * 1e3:.1f} ms, after {estimating * 1e3:.0f} ms for the estimate"
        name = f"{type(learner).__name__} at L, against a Lemke-Howson loop"
        figures.append(Figure(name, theirs / ours, "x", at_least=2, detail=detail))
    return figures


def growth(seed: int) -> list[Figure]:
    """What a thin state, unseen cells, or ten times the input do to the time of MLE, `radius` and `modify_game`."""
    thin_state = partial(_radius_job, seed)
    five_players = partial(_five_player_job, seed)
    pooled = partial(_pooled_job, seed)
    equal_gaps = partial(_equal_gaps_job, seed)
    modify = partial(_modify_job, seed)
    _, peak, _ = measured(_learn_from_thin_log, seed)
    return [
        _ratio("radius on 1,000 states, with one more that was visited once", thin_state(1), thin_state(0), 3),
        _ratio("MLE on 100 five-player stages, with 2% of the cells unseen", five_players(0.02), five_players(0), 3),
        _ratio("MLE without periods, ten times the states", pooled(20_000), pooled(2000), 15),
        _ratio("radius without periods, equal leads, ten times the states", equal_gaps(10_000), equal_gaps(1000), 15),
        _ratio("modify_game, from 20 states to 200", modify(200, 5), modify(20, 5), 15),
        _ratio("modify_game, from 50 states to 500, 100 times the transitions", modify(500, 5), modify(50, 5), 100),
        _ratio("modify_game, ten times the periods", modify(20, 100), modify(20, 10), 15),
        Figure("MLE, evaluate and audit on 100,000 stages of one step each, peak memory", peak, "GiB", at_most=1),
    ]


def _ratio(name: str, harder: Callable[[], object], usual: Callable[[], object], at_most: float) -> Figure:
    usual_seconds, _ = timed(usual, 3)
    harder_seconds, _ = timed(harder, 3)
    detail = f"{harder_seconds:.3g} s against {usual_seconds:.3g} s"
    return Figure(name, harder_seconds / usual_seconds, "x", at_most=at_most, detail=detail)


def _radius_job(seed: int, n_thin_states: int) -> Callable[[], object]:
    rng = np.random.default_rng(seed)
    shape = (100_000, 10)
    states = rng.integers(1000, size=shape)
    states[:n_thin_states, -1] = 1000
    return partial(radius, Dataset(states, rng.integers(4, size=(*shape, 1)), rng.normal(size=(*shape, 1))))


def _five_player_job(seed: int, unseen_share: float) -> Callable[[], object]:
    rng = np.random.default_rng(seed)
    payoffs = rng.normal(size=(100, *[5] * 5, 5))
    seen = rng.random(payoffs.shape[:-1]) >= unseen_share
    cells = np.argwhere(seen)
    return partial(MLE().fit, Dataset(cells[:, :1], cells[:, None, 1:], payoffs[seen][:, None]))


def _pooled_job(seed: int, n_states: int) -> Callable[[], object]:
    rng = np.random.default_rng(seed)
    states, next_states = rng.integers(n_states, size=(2, 20 * n_states))
    actions = rng.integers(4, size=(len(states), 1))
    return partial(
        MLE(0.9999).fit, Dataset.from_transitions(states, actions, rng.normal(size=actions.shape), next_states)
    )


def _equal_gaps_job(seed: int, n_states: int) -> Callable[[], object]:
    """Action 0 leads by the same margin everywhere, as after an attack, and each cell has five successors."""
    rng = np.random.default_rng(seed)
    states = rng.integers(n_states, size=80 * n_states)
    actions = rng.integers(4, size=len(states))
    successors = rng.integers(n_states, size=(n_states, 4, 5))
    next_states = successors[states, actions, rng.integers(5, size=len(states))]
    rewards = np.where(actions == 0, 0.1, 0)
    data = Dataset.from_transitions(states, actions[:, None], rewards[:, None], next_states)
    return partial(radius, data, discount=0.9)


def _modify_job(seed: int, n_states: int, horizon: int) -> Callable[[], object]:
    game = random_game(n_actions=3, n_states=n_states, horizon=horizon, successors=5, seed=seed)
    target = [0.5, 0.5, 0]
    return partial(modify_game, game.with_rewards(game.rewards[..., :1] * [1, -1]), (target, target), margin=0.05)


def _learn_from_thin_log(seed: int) -> None:
    rng = np.random.default_rng(seed)
    states = np.arange(100_000).reshape(-1, 50)
    data = Dataset(states, rng.integers(6, size=(*states.shape, 2)), rng.normal(size=(*states.shape, 2)))
    evaluate(data, MLE().fit(data))
    audit(data)
