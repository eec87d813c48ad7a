"""An optimum on cells that has no explicit formula in the parameters."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Protocol, cast

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym.caching import cached
from kangaroo_sym.domains.cells.multipliers import defining_equations
from kangaroo_sym.domains.cells.shape import linear_equations
from kangaroo_sym.domains.cells.system import Span, System, TableRow
from kangaroo_sym.domains.principles import ENTROPY, Principle, Q
from kangaroo_sym.domains.protocol import Domain
from kangaroo_sym.domains.waiting.floats import Grid, Points, tabulated
from kangaroo_sym.domains.waiting.subjects import MeanOf, Objective, Partition, Shannon, Subject, features_of
from kangaroo_sym.domains.waiting.unsolved import Unsolved
from kangaroo_sym.errors import LimitError, UnsupportedError
from kangaroo_sym.exact.forms.logarithms import log_sum, one_nat
from kangaroo_sym.exact.forms.shortening import as_cell
from kangaroo_sym.exact.linear.scalars import exactly, expression, objects, parameters_in, scalar
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.finite_laws import FiniteLaw, Table, indicator
from kangaroo_sym.probability.law import Axes


class Tabular(Protocol):
    def system(self, rows: Iterable[TableRow]) -> System: ...


class UnsolvedCells(Unsolved[np.ndarray]):
    """`span` holds the equations, on the cells that may be positive. The domain may allow more."""

    def __init__(
        self, domain: Domain[np.ndarray], span: Span, principle: Principle, is_interior: bool = True
    ) -> None:
        super().__init__(domain, span.system.rows[1:], principle)
        self.span, self.system, self.is_interior = span, span.system, is_interior

    @cached
    def law(self) -> WaitingLaw:
        return WaitingLaw(self)

    @property
    def independent(self) -> list[TableRow]:
        return [self.system.rows[j] for j in self.span.independent[1:]]

    @cached
    def equations(self) -> tuple[sp.Basic, ...]:
        rows = self.system.rows
        if not any(row.sense for row in rows) and not self.principle.is_clipped:
            return defining_equations(self.span, self.principle)
        return tuple(row.relation(self.mean_in_unknowns(row.feature)) for row in rows)

    def _on_support(self, table: np.ndarray) -> np.ndarray:
        return np.broadcast_to(exactly(table), self.system.shape).ravel()[self.span.support]

    @cached
    def _cells(self) -> list[sp.Symbol]:
        return [sp.Symbol(f"Q_{i + 1}") for i in np.flatnonzero(self.span.support)]

    @cached
    def weights(self) -> list[sp.Expr]:
        """Those of the cells that may be positive."""
        return list(map(expression, self.system.weights(self.principle is not ENTROPY)[self.span.support]))

    def mean_in_unknowns(self, feature: np.ndarray) -> sp.Expr:
        return sp.Add(*(expression(v) * cell for v, cell in zip(self._on_support(feature), self._cells) if v))

    @cached
    def _terms(self) -> dict[sp.Expr, sp.Expr]:
        """Each cell times Z."""
        rows = [
            [y * expression(v) for v in self._on_support(r.feature)]
            for y, r in zip(self.shares(self.name), self.free)
        ]
        return {q: w * sp.exp(sp.Add(*score)) for q, w, *score in zip(self._cells, self.weights, *rows)}

    def unfolded(self, formula: sp.Expr) -> sp.Expr:
        if self.principle is not ENTROPY or formula.free_symbols.isdisjoint(self._terms):
            return formula
        cells, rest = sp.sift(sp.Add.make_args(formula), self._is_linear, binary=True)
        return sp.Add(*cells).xreplace(self._terms) / self.name(Partition()) + sp.Add(
            *map(self._within, rest)
        )

    def _is_linear(self, term: sp.Expr) -> bool:
        return term.as_independent(*self._terms.keys() & term.free_symbols, as_Add=False)[1] in self._terms

    def _within(self, term: sp.Expr) -> sp.Expr:
        return term.func(*map(self.unfolded, term.args)) if term.args else term

    @cached
    def unknowns(self) -> dict[sp.Expr, Subject]:
        if self.principle is ENTROPY:
            return super().unknowns
        shape, places = self.system.shape, np.argwhere(self.law.support).tolist()
        return {
            q: MeanOf(indicator(shape, tuple(range(len(shape))), tuple(i)))
            for q, i in zip(self._cells, places)
        }

    def definitions(self) -> tuple[sp.Expr | None, Sequence[sp.Basic]]:
        if self.principle is not ENTROPY:
            return None, self.equations
        means = (self.unfolded(self.mean_in_unknowns(row.feature)) for row in self.free)
        return sp.Add(*self._terms.values()), [row.relation(mean) for row, mean in zip(self.free, means)]

    def grids(self, subject: Subject) -> Iterator[Grid]:
        """There are none where a row that follows from others still asks something of the parameters."""
        if self.is_interior and self._has_no_gaps:
            tables = [
                *(row.feature for row in self.free),
                *features_of(subject),
            ]
            formulas = [self.weights, *(list(map(expression, self._on_support(table))) for table in tables)]
            yield Grid(partial(_tables_at, formulas), len(self.weights))

    @cached
    def _has_no_gaps(self) -> bool:
        return not self.span.gaps()

    def is_ruled_out(self, points: Points) -> np.ndarray:
        if not self.domain.parameters:
            return super().is_ruled_out(points)
        return np.logical_not((tabulated(self.weights, points) >= 0).all(axis=0))

    @cached
    def _densities(self) -> list[sp.Expr]:
        """`Q / w` on each cell that may be positive."""
        return [expression(cell) / w for cell, w in zip(self.law.cells[self.law.support], self.weights)]

    @cached
    def _stiffnesses(self) -> list[sp.Expr]:
        bend = self.principle.derivative.diff(Q)
        slopes = [w / bend.xreplace({Q: density}) for w, density in zip(self.weights, self._densities)]
        if not self.principle.is_clipped:
            return slopes
        return [
            sp.Piecewise((slope, density > 0), (0, True)) for slope, density in zip(slopes, self._densities)
        ]

    def stiffness(self, feature: np.ndarray | None) -> sp.Expr:
        if self.principle is ENTROPY:
            return super().stiffness(feature)
        values = itertools.repeat(1) if feature is None else map(expression, self._on_support(feature))
        return sp.Add(*map(operator.mul, values, self._stiffnesses))

    def scores(self, feature: np.ndarray) -> sp.Expr:
        centre = self.stiffness(feature) / self.stiffness(None)
        parts = zip(self._on_support(feature), self._stiffnesses, self._densities)
        return sp.Add(
            *((expression(v) - centre) * h * self.principle.derivative.xreplace({Q: d}) for v, h, d in parts)
        )

    @cached
    def shannon(self) -> sp.Expr:
        if self.principle is ENTROPY:
            return self.number(Objective()) - self.law.mean_of_logs(self.weights, self.law.support)
        cells = map(expression, self.law.cells[self.law.support])
        if not self.principle.is_clipped:
            return sp.Add(*(-q * sp.log(q) for q in cells))
        return sp.Add(*(sp.Piecewise((-q * sp.log(q), q > 0), (0, True)) for q in cells))

    def of_another(self, domain: Domain[np.ndarray], rows: Sequence[TableRow]) -> UnsolvedCells:
        return UnsolvedCells(domain, cast(Tabular, domain).system(rows).equations(), ENTROPY)

    def inverse(self, subject: Subject) -> Callable[[sp.Expr], sp.Expr] | None:
        return super().inverse(subject) if self.is_interior else None

    def derivative(self, subject: Subject, parameter: sp.Symbol) -> sp.Expr:
        if not self.is_interior:
            raise UnsupportedError(
                "the statements force cells to 0, so that this multiplier may be infinite."
            )
        return super().derivative(subject, parameter)


def _tables_at(formulas: Sequence[Sequence[sp.Expr]], points: Points) -> list[np.ndarray]:
    weights, *features = (tabulated(row, points) for row in formulas)
    return [np.log(weights), *features]


class WaitingLaw(FiniteLaw):
    """What the equations fix is a formula, and every other mean waits."""

    def __init__(self, unsolved: UnsolvedCells) -> None:
        self.unsolved, self.span, self.identity = unsolved, unsolved.span, unsolved.identity
        self.shape = unsolved.system.shape
        self.support = self.span.support.reshape(self.shape)

    @property
    def parameters(self) -> set[sp.Symbol]:
        return set(self.unsolved.symbols)

    def cell(self, index: Axes) -> Any:
        if not self.support[index]:
            return fmpq(0)
        return as_cell(self.total(indicator(self.shape, tuple(range(len(self.shape))), index)))

    @cached
    def _linear(self) -> Span:
        system = self.span.system
        is_linear = not any(parameters_in(row.feature) for row in system.rows)
        return self.span if is_linear else linear_equations(system, self.span.support)

    def total(self, table: np.ndarray) -> sp.Expr:
        fixed = self._linear.fixed([table])[0]
        if fixed is not None:
            return expression(fixed)
        if not parameters_in(table) <= self.parameters:
            return super().total(table)
        return self.unsolved.number(MeanOf(table))

    def ratio(self, table: np.ndarray, event: np.ndarray) -> sp.Expr | None:
        value = self.span.fixed_ratio(table, event)
        return None if value is None else expression(value)

    def marginal(self, axes: Axes) -> FiniteLaw:
        if axes == tuple(range(len(self.shape))):
            return self
        cells = np.empty([self.shape[axis] for axis in axes], dtype=object)
        for index in np.ndindex(cells.shape):
            cells[index] = self.total(indicator(self.shape, axes, index))
        return Table(cells)

    def covariance(self, f: Feature, g: Feature) -> sp.Expr:
        is_own = parameters_in(f.table) | parameters_in(g.table) <= self.parameters
        return self.unsolved.covariance(f.table, g.table) if is_own else super().covariance(f, g)

    def entropy(self, base: object) -> sp.Expr:
        is_plain = self.unsolved.principle is ENTROPY and set(self.unsolved.weights) == {1}
        return self.unsolved.number(Objective() if is_plain else Shannon()) * one_nat(base)

    def mean_log(self, top: FiniteLaw | None, bottom: FiniteLaw, base: object) -> sp.Expr:
        """By the Legendre identity, where `bottom` is this law, another like it, or has no parameters."""
        is_own = bottom.identity == self.identity
        is_known = isinstance(bottom, WaitingLaw) and bottom.unsolved.principle is ENTROPY
        is_covered = not (self.support & ~bottom.support).any()
        if self.unsolved.principle is not ENTROPY or not is_covered or (bottom.parameters and not is_known):
            return super().mean_log(top, bottom, base)
        if top is not None and is_own:
            return log_sum([], base)
        own = self.mean_of_logs(self.unsolved.weights, self.support) - self.unsolved.number(Objective())
        if is_own:
            other = own
        elif isinstance(bottom, WaitingLaw):
            source = bottom.unsolved
            score = sp.Add(
                *(y * self.total(row.feature) for y, row in zip(source.shares(source.number), source.free))
            )
            other = (
                self.mean_of_logs(source.weights, bottom.support) + score - sp.log(source.number(Partition()))
            )
        else:
            other = self.mean_of_logs(list(map(expression, bottom.cells[bottom.support])), bottom.support)
        return (-other if top is None else own - other) * one_nat(base)

    def mean_of_logs(self, weights: Sequence[sp.Expr], support: np.ndarray) -> sp.Expr:
        logs = np.full(self.shape, fmpq(0), dtype=object)
        logs[support] = objects(scalar(log_sum([(fmpq(1), as_cell(weight))])) for weight in weights)
        return self.total(logs)

    def naming(self, taken: set[str]) -> None:
        """Its numbers bring their own names."""

    def closed_form(self, degree: int) -> FiniteLaw:
        raise LimitError("there is no explicit formula in the parameters. Give them values with subs first.")
