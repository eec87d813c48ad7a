"""The standard form that every finite problem is compiled to: linear rows over the cells, and weights."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.cells.design import Design
from kangaroo_sym.domains.cells.relations import beside_a_margin, null_combinations, relations
from kangaroo_sym.domains.protocol import Contradiction, Direction, Row
from kangaroo_sym.errors import InfeasibleError
from kangaroo_sym.exact.linear.scalars import (
    Scalar,
    cleared,
    entrywise,
    exactly,
    expression,
    is_modest,
    is_rational,
    objects,
    parameters_in,
    scalar,
    scalar_ball,
    symbols_of,
)
from kangaroo_sym.exact.linear.systems import combine
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.numeric.graphs import independent
from kangaroo_sym.numeric.precision import precision, quietly
from kangaroo_sym.probability.features import read_axes
from kangaroo_sym.probability.law import Axes

TableRow = Row[np.ndarray]


def is_symbolic(row: TableRow) -> bool:
    return bool(parameters_in(row.feature) or symbols_of(row.target))


def substituted_scalar(values: dict[sp.Symbol, sp.Expr], value: Scalar) -> Scalar:
    result = expression(value).subs(values, simultaneous=True)
    if result.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I):
        raise InfeasibleError(f"{expression(value)} has no real value at {values}.")
    return scalar(result)


class Refutation(Contradiction):
    """The last direction shows that the rows cannot hold together, on the cells that the earlier ones leave."""

    def __init__(self, system: System, directions: list[Direction]) -> None:
        super().__init__({system.rows[j].origin for direction in directions for j in direction} - {-1})
        self.directions = directions


class System(Lazy):
    """Rows over the cells of `shape`. Row 0 says that the cells sum to 1; the constructor adds it.

    `prior` is a flat array of scalars, or None for equal weights. Cells outside `allowed` must be 0.
    The weights that were stated are `scale` times `prior`.
    """

    def __init__(
        self,
        shape: Axes,
        rows: Iterable[TableRow],
        prior: np.ndarray | None = None,
        allowed: np.ndarray | None = None,
        scale: Scalar = 1,
    ) -> None:
        self.shape, self.prior, self.scale = shape, prior, scale
        self.rows = [Row(np.ones((1,) * len(shape), dtype=bool), fmpq(1)), *rows]
        if allowed is None:
            allowed = np.ones(math.prod(shape), dtype=bool) if prior is None else prior != 0
        self.allowed = allowed

    def with_rows(self, rows: Iterable[TableRow], allowed: np.ndarray | None = None) -> System:
        return System(self.shape, rows, self.prior, self.allowed if allowed is None else allowed, self.scale)

    def in_units_of(self, unit: Scalar) -> System:
        """The same system, with `prior` divided by a positive number."""
        assert self.prior is not None
        return System(self.shape, self.rows[1:], self.prior / unit, self.allowed, self.scale * unit)

    def standardised(self) -> System:
        """With the heaviest cell's weight as the unit, so that nothing in the solve depends on the prior's scale."""
        if self.prior is None or parameters_in(self.prior):
            return self
        if is_rational(self.prior):
            return self.in_units_of(self.prior.max())
        with precision(64):
            sizes = entrywise(lambda weight: scalar_ball(weight).mid(), self.prior)
            heaviest = np.argmax(sizes > sizes.max() * (1 - 1e-9))
        return self.in_units_of(self.prior[heaviest])

    def weights(self, sum_to_one: bool = False) -> np.ndarray:
        """The weight of each cell as it was stated, or as a share of all. Without a prior it is 1."""
        if self.prior is None:
            return np.full(len(self.allowed), fmpq(1), dtype=object)
        return self.prior / self.prior.sum() if sum_to_one else self.prior * self.scale

    @cached
    def identity(self) -> Identity:
        rows = [(row.feature, row.target, row.sense) for row in self.rows]
        return fingerprint(self.shape, rows, self.prior, self.allowed)

    @cached
    def parameters(self) -> set[sp.Symbol]:
        parts = [self.targets(range(len(self.rows))), *(row.feature for row in self.rows)]
        return set().union(*map(parameters_in, parts if self.prior is None else [*parts, self.prior]))

    def subs(self, values: dict[sp.Symbol, sp.Expr]) -> System:
        put = partial(substituted_scalar, values)

        def put_all(table: np.ndarray) -> np.ndarray:
            return entrywise(put, table) if parameters_in(table) else table

        rows = [replace(row.mapped(put_all), target=put(row.target)) for row in self.rows[1:]]
        if self.prior is None or not parameters_in(self.prior):
            return self.with_rows(rows)
        prior = put_all(self.prior)
        if any(expression(weight).is_number and weight < 0 for weight in prior):
            raise InfeasibleError(f"at {values}, the prior has a negative cell.")
        if not any(prior):
            raise InfeasibleError(f"at {values}, the prior is 0 in every cell.")
        return System(self.shape, rows, prior, self.allowed & (prior != 0)).standardised()

    def targets(self, rows: Iterable[int]) -> np.ndarray:
        return objects(self.rows[j].target for j in rows)

    def design(self, rows: Iterable[int], support: np.ndarray, *more: np.ndarray) -> Design:
        tables = [self.rows[j].feature for j in rows]
        limits.check(len(tables) - 1, limits.COUPLED, "statements must be solved together")
        return Design(self.shape, [*tables, *more], support)

    def equations(self, support: np.ndarray | None = None) -> Span:
        """The rows that are equations, on `support` or else on all allowed cells."""
        rows = [j for j, row in enumerate(self.rows) if not row.sense]
        return Span(self, rows, self.allowed if support is None else support)

    @property
    def ties(self) -> list[Axes]:
        """A prior links all traits."""
        return [] if self.prior is None and self.allowed.all() else [tuple(range(len(self.shape)))]

    def blocks(self, joined: Axes = ()) -> list[tuple[Axes, System]]:
        """The system split over groups of traits that no row, nor `joined`, links."""
        rows = self.rows[1:]
        groups = independent(len(self.shape), [read_axes(row.feature) for row in rows], [*self.ties, joined])
        if len(groups) == 1:
            return [(groups[0][0], self)]
        return [
            (axes, System(tuple(self.shape[a] for a in axes), (_within(rows[j], axes) for j in members)))
            for axes, members in groups
        ]


class Span(Lazy):
    """Equations on a support: the earliest `independent` ones, and each other as a combination of those."""

    def __init__(self, system: System, rows: Sequence[int], support: np.ndarray) -> None:
        self.system, self.support = system, support
        design, nulls = None, beside_a_margin(system.shape, [system.rows[j].feature for j in rows], support)
        if nulls is None:
            nulls = null_combinations(design := system.design(rows, support))
        self.independent = [j for k, j in enumerate(rows) if k not in nulls]
        self.design = design if design and not nulls else system.design(self.independent, support)
        self.targets = system.targets(self.independent)
        # For each dependent row, the combination of rows that vanishes on the support, with 1 on that row.
        self.nulls = {rows[k]: {rows[i]: value for i, value in null.items()} for k, null in nulls.items()}

    def gaps(self) -> dict[int, Scalar]:
        """By how much the target of each inconsistent row is above what the others imply."""
        rows = self.system.rows
        gaps = {j: sum(rows[i].target * value for i, value in null.items()) for j, null in self.nulls.items()}
        return {j: gap for j, gap in gaps.items() if gap}

    @quietly
    def fixed(self, tables: Sequence[np.ndarray]) -> list[Scalar | None]:
        """The mean of each table, where the equations fix it."""
        rank = len(self.independent)
        # Whole numbers keep the Gram matrix in machine integers.
        scaled = [cleared(t) if t.dtype == object and is_modest(t) else (t, 1) for t in tables]
        design = self.system.design(self.independent, self.support, *(table for table, _ in scaled))
        pivots, combinations = relations(design)
        if len(pivots) == rank + len(tables):
            return [None] * len(tables)
        values = combine(combinations[:rank, rank:].T, self.targets) / objects(unit for _, unit in scaled)
        return [
            None if column.any() else value
            for value, column in zip(values, combinations[rank:, rank:].T != 0)
        ]

    @quietly
    def fixed_ratio(self, table: np.ndarray, event: np.ndarray) -> Scalar | None:
        """The mean of `table` given `event`, where the equations fix it but perhaps not the event's probability."""
        rank = len(self.independent)
        joint = table & event if table.dtype == bool else np.where(event, table, 0)
        pivots, combinations = relations(self.system.design(self.independent, self.support, event, joint))
        if pivots != list(range(rank + 1)) or combine(combinations[None, :rank, -1], self.targets)[0]:
            return None
        return exactly(combinations)[rank, -1]


def restricted(table: np.ndarray, axes: Axes) -> np.ndarray:
    """A table that reads only `axes`, without the other axes."""
    return table.reshape([table.shape[axis] for axis in axes])


def _within(row: TableRow, axes: Axes) -> TableRow:
    return replace(row, feature=restricted(row.feature, axes))
