"""Decomposable margins, whose maximum-entropy table is the product of the cliques over that of the separators.

They are recognised from what the statements determine, so it makes no difference how those were written.
"""

from __future__ import annotations

import math
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym.caching import cached
from kangaroo_sym.domains.cells.system import System
from kangaroo_sym.domains.protocol import Row
from kangaroo_sym.exact.forms.shortening import as_cell, tidy
from kangaroo_sym.exact.linear.scalars import (
    Scalar,
    entrywise,
    exactly,
    expression,
    is_rational,
    objects,
    parameters_in,
)
from kangaroo_sym.exact.linear.systems import Echelon
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.features import read_axes
from kangaroo_sym.probability.finite_laws import FiniteLaw, Table, summed
from kangaroo_sym.probability.law import Axes


class Decomposable(FiniteLaw):
    """`cliques` are tables of scalars in running-intersection order. `gaps` must vanish for them to be right."""

    def __init__(self, shape: Axes, cliques: list[np.ndarray], gaps: list[Scalar]) -> None:
        self.shape, self.cliques, self.gaps = shape, cliques, gaps
        self.factors: list[np.ndarray] = []  # each clique given its separator
        self.rank, seen = 1, set[int]()
        for clique in cliques:
            separator = clique.sum(axis=tuple(set(range(len(shape))) - seen), keepdims=True)
            pairs = np.broadcast(entrywise(tidy, clique), entrywise(tidy, separator))
            self.factors.append(objects(_quotient(*pair) for pair in pairs).reshape(clique.shape))
            self.rank += int(np.count_nonzero(clique) - np.count_nonzero(separator))
            seen |= set(read_axes(clique))
        self.is_implicit = any(
            expression(v).has(ImplicitNumber) for f in self.factors if not is_rational(f) for v in f.flat
        )

    @cached
    @quietly
    def cells(self) -> np.ndarray:
        cells = reduce(np.multiply, self.factors)
        return cells if is_rational(cells) else entrywise(_cell, cells)

    def cell(self, index: Axes) -> Any:
        return _cell(math.prod(np.broadcast_to(factor, self.shape)[index] for factor in self.factors))

    @cached
    def support(self) -> np.ndarray:
        return reduce(np.logical_and, (factor != 0 for factor in self.factors))

    @cached
    def identity(self) -> Identity:
        return fingerprint(self.factors)

    @cached
    def parameters(self) -> set[sp.Symbol]:
        return set().union(*map(parameters_in, self.factors))

    def floats(self) -> np.ndarray:
        return reduce(np.multiply, (Table(factor).floats() for factor in self.factors))

    @quietly
    def marginal(self, axes: Axes) -> FiniteLaw:
        """The other traits are summed out from the last clique back, each with the tables that read it."""
        if axes == tuple(range(len(self.shape))):
            return self
        tables = next(
            ([clique] for clique in self.cliques if set(axes) <= set(read_axes(clique))), self.factors
        )
        order = dict.fromkeys(axis for table in tables for axis in read_axes(table) if axis not in axes)
        for axis in reversed(order):
            product = reduce(
                np.multiply, (entrywise(as_cell, table) for table in tables if table.shape[axis] > 1)
            )
            message = entrywise(tidy, product.sum(axis=axis, keepdims=True))
            tables = [*(table for table in tables if table.shape[axis] == 1), message]
        return Table(
            entrywise(
                tidy, summed(reduce(np.multiply, (entrywise(as_cell, table) for table in tables)), axes)
            )
        )

    def entropy(self, base: Any) -> sp.Expr:
        total, seen = sp.S.Zero, set[int]()
        for axes in map(read_axes, self.cliques):
            total += Table(self.marginal(axes).cells).entropy(base)
            if separator := tuple(sorted(seen & set(axes))):
                total -= self.marginal(separator).entropy(base)
            seen |= set(axes)
        return total


def _quotient(top: Any, bottom: Any) -> Any:
    return fmpq(0) if bottom == 0 else _cell(top / bottom)


def _cell(value: Any) -> Any:
    return tidy(value) if isinstance(value, sp.Basic) and value.is_number else as_cell(value)


def decomposable(system: System) -> Decomposable | None:
    """The maximum-entropy law, if the rows are consistent and determine decomposable margins."""
    if system.prior is not None or not system.allowed.all() or any(row.sense for row in system.rows):
        return None
    by_scope: dict[frozenset[int], list[Row]] = {}
    for row in system.rows:
        by_scope.setdefault(frozenset(read_axes(row.feature)), []).append(row)
    order = _running_intersection(list(by_scope))
    if order is None or set().union(*order) != {axis for axis, size in enumerate(system.shape) if size > 1}:
        return None
    solved: dict[frozenset[int], np.ndarray] = {}
    gaps: list[Scalar] = []
    while len(solved) < len(order):
        count = len(solved)
        for clique in (clique for clique in order if clique not in solved):
            rows = [row for scope, rows in by_scope.items() if scope <= clique for row in rows]
            rows += [row for table in solved.values() for row in _margin_rows(table, clique)]
            shape = [size if axis in clique else 1 for axis, size in enumerate(system.shape)]
            if (found := _determined(rows, shape)) is not None:
                solved[clique] = found[0]
                gaps += found[1]
        if len(solved) == count:
            return None
    numbers = [value for table in solved.values() for value in table.flat if _is_number(value)]
    if any(value < 0 for value in numbers) or any(map(_is_number, gaps)):
        return None
    return Decomposable(system.shape, [solved[clique] for clique in order], gaps)


def _is_number(value: Scalar) -> bool:
    return isinstance(value, fmpq | int) or expression(value).is_number


def _running_intersection(scopes: list[frozenset[int]]) -> list[frozenset[int]] | None:
    """The maximal scopes, each meeting the earlier ones inside one of them (maximum cardinality search)."""
    largest = max(map(len, scopes))
    if sum(len(scope) == largest for scope in scopes) > max(1, len(frozenset().union(*scopes))):
        return None  # a decomposable model has no more cliques than traits
    pending = [scope for scope in scopes if not any(scope < other for other in scopes)]
    order: list[frozenset[int]] = []
    seen: frozenset[int] = frozenset()
    while pending:
        clique = max(pending, key=lambda scope: len(scope & seen))
        if order and not any(clique & seen <= earlier for earlier in order):
            return None
        pending.remove(clique)
        order.append(clique)
        seen |= clique
    return order


def _margin_rows(table: np.ndarray, clique: frozenset[int]) -> list[Row]:
    """What a solved clique says about the traits that it shares with another."""
    margin = table.sum(axis=tuple(set(range(table.ndim)) - clique), keepdims=True)
    return [
        Row(np.arange(margin.size).reshape(margin.shape) == k, value) for k, value in enumerate(margin.flat)
    ]


def _determined(rows: list[Row], shape: list[int]) -> tuple[np.ndarray, list[Scalar]] | None:
    size = math.prod(shape)
    if len(rows) < size:
        return None
    echelon, gaps = Echelon(), []
    for row in sorted(
        rows, key=lambda row: np.count_nonzero(row.feature) / row.feature.size
    ):  # sparse rows first
        values = np.broadcast_to(row.feature, shape).ravel()
        cells = np.flatnonzero(values)
        if gap := echelon.add(dict(zip(cells.tolist(), exactly(values[cells]))), row.target):
            gaps.append(gap)
    if len(echelon.solved) < size:
        return None
    return objects(echelon.solved[cell][1] for cell in range(size)).reshape(shape), gaps
