"""A linear or quadratic programme, put together from vectors of affine expressions."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ...envs.values.arrays import Bools, Floats, Ints
from .tuning import HUGE, RELAY_FROM, ROWS_PER_RELAY


@dataclass(frozen=True)
class Affine:
    """A vector of expressions: the k-th is constant[k], plus factor * x[column] for each term whose row is k."""

    row: Ints
    column: Ints
    factor: Floats
    constant: Floats

    @classmethod
    def zeros(cls, size: int) -> "Affine":
        return cls(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0), np.zeros(size))

    def __len__(self) -> int:
        return len(self.constant)

    def __add__(self, other: "Affine | Floats | float") -> "Affine":
        if not isinstance(other, Affine):
            return Affine(self.row, self.column, self.factor, self.constant + other)
        row, column = np.concatenate([self.row, other.row]), np.concatenate([self.column, other.column])
        return Affine(row, column, np.concatenate([self.factor, other.factor]), self.constant + other.constant)

    def __mul__(self, by: Floats | float) -> "Affine":
        factor = self.factor * (by[self.row] if isinstance(by, np.ndarray) else by)
        return Affine(self.row, self.column, factor, self.constant * by)

    def __sub__(self, other: "Affine") -> "Affine":
        return self + other * -1.0

    def __getitem__(self, rows: Ints) -> "Affine":
        sizes = np.bincount(self.row, minlength=len(self))
        row = np.repeat(np.arange(len(rows)), sizes[rows])
        offsets = sizes.cumsum()[rows] - sizes[rows].cumsum()
        terms = np.argsort(self.row, kind="stable")[np.arange(len(row)) + offsets[row]]
        return Affine(row, self.column[terms], self.factor[terms], self.constant[rows])

    def summed(self, into: Ints, size: int) -> "Affine":
        """Return `size` expressions, the k-th of which is the sum of those with `into` equal to k."""
        return Affine(into[self.row], self.column, self.factor, np.bincount(into, self.constant, size).astype(float))

    def at(self, x: Floats) -> Floats:
        """Return the values at a solution."""
        values: Floats = np.bincount(self.row, self.factor * x[self.column], len(self)) + self.constant
        return values


@dataclass(frozen=True)
class Matrices:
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
        block = np.empty((5, size))
        block[0], block[1], block[2], block[3], block[4] = cost, curvature, lower, upper, integer
        self._columns.append(block)
        self.width += size
        return Affine(np.arange(size), np.arange(self.width - size, self.width), np.ones(size), np.zeros(size))

    def require(self, expressions: Affine, *, margins: bool = False) -> None:
        """Require each expression to be at most 0."""
        self._rows.append((expressions, margins))

    def minimise(self, expressions: Affine, weights: Floats) -> None:
        """Add a weighted sum of expressions to the objective."""
        self._terms.append((expressions, weights))

    def greatest(self, expressions: Affine, of: Ints, size: int) -> Affine:
        """Return `size` variables, the k-th at least all the expressions with `of` equal to k. With none, it is 0."""
        present, inverse = np.unique(of, return_inverse=True)
        start = np.full(len(present), -np.inf)
        np.maximum.at(start, inverse, expressions.constant)
        bounds = self.variables(len(present)) + start
        self.require(expressions - bounds[inverse])
        return bounds.summed(present, size)

    def relayed(self, expressions: Affine, uses: Ints) -> Affine:
        """Return upper bounds on `expressions[uses]`, through copies if there are many.

        PIQP 0.8 can crash the process when one variable stands in many thousands of rows.
        """
        if len(uses) < RELAY_FROM:
            return expressions[uses]
        copies, inverse = np.unique(
            np.arange(len(uses)) // ROWS_PER_RELAY * len(expressions) + uses, return_inverse=True
        )
        return self.greatest(expressions[copies % len(expressions)], np.arange(len(copies)), len(copies))[inverse]

    def matrices(self) -> Matrices:
        """Return the programme as the solvers take it."""
        cost, curvature, lower, upper, integer = np.concatenate(self._columns, 1)
        for expressions, weights in self._terms:
            cost += np.bincount(expressions.column, expressions.factor * weights[expressions.row], self.width)
        blocks = [block for block, _ in self._rows]
        starts = np.cumsum([0, *map(len, blocks)])
        row = np.concatenate([block.row + start for block, start in zip(blocks, starts, strict=False)])
        column = np.concatenate([block.column for block in blocks])
        factor = np.concatenate([block.factor for block in blocks])
        rows = sparse.csc_array((factor, (row, column)), shape=(starts[-1], self.width))
        rows.eliminate_zeros()
        return Matrices(
            cost,
            curvature,
            sum(float((expressions.constant * weights).sum()) for expressions, weights in self._terms),
            rows,
            -np.concatenate([block.constant for block in blocks]),
            np.where(lower < -HUGE, -np.inf, lower),
            np.where(upper > HUGE, np.inf, upper),
            integer > 0,
            np.concatenate([np.full(len(block), margins) for block, margins in self._rows]),
        )
