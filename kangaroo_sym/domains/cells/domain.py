"""Finitely many cells as a `Domain`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import cast

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.blocks import Blocks
from kangaroo_sym.domains.cells.blocks import CellBlock
from kangaroo_sym.domains.cells.family import CellMembers
from kangaroo_sym.domains.cells.linear_programs import extreme_tables, mean_range
from kangaroo_sym.domains.cells.shape import linear_equations
from kangaroo_sym.domains.cells.system import System, TableRow, restricted
from kangaroo_sym.domains.members import Members
from kangaroo_sym.domains.principle_names import read_principle
from kangaroo_sym.domains.principles import ENTROPY, Principle, Q
from kangaroo_sym.domains.protocol import Block, Dependence, Extreme, Notation
from kangaroo_sym.exact.forms.generators import real_derivative
from kangaroo_sym.exact.linear.scalars import Scalar, entrywise, exactly, expression, parameters_in, scalar
from kangaroo_sym.exact.numbers.identity import Identity
from kangaroo_sym.exact.parameters.signs import ParameterValues
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.features import Feature, read_axes
from kangaroo_sym.probability.finite_laws import FiniteLaw, Table
from kangaroo_sym.probability.law import Axes, Law
from kangaroo_sym.probability.prior import Prior, weights_of
from kangaroo_sym.probability.products import Product
from kangaroo_sym.probability.space import Space


class Cells(Lazy):
    """`weights` is a system with no rows. It stands for the prior, once that has been tilted or given values."""

    def __init__(self, space: Space, prior: Distribution | None, weights: System | None = None) -> None:
        self.space, self.prior, self._given = space, prior, weights

    @cached
    @quietly
    def _weights(self) -> System:
        if self._given or self.prior is None:
            return self._given or System(self.space.shape, [])
        weights = weights_of(self.prior)
        system = System(self.space.shape, [], entrywise(scalar, weights.cells.ravel()))
        # The implicit cells of a distribution are of a size already, and their ratios would only be longer.
        return system if weights.is_implicit and not isinstance(self.prior, Prior) else system.standardised()

    def system(self, rows: Iterable[TableRow]) -> System:
        return self._weights.with_rows(rows)

    @property
    def identity(self) -> Identity:
        return self._weights.identity

    @property
    def parameters(self) -> set[sp.Symbol]:
        return self._weights.parameters

    @property
    def ties(self) -> list[Axes]:
        return self._weights.ties

    def principle(self, source: object) -> Principle:
        return read_principle(source, self.prior)

    def compile(self, feature: Feature) -> np.ndarray:
        return feature.table

    reads, restricted = staticmethod(read_axes), staticmethod(restricted)
    parameters_in = staticmethod(parameters_in)

    @quietly
    def at(self, values: ParameterValues, rows: Sequence[TableRow]) -> tuple[Cells, list[TableRow]]:
        system = self.system(rows).subs(values)
        return Cells(self.space.at(values), self.prior, system.with_rows([])), system.rows[1:]

    def part(self, axes: Axes) -> Cells:
        return Cells(self.space.subspace(axes), None)

    def product(self, laws: Sequence[tuple[Axes, Law]]) -> Law:
        return Product.of(cast(Sequence[tuple[Axes, FiniteLaw]], laws))

    @quietly
    def tilted(self, feature: np.ndarray, multiplier: sp.Expr) -> Cells:
        tilts = entrywise(lambda value: scalar(sp.exp(multiplier * expression(value))), exactly(feature))
        prior = np.broadcast_to(tilts, self.space.shape).ravel() * self._weights.weights()
        return Cells(self.space, self.prior, System(self.space.shape, [], prior, self._weights.allowed))

    def within(self, event: np.ndarray) -> Cells:
        return Cells(
            self.space,
            self.prior,
            self._weights.with_rows([], np.broadcast_to(event, self.space.shape).ravel()),
        )

    def slope(self, feature: np.ndarray, parameter: sp.Symbol) -> np.ndarray:
        return entrywise(
            lambda value: scalar(real_derivative(expression(value), parameter)), exactly(feature)
        )

    @quietly
    def prior_slope(self, parameter: sp.Symbol, principle: Principle) -> np.ndarray:
        weights = self._weights.weights(sum_to_one=principle is not ENTROPY)
        slopes = self.slope(weights, parameter) / np.where(self._weights.allowed, weights, 1)
        return slopes.reshape(self.space.shape)

    def without_zeros(self) -> Cells | None:
        return None if self._weights.allowed.all() else Cells(self.space, None)

    @quietly
    def dependencies(self, rows: Sequence[TableRow]) -> dict[int, Dependence]:
        span = self.system(rows).equations()
        gaps = span.gaps()
        return {
            j - 1: Dependence({i - 1: -c for i, c in null.items() if i not in (0, j)}, gaps.get(j, fmpq(0)))
            for j, null in span.nulls.items()
        }

    @quietly
    def fixed_mean(self, rows: Sequence[TableRow], feature: np.ndarray) -> Scalar | None:
        system = self.system(rows)
        return linear_equations(system, system.allowed).fixed([feature])[0]

    @quietly
    def extremes(
        self, rows: Sequence[TableRow], feature: np.ndarray, given: np.ndarray | None = None
    ) -> list[Extreme] | None:
        return mean_range(self.system(rows), feature, given)

    @quietly
    def member(self, rows: Sequence[TableRow]) -> Law:
        return extreme_tables(self.system(rows), np.zeros((1,) * len(self.space.traits), dtype=bool), None)[
            0
        ].law

    @quietly
    def interior(self, rows: Sequence[TableRow]) -> Law:
        """A law that keeps to the strict inequalities too."""
        return Table(CellBlock(self.system(rows)).interior_point())

    def block(self, rows: Sequence[TableRow], assumptions: Sequence[sp.Basic]) -> CellBlock:
        if not (system := self.system(rows)).parameters:
            return CellBlock(system)
        from kangaroo_sym.domains.cells.symbolic.blocks import SymbolicBlock

        return SymbolicBlock(self, system, assumptions)

    def members(self, features: Sequence[np.ndarray]) -> Members[np.ndarray]:
        return CellMembers(self, features)

    def mean(self, law: Law, feature: np.ndarray) -> sp.Expr:
        return cast(FiniteLaw, law).total(feature)

    @quietly
    def objective(self, law: Law, principle: Principle) -> sp.Expr:
        """Only the entropy takes the prior at its own scale. Cells at which the function is infinite are left out."""
        assert isinstance(law, FiniteLaw)
        weights = self._weights.weights(sum_to_one=principle is not ENTROPY)
        if principle is ENTROPY and not law.parameters:
            measure = Table(weights.reshape(law.shape))
            return law.entropy(None) if self.prior is None else -law.mean_log(law, measure, None)
        at_zero = 0 if law.support.all() or (end := sp.limit(principle.term, Q, 0)).is_infinite else end
        pairs = zip(entrywise(expression, law.cells).flat, entrywise(expression, weights))
        return sp.Add(*(w * (principle.term.subs(Q, q / w) if q != 0 else at_zero) for q, w in pairs))

    @quietly
    def notation(self, block: Block[np.ndarray], law: Law, principle: Principle) -> Notation:
        cells, shape = self.space.symbols, self.space.shape
        limits.check(
            (len(block.rows) + 1) * len(cells), limits.FORMULA_TERMS // 10, "terms are in this derivation"
        )
        return Notation(
            cells,
            list(entrywise(expression, self._weights.weights(sum_to_one=principle is not ENTROPY))),
            [list(np.broadcast_to(entrywise(expression, row.feature), shape).flat) for row in block.rows],
            lambda values: sp.Add(*values),
            list(entrywise(expression, cast(FiniteLaw, law).cells).flat),
            np.flatnonzero(support_of(block)).tolist(),
            "cell",
            "The cells are numbered with the last trait changing fastest. None is negative.",
        )

    def closed_partition(
        self, features: Sequence[np.ndarray], multipliers: Sequence[sp.Symbol], law: Law
    ) -> None:
        return None


def _cell_blocks(block: Block[np.ndarray]) -> list[tuple[Axes, CellBlock]]:
    assert isinstance(block, Blocks)
    return cast(list[tuple[Axes, CellBlock]], block.parts)


def system_of(blocks: Blocks[np.ndarray]) -> System:
    return cast(Cells, blocks.domain).system(blocks.rows)


def support_of(block: Block[np.ndarray]) -> np.ndarray:
    """The cells that some feasible table makes positive."""
    parts = _cell_blocks(block)
    count = sum(len(axes) for axes, _ in parts)
    supports = (
        np.expand_dims(own.support, [a for a in range(count) if a not in axes]) for axes, own in parts
    )
    return reduce(np.logical_and, supports)


@quietly
def dimension_of(block: Block[np.ndarray]) -> int:
    """That of the feasible tables."""
    return int(np.count_nonzero(support_of(block)) - 1 - sum(own.rank - 1 for _, own in _cell_blocks(block)))
