"""Newton's equations for a `StagedProgram`, solved by eliminating first the stages and then the periods.

    M y + linking v = a,    linking' y = b,    where M = local diag(weights) local' has one small block per stage.

With W' W the inverse of M, the values solve (W linking)' (W linking) v = (W linking)' W a - b. That matrix links each
period only to its neighbours, so its Cholesky factor has two (S, S) blocks per period. They fill in however few
successors each cell has, so the time grows with the cube of the states.
"""

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Floats, Ints
from .block_cholesky import BlockCholesky

DAMPING = 1e-9
"""It keeps the equations definite near a degenerate solution. It changes the steps, but not where they lead."""
PIVOT_GUARD = 1e-14
"""The share by which diagonals are raised, so that rounding cannot make a pivot negative."""
SPARSE_SHARE = 0.15
"""If no stage leads to more than this share of the states, products are quicker stage by stage than all at once."""
MOST_PRODUCTS = 8
"""Per pair of states, so that the products of all a period's stages take about as much memory as its transitions."""


class Linking:
    """The matrix `linking`, cut into a dense block for each stage, which holds only the values that the stage reads."""

    def __init__(self, matrix: sparse.csr_array, height: int, n_states: int) -> None:
        self.matrix = matrix
        self.height = height
        self.n_states = n_states
        self.horizon = matrix.shape[1] // n_states
        self.opening: Floats = matrix[-height:, :n_states].toarray()
        """(height, S): how the last block reads the values of period 0."""

        entries = sparse.coo_array(matrix[:-height])
        stage, row = np.divmod(entries.row.astype(np.intp), height)
        is_own = entries.col == stage
        self.own = np.zeros((self.horizon, n_states, height, 1))
        """How each stage reads its own value."""
        self.own.reshape(-1, height)[stage[is_own], row[is_own]] = entries.data[is_own]

        stage, row, successor = stage[~is_own], row[~is_own], entries.col[~is_own] % n_states
        is_read = np.zeros((self.horizon - 1, n_states, n_states), bool)
        is_read.reshape(-1, n_states)[stage, successor] = True
        width = int(is_read.sum(-1).max())
        self.successors: Ints | None = None
        """(H - 1, S, width): the states that each stage reads, padded with others. It is None if all are held."""
        place = successor
        if width <= SPARSE_SHARE * n_states and width**2 <= MOST_PRODUCTS * n_states:
            self.successors = np.argsort(~is_read, kind="stable")[..., :width].copy()
            place = is_read.cumsum(-1).reshape(-1, n_states)[stage, successor] - 1
        self.onward = np.zeros((self.horizon - 1, n_states, height, n_states if self.successors is None else width))
        """How each stage reads the values of those states."""
        self.onward.reshape(-1, *self.onward.shape[2:])[stage, row, place] = entries.data[~is_own]

    def gram_blocks(self, whitening: Floats) -> tuple[Floats, Floats]:
        """Return the blocks of (W linking)' (W linking) on the diagonal, (H, S, S), and above it, (H - 1, S, S)."""
        size = self.n_states
        of_stages = whitening[:-1].reshape(self.horizon, size, self.height, self.height)
        own, onward, opening = of_stages @ self.own, of_stages[:-1] @ self.onward, whitening[-1] @ self.opening
        above = (own[:-1].mT @ onward)[:, :, 0]
        diagonal = np.empty((self.horizon, size, size))
        diagonal[0] = opening.T @ opening
        if self.successors is None:
            rows = onward.reshape(self.horizon - 1, -1, size)
            np.matmul(rows.mT, rows, out=diagonal[1:])
        else:
            for period, (states, rows) in enumerate(zip(self.successors, onward, strict=True), 1):
                places = states[:, :, None] * size + states[:, None]
                diagonal[period] = np.bincount(places.ravel(), (rows.mT @ rows).ravel(), size**2).reshape(size, size)
            packed, above = above, np.zeros((self.horizon - 1, size, size))
            np.put_along_axis(above, self.successors, packed, -1)
        _diagonals(diagonal)[:] += (own**2).sum((-2, -1))
        return diagonal, above


class NewtonSystem:
    """The factorised equations of the module's docstring. It raises `LinAlgError` if they are not definite."""

    def __init__(self, linking: Linking, local: sparse.csr_array, weights: Floats) -> None:
        height = linking.height
        entries = sparse.coo_array(local * weights @ local.T)
        blocks = np.zeros((local.shape[0] // height, height, height))
        blocks[entries.row // height, entries.row % height, entries.col % height] = entries.data
        self._linking = linking
        self._whitening = np.linalg.inv(np.linalg.cholesky(_guarded(blocks)))
        diagonal, above = linking.gram_blocks(self._whitening)
        self._factor = BlockCholesky(_guarded(diagonal), above)

    def solve(self, a: Floats, b: Floats) -> tuple[Floats, Floats]:
        """Return y and v."""
        matrix = self._linking.matrix
        v = self._factor.solve(self._solve_stages(a) @ matrix - b)
        return self._solve_stages(a - matrix @ v), v

    def _solve_stages(self, terms: Floats) -> Floats:
        """Return the y with M y = terms."""
        whitened = np.einsum("sij,sj->si", self._whitening, terms.reshape(-1, self._linking.height))
        solution: Floats = np.einsum("sij,si->sj", self._whitening, whitened).ravel()
        return solution


def _diagonals(matrices: Floats) -> Floats:
    """Return a view of the diagonals of some square matrices."""
    view: Floats = np.einsum("...ii->...i", matrices)
    return view


def _guarded(matrices: Floats) -> Floats:
    """Raise the diagonals of `matrices` a little, in place, and return them."""
    diagonals = _diagonals(matrices)
    diagonals += PIVOT_GUARD * diagonals + DAMPING
    return matrices
