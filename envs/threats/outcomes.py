"""The rules of a deterministic two-player game as one table, which both its env and a compiled duel step through."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..values.arrays import Floats

OUTCOME = np.dtype(
    [
        ("next_state", np.int64),
        ("other_next_state", np.int64),
        ("reward", np.float64),
        ("other_reward", np.float64),
        ("terminated", np.bool_),
    ],
    align=True,
)
Outcomes: TypeAlias = NDArray[Any]
"""(S, A, B) records of type `OUTCOME`, by the first player's state and both actions. S is 1 if no state matters."""


def repeated_outcomes(payoffs: Floats, memory: int) -> Outcomes:
    """Return the outcomes of a matrix game with (A, B, 2) payoffs.

    With `memory` 0 there is one state. With 1, a player's next state is 1 plus the number of the joint action, counted
    from its own seat.
    """
    n_rows, n_columns, _ = payoffs.shape
    row, column = np.indices((n_rows, n_columns))
    outcomes = np.zeros((1, n_rows, n_columns), OUTCOME)
    outcomes["next_state"] = memory * (1 + row * n_columns + column)
    outcomes["other_next_state"] = memory * (1 + column * n_rows + row)
    outcomes["reward"] = payoffs[..., 0]
    outcomes["other_reward"] = payoffs[..., 1]
    return outcomes
