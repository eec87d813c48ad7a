"""Intervals and endless series as a `Domain`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn, cast

import numpy as np
import sympy as sp
from sympy.core.relational import Relational

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.cells.domain import Cells
from kangaroo_sym.domains.line.block import DensityBlock, FormulaRow, confined, equation_of
from kangaroo_sym.domains.line.family import DensityMembers
from kangaroo_sym.domains.line.fitting.inversion import log_derivative, partition_functions
from kangaroo_sym.domains.line.integrals.table import substituted
from kangaroo_sym.domains.line.law import Density, on_cells
from kangaroo_sym.domains.line.supports.pieces import Joint, Piece
from kangaroo_sym.domains.line.supports.system import (
    Decomposition,
    Equation,
    TermSpan,
    apart,
    implied_mean,
    rename,
    traits_in,
)
from kangaroo_sym.domains.line.supports.terms import ONE, combined
from kangaroo_sym.domains.members import Members
from kangaroo_sym.domains.principle_names import read_principle
from kangaroo_sym.domains.principles import ENTROPY, Principle
from kangaroo_sym.domains.protocol import Block, Dependence, Domain, Fit, Notation, Row, own_symbol
from kangaroo_sym.errors import InfeasibleError, InputError, UnsupportedError
from kangaroo_sym.exact.forms.generators import real_derivative
from kangaroo_sym.exact.forms.shortening import shortened
from kangaroo_sym.exact.linear.scalars import Scalar, expression, scalar
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.exact.parameters.conditions import NOTHING
from kangaroo_sym.exact.parameters.signs import ParameterValues, real_where
from kangaroo_sym.probability.codes import shown_values, with_labels
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.law import Axes, Law
from kangaroo_sym.probability.prior import as_prior
from kangaroo_sym.probability.space import Space


class Line(Lazy):
    """`prior` is None, text, a formula or a distribution. Its `weight` is a formula."""

    def __init__(self, space: Space, prior: object = None) -> None:
        self.space, self.prior, self.variables = space, prior, tuple(map(space.symbol, space.names))
        self.law = prior.law if isinstance(prior, Distribution) else None
        if isinstance(prior, Distribution) and prior.space != space:
            raise InputError("the prior must be a distribution on the problem's own space.")
        if isinstance(prior, list | tuple):
            raise InputError("the prior of a density or series is one formula, such as 1/k!.")

    @cached
    def weight(self) -> sp.Expr:
        if isinstance(self.law, Density):
            return rename(self.law.weight / self.law.total, self.space)
        if self.prior is None or isinstance(self.prior, _Formula):
            return ONE if self.prior is None else self.prior.formula
        return self.compile(Feature.read(self.space, self.prior))

    @cached
    def identity(self) -> Identity:
        return fingerprint(self.space.traits, self.weight)

    @cached
    def parameters(self) -> set[sp.Symbol]:
        supports = (trait.support for trait in self.space.traits if trait.support is not None)
        return self.parameters_in(sp.Tuple(self.weight, *supports)) | (
            self.law.parameters if self.law else set()
        )

    @property
    def ties(self) -> list[Axes]:
        if self.law:
            return [tuple(range(len(self.variables)))]
        return list(map(self.reads, apart(sp.Mul, self.weight, self.variables)))

    def principle(self, source: object) -> Principle:
        if read_principle(source, None) is not ENTROPY:
            self.space.require_finite(f"the principle {source}")
        return ENTROPY

    def compile(self, feature: Feature) -> sp.Expr:
        return rename(feature.expression, self.space)

    def reads(self, feature: sp.Expr) -> Axes:
        return traits_in(feature, self.space)

    def parameters_in(self, feature: sp.Expr) -> set[sp.Symbol]:
        return set(feature.free_symbols) - set(self.variables)

    def at(self, values: ParameterValues, rows: Sequence[FormulaRow]) -> tuple[Domain[Any], list[Row[Any]]]:
        def put(formula: sp.Expr) -> sp.Expr:
            value, needs = substituted(values, formula), NOTHING & real_where(formula, self.variables)
            if value.has(sp.nan, sp.zoo, sp.I) or needs.at(partial(substituted, values)).is_impossible:
                raise InfeasibleError(f"{formula} has no real value at {values}.")
            return value

        rows = [replace(row.mapped(put), target=scalar(put(expression(row.target)))) for row in rows]
        space, prior = self.space.at(values), self.prior
        if isinstance(prior, Distribution):
            prior = prior.subs(
                {symbol: value for symbol, value in values.items() if symbol in prior.free_symbols}
            )
        if space.is_finite and not self.space.is_finite:
            return _listed(space, prior if prior is None or self.law else put(self.weight), rows)
        return Line(space, prior if self.law else _Formula(substituted(values, self.weight))), rows

    def part(self, axes: Axes) -> Line:
        factors = apart(sp.Mul, self.weight, self.variables)
        return Line(
            self.space.subspace(axes),
            _Formula(sp.Mul(*(f for f in factors if min(self.reads(f), default=0) in axes))),
        )

    def restricted(self, feature: sp.Expr, axes: Axes) -> sp.Expr:
        return feature

    def product(self, laws: Sequence[tuple[Axes, Law]]) -> Density:
        parts = [cast(Density, law) for _, law in laws]
        known = NOTHING & (condition for part in parts for condition in part.known)
        facts = [fact for part in parts for fact in part.facts]
        waiting = [unsolved for part in parts for unsolved in part.waiting]
        return Density(self.space, sp.Mul(*(part.weight for part in parts)), facts, known, waiting)

    def tilted(self, feature: sp.Expr, multiplier: sp.Expr) -> Line:
        return Line(self.space, _Formula(self.weight * sp.exp(multiplier * feature)))

    def within(self, event: sp.Expr) -> Line:
        return Line(self.space, _Formula(self.weight * event))

    def slope(self, feature: sp.Expr, parameter: sp.Symbol) -> sp.Expr:
        supports = sp.Tuple(*(trait.support for trait in self.space.traits if trait.support is not None))
        steps = feature.atoms(sp.sign, sp.Heaviside, sp.floor, sp.ceiling, sp.frac, sp.Mod, Relational)
        if sp.Tuple(supports, *steps).has(parameter):
            raise UnsupportedError(
                f"an implicit function has no derivative here in {parameter}, which moves a jump."
            )
        return real_derivative(feature, parameter)

    def prior_slope(self, parameter: sp.Symbol, principle: Principle) -> sp.Expr:
        self.slope(self.weight, parameter)  # refuses zeros that move
        return self.slope(Density(self.space, self.weight).log_weight, parameter)

    def without_zeros(self) -> Line | None:
        return Line(self.space) if self.weight.has(sp.Piecewise) else None

    def dependencies(self, rows: Sequence[FormulaRow]) -> dict[int, Dependence]:
        equal = [j for j, row in enumerate(rows) if not row.sense]
        layout = Decomposition(self.space, confined([rows[j] for j in equal], self.space), self.weight)
        span = TermSpan(layout.system.regions, layout.vectors, [expression(rows[j].target) for j in equal])
        return {
            equal[k]: Dependence(
                {j: scalar(c) for j, c in zip(equal, span.coordinates(layout.vectors[k])) if c != 0},
                scalar(gap),
            )
            for k, gap in span.clashes.items()
        }

    def fixed_mean(self, rows: Sequence[FormulaRow], feature: sp.Expr) -> Scalar | None:
        equal = [row for row in rows if not row.sense]
        *formulas, own = confined([*equal, Row(feature, scalar(0), 1)], self.space)
        facts = [Equation(formula, expression(row.target)) for formula, row in zip(formulas, equal)]
        mean, _ = implied_mean(self.space, self.weight, facts, own)
        return None if mean is None else scalar(mean)

    def extremes(
        self, rows: Sequence[FormulaRow], feature: sp.Expr, given: sp.Expr | None = None
    ) -> NoReturn:
        raise UnsupportedError("bounds are not supported for a density or a series.")

    def member(self, rows: Sequence[FormulaRow]) -> NoReturn:
        raise UnsupportedError("a density is found only by fitting it.")

    def block(self, rows: Sequence[FormulaRow], assumptions: Sequence[sp.Basic]) -> DensityBlock:
        law = self.law if isinstance(self.law, Density) else None
        block = DensityBlock(self, self.weight, rows, (law.conditions if law else NOTHING) & assumptions)
        if law and not assumptions and all(not row.sense and equation_of(row) in law.facts for row in rows):
            block.known_fit = Fit(law, dict)
        return block

    def members(self, features: Sequence[sp.Expr]) -> Members[sp.Expr]:
        return DensityMembers(self, features, self.weight)

    def mean(self, law: Law, feature: sp.Expr) -> sp.Expr:
        return cast(Density, law).expect(feature)

    def objective(self, law: Law, principle: Principle) -> sp.Expr:
        return law.entropy(None) + self.mean(law, Density(self.space, self.weight).log_weight)

    def notation(self, block: Block[sp.Expr], law: Law, principle: Principle) -> Notation:
        def total(values: Iterable[sp.Expr]) -> sp.Expr:
            coefficient, formula = sp.Add(*values).as_coeff_Mul()
            for axis, trait in enumerate(self.space.traits):
                piece = Piece.of(self.space, axis)
                if trait.values and Joint.of(self.space, [axis], NOTHING).listed:
                    formula = sp.Add(*(formula.xreplace({piece.x: value}) for value in shown_values(trait)))
                else:
                    formula = _total_over(piece, formula)
            return coefficient * formula

        p = sp.Function(own_symbol("p", {*law.parameters, *self.variables}).name)(*self.variables)
        features = [[with_labels(row.feature, self.space)] for row in block.rows]
        return Notation(
            [p],
            [with_labels(self.weight, self.space)],
            features,
            total,
            [law.density],
            [0],
            "value of p",
            "No value of p is negative.",
            [sp.Eq(own_symbol("H", law.parameters), trusted(law.entropy(None)), evaluate=False)],
        )

    def closed_partition(
        self, features: Sequence[sp.Expr], multipliers: Sequence[sp.Symbol], law: Law
    ) -> tuple[sp.Expr, sp.Basic, list[sp.Expr]] | None:
        layout = Decomposition(self.space, features, self.weight, cast(Density, law).conditions)
        if not (totals := partition_functions(layout.system, combined(zip(multipliers, layout.vectors)))):
            return None
        values = [shortened(part.value) for part in totals]
        conditions = NOTHING & (shortened(c) for part in totals for c in part.positive + part.assumed)
        slopes = [shortened(sp.Add(*(log_derivative(value, y) for value in values))) for y in multipliers]
        is_closed = not sp.Tuple(*slopes).has(sp.Subs, sp.Derivative, sp.meijerg)
        return sp.Mul(*values), conditions.truth, slopes if is_closed else []


def _total_over(piece: Piece, formula: sp.Expr) -> sp.Expr:
    """SymPy's constructors would move an event out of an inner sum or integral over a trait that it reads."""
    kind, limits = sp.Sum if piece.discrete else sp.Integral, sp.Tuple(piece.x, piece.low, piece.high)
    if not (formula.has(sp.Piecewise) and formula.has(sp.Sum, sp.Integral)) or isinstance(formula, kind):
        return kind(formula, limits)
    total = sp.Expr.__new__(kind, formula, limits)
    total.is_commutative = True
    return total


@dataclass(frozen=True)
class _Formula:
    """A prior that needs no reading."""

    formula: sp.Expr


def _listed(space: Space, prior: object, rows: Sequence[FormulaRow]) -> tuple[Cells, list[Row[np.ndarray]]]:
    """Once its sizes are numbers, a problem is one on cells."""

    weights = (
        None
        if prior is None or prior == 1
        else as_prior(on_cells(prior, space).vector if isinstance(prior, sp.Expr) else prior, space)
    )
    listed = [row.mapped(lambda formula: on_cells(formula, space).table) for row in rows]
    return Cells(space, weights), [
        replace(row, given=None if row.given is None else row.given != 0) for row in listed
    ]
