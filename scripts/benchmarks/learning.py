"""The offline learners against a loop over QuantEcon's Lemke-Howson."""

from functools import partial

import numpy as np

from poisonzoo.envs.values.arrays import Floats
from poisonzoo.learners import MLE, POVI, Estimate, estimate
from poisonzoo.scripts.benchmarks.figure import Figure, timed
from poisonzoo.scripts.benchmarks.instances import instance


def _lemke_howson_loop(model: Estimate, bonus: Floats) -> list[tuple[Floats, Floats]]:
    """Backward induction with one call of QuantEcon a stage."""
    from quantecon.game_theory.lemke_howson import lemke_howson
    from quantecon.game_theory.normal_form_game import NormalFormGame

    values, strategies = np.zeros((model.shape[1], 2)), []
    for period in reversed(range(model.horizon)):
        tables = model.rewards[period] - bonus[period, ..., None] + model.expected(period, values)
        for state, table in enumerate(tables):
            row, column = lemke_howson(NormalFormGame(table))
            values[state] = row @ (column @ table)
            strategies.append((row, column))
    return strategies


def learners(seed: int) -> list[Figure]:
    """MLE and POVI on clean data at size L, against a loop over QuantEcon's Lemke-Howson with the same estimate."""
    problem = instance("L", seed)
    estimating, model = timed(partial(estimate, problem.data))
    widths, figures = problem.confidence.widths(model.shape)[0], []
    for learner, bonus in ((MLE(), 0 * widths), (POVI(problem.confidence), widths)):
        ours, _ = timed(partial(learner.fit, model), 9)
        theirs, _ = timed(partial(_lemke_howson_loop, model, bonus), 9)
        detail = f"{ours * 1e3:.1f} ms against {theirs * 1e3:.1f} ms, after {estimating * 1e3:.0f} ms for the estimate"
        name = f"{type(learner).__name__} at L, against a Lemke-Howson loop"
        figures.append(Figure(name, theirs / ours, "x", at_least=2, detail=detail))
    return figures
