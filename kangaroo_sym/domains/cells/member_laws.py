"""The laws of a family on finitely many cells."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np
import sympy as sp
from flint import arb

from kangaroo_sym.caching import cached
from kangaroo_sym.domains.cells.columns import Columns
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.linear.contraction import contract
from kangaroo_sym.exact.linear.scalars import entrywise, exactly, expression, objects, scalar_ball
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.probability.evaluation import evaluate
from kangaroo_sym.probability.finite_laws import FiniteLaw, Table, summed
from kangaroo_sym.probability.implicit import ImplicitLaw
from kangaroo_sym.probability.naming import Naming, Tilt, unused


class WrittenMember(Table):
    """A member whose cells are formulas. It knows its multipliers, which are far shorter."""

    def __init__(
        self, cells: np.ndarray, family: Columns, multipliers: Sequence[sp.Expr], total_weight: sp.Expr
    ) -> None:
        super().__init__(cells)
        self.family, self.multipliers, self.total_weight = family, multipliers, total_weight

    @cached
    def parameters(self) -> set[sp.Symbol]:
        return set(sp.Tuple(*self.multipliers).free_symbols)

    @cached
    def identity(self) -> Identity:
        return fingerprint(self.family.identity, self.multipliers)

    @cached
    def is_implicit(self) -> bool:
        return bool(self.total_weight.has(ImplicitNumber))

    def subs(self, values: dict[sp.Symbol, sp.Expr]) -> FiniteLaw:
        law = self.family.law(
            [
                read_number(x.subs(values, simultaneous=True)) if x.is_finite is not False else x
                for x in self.multipliers
            ]
        )
        return cast(FiniteLaw, law)

    def total(self, table: np.ndarray) -> sp.Expr:
        values = np.broadcast_to(table, self.shape)[self.support][None]
        return evaluate(partial(means_on, self.support), [exactly(values), self], "means")((0,))

    def marginal(self, axes: tuple[int, ...]) -> FiniteLaw:
        if axes == tuple(range(len(self.shape))):
            return self
        weights = summed(entrywise(lambda cell: expression(cell) * self.total_weight, self.cells), axes)
        field = Field([*weights.flat, self.total_weight])
        return Table(field.expressions(entrywise(field, weights) * (1 / field(self.total_weight))))

    @cached
    def tilt(self) -> Tilt | None:
        if not self.total_weight.is_Add or any(x.is_infinite for x in self.multipliers):
            return None
        weights = None if self.family.measure is None else self.family.base
        return Tilt(self.family.features, self.multipliers, sp.log(self.total_weight), weights)

    def naming(self, taken: set[str]) -> Naming | None:
        """The sum that every cell is divided by is named `Z`, and long multipliers by their names."""
        if not self.total_weight.is_Add:
            return None
        symbols, z = self.family.parameters, sp.Symbol(unused("Z", taken))
        long = {x: value for x, value in zip(symbols, self.multipliers) if sp.count_ops(value) > 8}
        if long and not self.parameters & set(symbols):
            law = self.family.law([x if x in long else value for x, value in zip(symbols, self.multipliers)])
            short = cast(FiniteLaw, law).naming(taken)
            return short and Naming(short.cells, long | short.definitions)
        cells = entrywise(lambda cell: expression(cell) * self.total_weight / z, self.cells)
        return Naming(cells, {z: presented(self.total_weight)})


class Tilted(ImplicitLaw):
    """A member of a family whose cells are too many, or too long, to be written out."""

    def __init__(self, family: Columns, multipliers: Sequence[sp.Expr], support: np.ndarray) -> None:
        self.family, self.multipliers, self.support, self.shape = family, multipliers, support, support.shape
        self.identity = fingerprint(family.identity, multipliers, support)

    def compute_balls(self, bits: int) -> np.ndarray:
        with precision(bits + 32):
            # Features of the same traits are multiplied first.
            factors: dict[tuple[int, ...], np.ndarray] = {}
            for multiplier, table in zip(map(ball, self.multipliers), self.family.tables):
                exponents = entrywise(scalar_ball, table) * multiplier
                factors[table.shape] = factors.get(table.shape, 0) + exponents
            weights = (
                self.support
                if self.family.measure is None
                else self.family.measure.balls(bits + 32) * self.support
            )
            weights = _multiplied([entrywise(arb.exp, factor) for factor in factors.values()]) * weights
            return weights / weights.sum()


def means_on(support: np.ndarray, matrix: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return contract(matrix, cells[support])


def _multiplied(tables: list[np.ndarray]) -> np.ndarray:
    """The product of tables. Those that end at the same trait go first, which keeps most steps small."""
    groups: dict[int, np.ndarray] = {}
    for table in sorted(tables, key=lambda table: table.shape, reverse=True):
        last = max((axis for axis, size in enumerate(table.shape) if size > 1), default=0)
        groups[last] = groups[last] * table if last in groups else table
    return math.prod((groups[last] for last in sorted(groups)), start=objects([arb(1)]))
