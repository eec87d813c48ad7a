"""Exact linear programs: minimise `costs . x` over `x >= 0` with `A x = targets`.

HiGHS proposes a basis in floats. Exact pivots, usually none, then reach a basis whose primal and dual
solutions are both feasible, which proves the optimum. A bad proposal costs time and nothing else.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from flint import fmpq

from kangaroo_sym.exact.linear.elimination import sparse_solve
from kangaroo_sym.exact.linear.scalars import Scalar, cleared, exactly, floats, objects
from kangaroo_sym.numeric.sifting import propose_basis
from kangaroo_sym.progress import progress

_TINY = 200  # entries, up to which exact pivots are quicker than starting HiGHS


class Columns(Protocol):
    """A wide matrix that is never formed whole. Each method serves exact and float arithmetic."""

    def block(self, columns: np.ndarray, exact: bool) -> np.ndarray: ...

    def prices(self, y: np.ndarray) -> np.ndarray:
        """`y @ A`."""


@dataclass
class Vertex:
    """An optimal solution: its non-zero `x`, the dual solution `y`, and the columns whose reduced cost is 0."""

    value: Scalar
    x: dict[int, Scalar]
    y: np.ndarray
    unpriced: np.ndarray


class Unsolvable(Exception):
    """There is no solution, because `y @ A <= 0` while `y @ targets > 0` (Farkas)."""

    def __init__(self, y: np.ndarray) -> None:
        self.y = y


def optimal_vertex(matrix: Columns, costs: np.ndarray, targets: np.ndarray) -> Vertex:
    """The optimum of a program whose objective is bounded below."""
    count, size = len(costs), len(targets)
    basis = _Basis(matrix, count, np.arange(count, count + size))
    if count * size > _TINY:
        proposed = propose_basis(
            lambda c: matrix.block(c, False), matrix.prices, floats(costs), floats(targets)
        )
        basis = basis if proposed is None else _Basis(matrix, count, proposed)
    try:
        x = sparse_solve(basis.square, targets)
    except ZeroDivisionError:
        basis = _Basis(matrix, count, np.arange(count, count + size))
        x = sparse_solve(basis.square, targets)
    y, reduced = basis.dual(costs)
    if len(basis.violated(x)):
        # With the costs raised until the basis is dual feasible, the dual simplex method makes it feasible.
        x = _dual_simplex(basis, x, np.where(reduced < 0, 0, reduced), targets)
        y, reduced = basis.dual(costs)
    for pivots in progress(itertools.count(), "Exact simplex"):
        improving = np.flatnonzero(reduced < 0)
        if not len(improving):
            break
        # Bland's rule, once the pivots have gone on for a while, rules out cycling.
        entering = improving[0 if pivots > 5 * size + 50 else np.argmin(reduced[improving])]
        direction = sparse_solve(basis.square, matrix.block(np.array([entering]), True)[:, 0])
        blocking = [k for k, d in enumerate(direction) if (d if basis.columns[k] >= count else d > 0)]
        basis.swap(min(blocking, key=lambda k: (x[k] / direction[k], basis.columns[k])), entering)
        x = sparse_solve(basis.square, targets)
        y, reduced = basis.dual(costs)
    solution = {int(column): value for column, value in zip(basis.columns, x) if value}
    return Vertex(
        sum((costs[k] * v for k, v in solution.items()), fmpq(0)), solution, y, ~reduced.astype(bool)
    )


class _Basis:
    """Basic columns. Column `count + i` is an artificial unit column for row `i`, whose value must be 0."""

    def __init__(self, matrix: Columns, count: int, columns: np.ndarray) -> None:
        self.matrix, self.count, self.columns = matrix, count, columns
        real = columns < count
        self.square = np.zeros((len(columns),) * 2, dtype=object)
        self.square[:, real] = matrix.block(columns[real], True)
        self.square[columns[~real] - count, np.flatnonzero(~real)] = 1

    def swap(self, position: int, column: int) -> None:
        self.columns[position] = column
        self.square[:, position] = self.matrix.block(np.array([column]), True)[:, 0]

    def violated(self, x: np.ndarray) -> np.ndarray:
        return np.flatnonzero((x < 0) | (x.astype(bool) & (self.columns >= self.count)))

    def dual(self, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The dual solution, and a positive multiple of the reduced costs."""
        y = sparse_solve(self.square.T, objects(costs[k] if k < self.count else 0 for k in self.columns))
        whole, denominator = cleared(y)
        return y, exactly(costs) * denominator - self.matrix.prices(whole)


def _dual_simplex(basis: _Basis, x: np.ndarray, costs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    for pivots in progress(itertools.count(), "Exact simplex"):
        violated = basis.violated(x)
        if not len(violated):
            break
        stalling = pivots > 5 * len(x) + 50
        leaving = min(violated, key=lambda k: basis.columns[k] if stalling else -abs(x[k]))
        unit = np.zeros(len(x), dtype=object)
        unit[leaving] = 1 if x[leaving] > 0 else -1
        y = sparse_solve(basis.square.T, unit)
        row = basis.matrix.prices(cleared(y)[0])
        candidates = np.flatnonzero(row > 0)
        if not len(candidates):
            raise Unsolvable(y)
        ratios = basis.dual(costs)[1][candidates] * fmpq(1) / row[candidates]
        basis.swap(leaving, candidates[np.argmin(ratios)])
        x = sparse_solve(basis.square, targets)
    return x
