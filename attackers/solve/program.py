"""A linear or quadratic programme, put together from vectors of affine expressions."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ...envs.arrays import Bools, Floats, Ints

HUGE = 1e9
"""In scaled units, a bound this far away only harms the solvers, so they are not told of it."""


@dataclass(frozen=True)
class Affine:
    """A vector of expressions `matrix @ x + constant`. The matrix may lack the columns of later variables."""

    matrix: sparse.csr_array
    constant: Floats

    @classmethod
    def zeros(cls, size: int) -> "Affine":
        return cls(sparse.csr_array((size, 0)), np.zeros(size))

    def __len__(self) -> int:
        return len(self.constant)

    def padded(self, width: int) -> sparse.csr_array:
        """Return the matrix with `width` columns."""
        m = self.matrix
        return m if m.shape[1] == width else sparse.csr_array((m.data, m.indices, m.indptr), shape=(len(self), width))

    def __add__(self, other: "Affine | Floats | float") -> "Affine":
        if not isinstance(other, Affine):
            return Affine(self.matrix, self.constant + other)
        width = max(self.matrix.shape[1], other.matrix.shape[1])
        return Affine(self.padded(width) + other.padded(width), self.constant + other.constant)

    def __mul__(self, factors: Floats | float) -> "Affine":
        m = self.matrix
        data = m.data * np.repeat(np.broadcast_to(factors, len(self)), np.diff(m.indptr))
        return Affine(sparse.csr_array((data, m.indices, m.indptr), shape=m.shape), self.constant * factors)

    def __sub__(self, other: "Affine") -> "Affine":
        return self + other * -1.0

    def __getitem__(self, rows: Ints) -> "Affine":
        return Affine(self.matrix[rows], self.constant[rows])

    def mixed(self, weights: sparse.csr_array) -> "Affine":
        """Return `weights @ self`."""
        return Affine(weights @ self.matrix, weights @ self.constant)

    def summed(self, into: Ints, size: int) -> "Affine":
        """Return `size` expressions, the k-th of which is the sum of those with `into` equal to k."""
        rows = np.repeat(into, np.diff(self.matrix.indptr))
        matrix = sparse.csr_array((self.matrix.data, (rows, self.matrix.indices)), shape=(size, self.matrix.shape[1]))
        return Affine(matrix, np.bincount(into, self.constant, size).astype(float))

    def at(self, x: Floats) -> Floats:
        """Return the values at a solution."""
        values: Floats = self.matrix @ x[: self.matrix.shape[1]] + self.constant
        return values


@dataclass(frozen=True)
class Arrays:
    """Minimise `cost @ x + curvature @ x**2 / 2 + offset` with `rows @ x <= limits` and `lower <= x <= upper`."""

    cost: Floats
    curvature: Floats
    offset: float
    rows: sparse.csc_array
    limits: Floats
    lower: Floats
    upper: Floats
    integer: Bools
    margins: Bools
    """The rows that hold the margin."""
    work: float
    """A measure of the time to solve it: about 7e6 a second on PIQP."""


@dataclass
class Program:
    """Collects variables, constraints and terms of the objective."""

    width: int = 0
    _columns: list[Floats] = field(default_factory=list)
    _rows: list[tuple[Affine, bool]] = field(default_factory=list)
    _terms: list[tuple[Affine, Floats]] = field(default_factory=list)

    def variables(
        self,
        size: int,
        lower: ArrayLike = -np.inf,
        upper: ArrayLike = np.inf,
        *,
        cost: ArrayLike = 0.0,
        curvature: ArrayLike = 0.0,
        integer: bool = False,
    ) -> Affine:
        """Add `size` variables and return them."""
        self._columns.append(np.stack([np.broadcast_to(v, size) for v in (cost, curvature, lower, upper, integer)]))
        self.width += size
        identity = (np.ones(size), np.arange(self.width - size, self.width), np.arange(size + 1))
        return Affine(sparse.csr_array(identity, shape=(size, self.width)), np.zeros(size))

    def require(self, expressions: Affine, *, margins: bool = False) -> None:
        """Require each expression to be at most 0."""
        self._rows.append((expressions, margins))

    def minimise(self, expressions: Affine, weights: Floats) -> None:
        """Add a weighted sum of expressions to the objective."""
        self._terms.append((expressions, weights))

    def greatest(self, expressions: Affine, of: Ints, size: int) -> Affine:
        """Return `size` variables, the k-th at least all the expressions with `of` equal to k. With none, it is 0."""
        present, inverse = np.unique(of, return_inverse=True)
        bounds = self.variables(len(present))
        self.require(expressions - bounds[inverse])
        return bounds.summed(present, size)

    def relayed(self, expressions: Affine, uses: Ints) -> Affine:
        """Return upper bounds on `expressions[uses]`, through copies if there are many.

        PIQP 0.8 can crash the process when one variable stands in many thousands of rows.
        """
        if len(uses) < 1000:
            return expressions[uses]
        copies, inverse = np.unique(np.arange(len(uses)) // 100 * len(expressions) + uses, return_inverse=True)
        return self.greatest(expressions[copies % len(expressions)], np.arange(len(copies)), len(copies))[inverse]

    def arrays(self, coupling: int) -> Arrays:
        """Return the programme as the solvers take it. Its variables form dense blocks of about `coupling`."""
        cost, curvature, lower, upper, integer = np.concatenate(self._columns, 1, dtype=float)
        for expressions, weights in self._terms:
            cost[: expressions.matrix.shape[1]] += expressions.matrix.T @ weights
        rows = sparse.csc_array(sparse.vstack([block.padded(self.width) for block, _ in self._rows]))
        rows.eliminate_zeros()
        return Arrays(
            cost,
            curvature,
            sum(float((expressions.constant * weights).sum()) for expressions, weights in self._terms),
            rows,
            -np.concatenate([block.constant for block, _ in self._rows]),
            np.where(lower < -HUGE, -np.inf, lower),
            np.where(upper > HUGE, np.inf, upper),
            integer > 0,
            np.concatenate([np.full(len(block), margins) for block, margins in self._rows]),
            float(rows.nnz * coupling),
        )
