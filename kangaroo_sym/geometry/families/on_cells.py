"""Exponential families on finitely many cells: the counterpart of `ContinuousFamily`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, fmpq

from kangaroo_sym import limits
from kangaroo_sym.caching import cached
from kangaroo_sym.domains.cells.optima.optimum import ImplicitOptimum
from kangaroo_sym.domains.choice import domain_of
from kangaroo_sym.domains.principles import ENTROPY
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.forms.assembly import Assembler
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.fraction import FACTORED_DEGREE, REMEDY
from kangaroo_sym.exact.forms.products import log_of_product
from kangaroo_sym.exact.forms.shortening import as_cell, tidy
from kangaroo_sym.exact.linear.scalars import (
    entrywise,
    exactly,
    expression,
    is_rational,
    objects,
    scalar_ball,
)
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.geometry.families.cell_model import CellModel
from kangaroo_sym.geometry.families.member_laws import GreatCircle, Tilted, WrittenMember, means_on
from kangaroo_sym.geometry.families.model import Point
from kangaroo_sym.geometry.geodesics.charts import CellChart, Coordinates
from kangaroo_sym.geometry.geodesics.in_coordinates import Route
from kangaroo_sym.geometry.tensors.contraction import array_inverse, product
from kangaroo_sym.geometry.tensors.evaluation import Components, evaluate, for_exp
from kangaroo_sym.geometry.tensors.jets import HALF, cumulants
from kangaroo_sym.geometry.tensors.manifold import TensorKind
from kangaroo_sym.numeric.precision import precision, quietly
from kangaroo_sym.probability.implicit import ImplicitLaw
from kangaroo_sym.probability.laws import FiniteLaw, Product, Table
from kangaroo_sym.solving.solver import match_means

WRITTEN_CELLS = 16  # past these, irrational cells are implicit numbers and not formulas
MOMENT_WORK = 2_000_000_000  # cells times the square, or cube, of the number of features
GEODESIC_WORK = 2_000_000  # distinct cells times the square of the number of features
_EXACT_BITS = 20_000  # of a weight exp(λ·F) that is worked out as a fraction
_WRITTEN_DEGREE = 100
_MEMBER_BITS = 320
_SEPARATE_CELLS = 12


class FiniteFamily(CellModel):
    """The laws `prior * exp(λ·F) / Z`."""

    @cached
    def partition(self) -> sp.Expr:
        (values, weights), multipliers = self.columns, self.parameters
        limits.check(len(weights), limits.FORMULA_TERMS, "terms in the partition function", REMEDY)
        terms = _terms(values, weights, multipliers)
        return Assembler().sum(terms) if _are_distinct(values, weights, multipliers) else sp.Add(*terms)

    @cached
    def field(self) -> Field:
        """Features such as 1.234 make Z a polynomial of so high a degree that nothing cancels.

        Each cell's exponential is then a variable of its own, if there are few.
        """
        z = self.partition
        field = Field([z], self.parameters, order=3)
        if (
            self.dimension < 2
            or len(self.columns[1]) > _SEPARATE_CELLS
            or field.can_divide(field(z).top ** 4)
        ):
            return field
        return Field([z], self.parameters, order=3, whole=z.atoms(sp.exp))

    @quietly
    def law(self, multipliers: Sequence[sp.Expr]) -> FiniteLaw:
        """An infinite multiplier keeps only the cells in which its feature is greatest, or least."""
        support = self.support
        for multiplier, table in zip(multipliers, self.tables):
            if multiplier.is_infinite:
                values = np.broadcast_to(table if multiplier > 0 else -table, support.shape)
                support = support & (values == values[self.support].max())
        if not support.any():
            raise InputError(
                "these infinite multipliers do not determine a distribution. Give the Distribution itself."
            )
        given, multipliers = multipliers, [sp.S.Zero if x.is_infinite else x for x in multipliers]
        is_symbolic = bool(self.symbols or sp.Tuple(*multipliers).free_symbols)
        if not is_symbolic and (weights := self._algebraic_weights(multipliers, support)) is not None:
            cells = weights / weights.sum()
            return Table(cells if is_rational(cells) else entrywise(tidy, cells))
        if not is_symbolic and not (support.sum() <= WRITTEN_CELLS and self._are_short(multipliers)):
            return Tilted(self, multipliers, support)
        limits.check(int(support.sum()), limits.FORMULA_TERMS, "cells that are formulas", REMEDY)
        terms = _terms(self.matrix[:, support[self.support]], self.base[support], multipliers)
        total = sp.Add(*terms)
        scale = 1 / total
        cells = np.full(support.shape, fmpq(0), dtype=object)
        cells[support] = objects(term * scale for term in terms)
        return Table(cells) if self.symbols else WrittenMember(cells, self, given, total)

    def match(self, means: Sequence[Any]) -> tuple[FiniteLaw, tuple[sp.Expr, ...]]:
        if tuple(means) == self.mean_parameters and self._is_square:
            places, weights = self.frame
            cells = np.full(self.space.shape, fmpq(0), dtype=object)
            cells[tuple(np.array(places).T)] = objects([1, *means]) @ entrywise(expression, weights)
            return Table(cells), self.log_ratios(Table(cells).cell)
        solver = match_means(domain_of(self.space, self.prior), self.features, means)
        return solver.fit(ENTROPY).law, solver.multipliers()

    def means(self, point: Point) -> tuple[sp.Expr, ...]:
        law = point.distribution.finite_law("")
        if law.is_implicit or is_rational(law.cells):
            return super().means(point)
        component = evaluate(partial(means_on, self.support), [self.matrix, law], "means")
        return tuple(component((k,)) for k in range(self.dimension))

    def components(self, quantity: TensorKind, point: Point | None, *arguments: np.ndarray) -> Components:
        if point is None and quantity.needs_inverse and not quantity.is_dual and self._is_square:
            point = Point(self, self.parameters)
        return super().components(quantity, point, *arguments)

    def components_at(self, quantity: TensorKind, point: Point, *arguments: np.ndarray) -> Components:
        work = self.dimension ** (3 if quantity.order else 2) * max(self.matrix.shape[1], self.dimension)
        limits.check(work, MOMENT_WORK, "products in the moments of these features")
        law = point.distribution.finite_law("")
        return evaluate(
            partial(_from_cells, quantity, self.support),
            [self.matrix, law, *arguments],
            (quantity, self.identity),
        )

    def potential_at(self, point: Point) -> sp.Expr:
        """`Z` is any cell's weight over its probability."""
        place = tuple(np.argwhere(self.support)[np.argmin((self.matrix != 0).sum(axis=0))].tolist())
        values = (expression(np.broadcast_to(table, self.space.shape)[place]) for table in self.tables)
        weight = expression(self.base[place]) * sp.exp(
            for_exp(sp.Add(*(a * b for a, b in zip(point.multipliers, values))))
        )
        return log_of_product([(weight, 1), (expression(point.distribution.finite_law("").cell(place)), -1)])

    def dual_potential(self, point: Point | None) -> sp.Expr:
        if point is None:
            return super().dual_potential(point)
        law = point.distribution.law
        return -law.entropy(None) if self.measure is None else law.mean_log(law, self.measure, None)

    def locate(self, law: FiniteLaw) -> tuple[sp.Expr, ...] | None:
        is_own = isinstance(law, Tilted | WrittenMember) and law.family.identity == self.identity
        if is_own and (law.support == self.support).all():
            return tuple(law.multipliers)  # type: ignore[attr-defined]
        if (law.support & ~self.support).any():
            return None
        if (law.support != self.support).any():
            found, multipliers = self.match([law.mean(feature) for feature in self.features])
            return multipliers if _agree(found, law) else None
        multipliers = self.log_ratios(law.cell)
        is_saturated = len(self.relations[0]) == self.matrix.shape[1]
        return multipliers if is_saturated or _agree(self.law(multipliers), law) else None

    def chart(self, start: Coordinates, end: Coordinates) -> CellChart:
        values, weights = self.columns
        limits.check(values.size * len(values), GEODESIC_WORK, "products in the metric of one geodesic")
        return CellChart(values, weights, start, end)

    def closed_route(self, a: Point, b: Point) -> Route | None:
        return GreatCircle(self, a, b) if self.is_saturated else None

    def closed_length(self, a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
        return super().closed_length(a, b) if len(self.columns[1]) <= FACTORED_DEGREE else None

    def far(self, end: sp.Expr, bits: int) -> sp.Expr:
        """In one dimension, a multiplier that is less than `2**-bits` away from the infinite `end`."""
        with precision(64):
            values, weights = (
                sorted(entrywise(scalar_ball, exactly(part)).flat, key=arb.mid) for part in self.columns
            )
            gap = values[-1] - values[-2] if end > 0 else values[1] - values[0]
            # The rest is at most 2 * spread / gap times the root of the other cells' relative weight.
            odds = len(weights) * weights[-1] / weights[0] * ((values[-1] - values[0]) / gap) ** 2
            return sp.sign(end) * int(((odds.log() + 3 * bits) / gap).upper().ceil().unique_fmpz())

    def _are_short(self, multipliers: Sequence[sp.Expr]) -> bool:
        """Whether the weights are low powers of a few numbers. SymPy stalls on `exp(1/10000) + E`."""
        if sp.Tuple(*multipliers).has(ImplicitNumber) or any(sp.count_ops(x) > 8 for x in multipliers):
            return False
        exponents = (
            sum(x * expression(v) for x, v in zip(multipliers, column)) for column in self.matrix.T.tolist()
        )
        powers = [term.as_coeff_Mul()[0] for x in exponents for term in sp.Add.make_args(sp.expand_mul(x))]
        return bool(max(map(abs, powers)) * math.lcm(*(power.q for power in powers)) <= _WRITTEN_DEGREE)

    def _algebraic_weights(self, multipliers: Sequence[sp.Expr], support: np.ndarray) -> np.ndarray | None:
        """The weights, if they are fractions of a workable size or, on few cells, algebraic."""
        weights = np.where(support, self.base, np.array(fmpq(0)))
        for multiplier, table in zip(map(for_exp, multipliers), self.tables):
            if multiplier == 0:
                continue
            steps = exactly(table) - exactly(table).flat[0]
            if not multiplier.has(sp.log) or multiplier.has(ImplicitNumber) or not is_rational(steps):
                return None
            with precision(64):
                if not abs(ball(multiplier)) * abs(steps).max() < _EXACT_BITS:
                    return None
            powers = {}
            for step in set(steps.flat):
                power = sp.exp(sp.expand_mul(multiplier * expression(step))) if fmpq(step).q <= 2 else None
                if power is None or not (
                    power.is_Rational or (support.size <= WRITTEN_CELLS and _is_simple(power))
                ):
                    return None
                powers[step] = as_cell(power)
            weights = weights * entrywise(powers.__getitem__, steps)
        return weights if is_rational(weights) or support.size <= WRITTEN_CELLS else None


def _from_cells(
    quantity: TensorKind, support: np.ndarray, matrix: np.ndarray, cells: np.ndarray, *arguments: np.ndarray
) -> np.ndarray:
    known = None
    if quantity.needs_inverse and matrix.shape[1] == len(matrix) + 1 > 1:
        # The cells are linear in the means, and the metric in the cells is 1 / p. Elimination would swell.
        slopes = array_inverse(np.vstack([matrix[:1] * 0 + 1, matrix]))[
            :, 1:
        ]  # ones in the matrix's own arithmetic
        if quantity == TensorKind("christoffel", 1):
            return _saturated_connection(matrix, slopes, means_on(support, matrix, cells))
        known = product(slopes.T * cells[support] ** -1, slopes)
    return quantity(cumulants(matrix, cells[support], quantity.order), *arguments, inverse=known)


def _saturated_connection(matrix: np.ndarray, slopes: np.ndarray, means: np.ndarray) -> np.ndarray:
    """`2 Γ[k, i, j]` is the coefficient of `F_k` in `(F_i - η_i) (F_j - η_j)`, which the features span."""
    shifts = np.multiply.outer(exactly(np.eye(len(means), dtype=int)), means)
    products = np.moveaxis(product(matrix[:, None] * matrix, slopes), -1, 0)
    return (products - shifts - shifts.transpose(0, 2, 1)) * HALF


def _is_simple(power: sp.Expr) -> bool:
    """Whether a number is algebraic, with at most one radical."""
    radicals = [part for part in power.atoms(sp.Pow) if not part.exp.is_Integer]
    if radicals and power.has(sp.CRootOf):
        return False
    return not power.has(sp.Function, sp.NumberSymbol, ImplicitNumber) and len(radicals) <= 1


def _are_distinct(values: np.ndarray, weights: np.ndarray, multipliers: Sequence[sp.Expr]) -> bool:
    """Whether SymPy would find nothing to combine in the terms `weight * exp(λ·F)`."""
    symbols = {multiplier for multiplier in multipliers if multiplier.is_Symbol}
    return len(symbols) == len(multipliers) and is_rational(values) and is_rational(weights)


def _terms(values: np.ndarray, weights: np.ndarray, multipliers: Sequence[sp.Expr]) -> list[sp.Expr]:
    """`weight * exp(λ·F)` for each column."""
    products = [{v: x * expression(v) for v in set(row.tolist())} for x, row in zip(multipliers, values)]
    exponents = [[row[v] for row, v in zip(products, column) if v != 0] for column in values.T.tolist()]
    if not _are_distinct(values, weights, multipliers):
        return [expression(weight) * sp.exp(sp.Add(*terms)) for weight, terms in zip(weights, exponents)]
    build = Assembler()
    return [
        build.product(expression(w), [build.exp(terms)] if terms else [])
        for w, terms in zip(weights, exponents)
    ]


@quietly
def _agree(p: FiniteLaw, q: FiniteLaw) -> bool:
    """Whether two laws are equal. Irrational cells count as equal if balls cannot tell them apart.

    Those have 96 digits more than four times the longest fraction that defines either law.
    """
    if (p.support != q.support).any():
        return False
    if (
        p.parameters
        or q.parameters
        or not (p.is_implicit or q.is_implicit or not is_rational(p.cells + q.cells))
    ):
        return all(a == b or tidy(a - b) == 0 for a, b in zip(p.cells.flat, q.cells.flat))
    bits = _MEMBER_BITS + 4 * max(_height(p), _height(q))
    return all(a.overlaps(b) for a, b in zip(p.balls(bits).flat, q.balls(bits).flat))


def _height(law: FiniteLaw) -> int:
    """The bits of the longest fraction among a law's targets, multipliers or written cells."""
    if isinstance(law, Product):
        return max(_height(block) for _, block in law.blocks)
    if isinstance(law, ImplicitOptimum):
        parts = list(law.span.targets)
    elif isinstance(law, Tilted):
        parts = list(law.multipliers)
    else:
        parts = [] if isinstance(law, ImplicitLaw) else list(law.cells.flat)
    fractions = sp.Tuple(*map(expression, set(parts))).atoms(sp.Rational)
    return max((max(abs(x.p), x.q).bit_length() for x in fractions), default=0)
