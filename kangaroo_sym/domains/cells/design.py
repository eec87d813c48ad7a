"""The matrix `A` whose rows are features and whose columns are cells, as an operator.

A row that is non-zero on a few patterns of its traits is kept as those patterns, and goes through the subset-sum
transform. Any other row is kept whole. The same code runs on floats, exact scalars and balls.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Sequence

import numpy as np

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.exact.linear.scalars import (
    entrywise,
    exactly,
    floats,
    is_modest,
    machine_integers,
    scalar_ball,
)
from kangaroo_sym.numeric.transform import Transform, encode, intersections

_ENTRY_BITS = 18  # so that a product of two entries, summed over all cells, fits a machine integer
_SMALL = 20_000  # entries, up to which a plain matrix is quicker


class _Patterns(Lazy):
    """The patterns of the sparse rows, in the order of those rows."""

    def __init__(self, shape: tuple[int, ...], tables: Sequence[np.ndarray]) -> None:
        found = [np.flatnonzero(table) for table in tables]
        counts = [len(places) for places in found]
        self.shape, self.owner = shape, np.repeat(np.arange(len(tables)), counts)
        self.starts = np.cumsum([0, *counts[:-1]])
        entries = [machine_integers(table.ravel()[at], _ENTRY_BITS) for table, at in zip(tables, found)]
        self.coefficients = np.concatenate(entries)
        sizes, places = np.array([table.shape for table in tables])[self.owner], np.concatenate(found)
        self.patterns = np.empty(sizes.shape, dtype=np.int64)
        for axis in reversed(range(len(shape))):
            places, values = np.divmod(places, sizes[:, axis])
            self.patterns[:, axis] = np.where(sizes[:, axis] > 1, values, -1)

    @cached
    def singles(self) -> Transform:
        return Transform(self.shape, encode(self.patterns, self.shape))

    @cached
    def pairs(self) -> tuple[Transform, np.ndarray]:
        codes, meet = intersections(self.patterns, self.shape)
        return Transform(self.shape, codes[meet]), meet

    def by_row(self, values: np.ndarray, axis: int = 0) -> np.ndarray:
        return (
            values if len(self.starts) == len(self.owner) else np.add.reduceat(values, self.starts, axis=axis)
        )


class Design(Lazy):
    """Rows given as tables over `shape`, restricted to the cells in the flat boolean `support`."""

    def __init__(self, shape: tuple[int, ...], tables: Sequence[np.ndarray], support: np.ndarray) -> None:
        self.shape, self.tables, self.total = shape, tables, math.prod(shape)
        self.cells = np.flatnonzero(support)
        self.size, self.count = len(tables), len(self.cells)
        self.kept = slice(None) if self.count == self.total else self.cells
        is_small = self.size**2 * self.count <= 20 * _SMALL and self.size * self.count <= _SMALL
        is_sparse = np.zeros(self.size, dtype=bool) if is_small else _sparse_rows(tables, self.total)
        limits.check(int((~is_sparse).sum()) * self.total, limits.ENTRIES, "values are in the dense features")
        self.sparse, self.whole = np.flatnonzero(is_sparse), np.flatnonzero(~is_sparse)
        self.terms = _Patterns(shape, [tables[j] for j in self.sparse.tolist()]) if len(self.sparse) else None
        self.coefficients = self.terms.coefficients if self.terms else np.zeros(0, dtype=np.int64)
        self.matrix = self._rows(self.whole, self.cells)

    def _rows(self, rows: np.ndarray, cells: np.ndarray) -> np.ndarray:
        if not len(rows):
            return np.zeros((0, len(cells)), dtype=np.int64)
        tables = [machine_integers(self.tables[j], _ENTRY_BITS) for j in rows]
        whole = np.empty((len(rows), *self.shape), dtype=np.result_type(*{table.dtype for table in tables}))
        for row, table in zip(whole, tables):
            row[...] = table
        return whole.reshape(len(rows), -1)[:, cells]

    def over(self, convert: Callable[[np.ndarray], np.ndarray]) -> Design:
        """The same operator with its entries converted to another kind of number."""
        other = copy.copy(self)
        other.coefficients, other.matrix = convert(self.coefficients), convert(self.matrix)
        return other

    @cached
    def in_floats(self) -> Design:
        return self.over(floats)

    @cached
    def exact(self) -> Design:
        return self.over(exactly)

    def in_balls(self) -> Design:
        """At the current precision. Integers are exact as they are."""
        return self.over(
            lambda values: entrywise(scalar_ball, values) if values.dtype == object else exactly(values)
        )

    @property
    def is_integral(self) -> bool:
        """Whether the entries are machine integers."""
        return self.matrix.dtype == self.coefficients.dtype == np.int64

    @cached
    def is_modest(self) -> bool:
        """Whether exact sums of the entries are cheap."""
        return is_modest(self.coefficients) and is_modest(self.matrix)

    @property
    def roundings(self) -> int:
        """How many roundings a float sum over the cells can go through, at most."""
        return (
            (self.count if len(self.whole) else 0)
            + sum(self.shape)
            - len(self.shape)
            + 2 * self.longest_row
            + 6
        )

    @property
    def longest_row(self) -> int:
        return int(np.bincount(self.terms.owner).max()) if self.terms else 0

    @property
    def largest(self) -> np.ndarray:
        """The largest absolute entry of each row."""
        result = np.empty(self.size, dtype=np.result_type(self.matrix, self.coefficients))
        result[self.whole] = np.abs(self.matrix).max(axis=1)
        if self.terms:
            result[self.sparse] = np.maximum.reduceat(np.abs(self.coefficients), self.terms.starts)
        return result

    def forward(self, y: np.ndarray) -> np.ndarray:
        """`y @ A`."""
        if not self.terms:
            return y @ self.matrix
        values = self.terms.singles.spread(self.coefficients * y[self.sparse][self.terms.owner])[self.kept]
        return values + y[self.whole] @ self.matrix if len(self.whole) else values

    def exp_forward(self, y: np.ndarray) -> np.ndarray:
        """`exp(y @ A)`. Beyond floats an exponential is dear, so there is one for each pattern and not each cell."""
        if not self.terms or y.dtype == float:
            return np.exp(self.forward(y))
        factors = np.exp(self.coefficients * y[self.sparse][self.terms.owner])
        values = self.terms.singles.spread(factors, np.multiply)[self.kept]
        return values * np.exp(y[self.whole] @ self.matrix) if len(self.whole) else values

    def backward(self, x: np.ndarray) -> np.ndarray:
        """`A @ x`."""
        result = np.empty(self.size, dtype=np.result_type(x, self.matrix, self.coefficients))
        result[self.whole] = self.matrix @ x
        if self.terms:
            result[self.sparse] = self._sparse_sums(x)
        return result

    def gram(self, weights: np.ndarray) -> np.ndarray:
        """`A @ diag(weights) @ A.T`."""
        result = np.empty(
            (self.size, self.size), dtype=np.result_type(weights, self.matrix, self.coefficients)
        )
        weighted = self.matrix * weights
        if not self.terms:
            return weighted @ self.matrix.T
        transform, meet = self.terms.pairs
        sums = np.zeros(meet.shape, dtype=weights.dtype)
        sums[meet] = transform.sums(self.padded(weights))
        sums = self.terms.by_row(self.terms.by_row(sums * self.coefficients, 1) * self.coefficients[:, None])
        if not len(self.whole):
            return sums
        result[np.ix_(self.sparse, self.sparse)] = sums
        result[np.ix_(self.whole, self.whole)] = weighted @ self.matrix.T
        for j, row in zip(self.whole, weighted):
            result[j, self.sparse] = result[self.sparse, j] = self._sparse_sums(row)
        return result

    def block(self, columns: np.ndarray) -> np.ndarray:
        """Some columns of `A`."""
        result = np.empty((self.size, len(columns)), dtype=np.result_type(self.matrix, self.coefficients))
        result[self.whole] = self.matrix[:, columns]
        if self.terms:
            inside = np.ones((len(self.coefficients), len(columns)), dtype=bool)
            for pattern, values in zip(
                self.terms.patterns.T, np.unravel_index(self.cells[columns], self.shape)
            ):
                inside &= (pattern[:, None] < 0) | (pattern[:, None] == values)
            result[self.sparse] = self.terms.by_row(np.where(inside, self.coefficients[:, None], 0))
        return result

    def padded(self, x: np.ndarray, zero: object = 0) -> np.ndarray:
        """A vector over the support as one over all cells."""
        if self.count == self.total:
            return x
        whole = np.full(self.total, zero, dtype=x.dtype)
        whole[self.cells] = x
        return whole

    def _sparse_sums(self, x: np.ndarray) -> np.ndarray:
        assert self.terms
        return self.terms.by_row(self.terms.singles.sums(self.padded(x)) * self.coefficients)


def _sparse_rows(tables: Sequence[np.ndarray], cells: int) -> np.ndarray:
    """Which rows are cheaper as patterns. The Gram matrix has an entry for each pair of patterns."""
    counts = np.array([np.count_nonzero(table) for table in tables])
    order = np.argsort(counts, kind="stable")
    fits = np.empty(len(tables), dtype=bool)
    fits[order] = np.cumsum(counts[order]) <= max(2 * len(tables), 3_000)
    return fits & (counts > 0) & (counts**2 <= cells)
