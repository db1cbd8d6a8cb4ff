"""The Cholesky factorisation of a block-tridiagonal matrix. It takes about half the work of a banded one."""

import math

import numpy as np

from ...envs.values.arrays import Floats

LEAST_BLOCK = 32
"""Blocks are merged up to about this size, below which the calls take longer than the arithmetic."""


class BlockCholesky:
    """The factor of a symmetric matrix, from its blocks on the diagonal, (n, S, S), and above it, (n - 1, S, S).

    It may overwrite them, and raises `LinAlgError` if the matrix is not positive definite.
    """

    def __init__(self, diagonal: Floats, above: Floats) -> None:
        from scipy.linalg import blas, lapack

        at_once = LEAST_BLOCK // diagonal.shape[1]
        if at_once > 1:
            diagonal, above = _merged(diagonal, above, at_once)
        # Transposed, the blocks are in the order that LAPACK works on in place, and those above come to lie below.
        self._diagonal = list(np.ascontiguousarray(diagonal).mT)
        self._below = list(np.ascontiguousarray(above).mT)
        for k, block in enumerate(self._diagonal):
            if k:
                left = self._below[k - 1]
                blas.dtrsm(1.0, self._diagonal[k - 1], left, side=1, lower=1, trans_a=1, overwrite_b=1)
                blas.dsyrk(-1.0, left, 1.0, block, lower=1, overwrite_c=1)
            _, failed_pivot = lapack.dpotrf(block, lower=1, clean=0, overwrite_a=1)
            if failed_pivot:
                raise np.linalg.LinAlgError("the matrix is not positive definite")

    def solve(self, terms: Floats) -> Floats:
        """Return the x that the matrix takes to `terms`."""
        from scipy.linalg.blas import dtrsv

        x = np.zeros((len(self._diagonal), len(self._diagonal[0])))
        x.ravel()[: len(terms)] = terms
        for k, block in enumerate(self._diagonal):
            if k:
                x[k] -= self._below[k - 1] @ x[k - 1]
            x[k] = dtrsv(block, x[k], lower=1)
        for k in reversed(range(len(x))):
            if k < len(self._below):
                x[k] -= x[k + 1] @ self._below[k]
            x[k] = dtrsv(self._diagonal[k], x[k], lower=1, trans=1)
        return x.ravel()[: len(terms)]


def _merged(diagonal: Floats, above: Floats, at_once: int) -> tuple[Floats, Floats]:
    """Return the upper triangle in blocks that are `at_once` times as wide, with the identity to fill the last."""
    size, count = diagonal.shape[1], math.ceil(len(diagonal) / at_once)
    rows = np.zeros((count, at_once, size, 2 * at_once, size))
    rows[-1] = np.eye(at_once * size, 2 * at_once * size).reshape(rows.shape[1:])
    block, place = np.divmod(np.arange(len(diagonal)), at_once)
    rows[block, place, :, place] = diagonal
    rows[block[:-1], place[:-1], :, place[:-1] + 1] = above
    on_diagonal, beside = np.split(rows.reshape(count, at_once * size, -1), 2, axis=-1)
    return on_diagonal, beside[:-1]
