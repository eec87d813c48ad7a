"""Exponential families on finitely many cells."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

import numpy as np
import sympy as sp
from flint import arb, fmpq

from kangaroo_sym import limits
from kangaroo_sym.caching import cached
from kangaroo_sym.domains.cells.columns import Columns
from kangaroo_sym.domains.cells.member_laws import Tilted, WrittenMember, means_on
from kangaroo_sym.domains.cells.optima.optimum import ImplicitOptimum
from kangaroo_sym.domains.charts import CellChart, Coordinates
from kangaroo_sym.domains.members import Derivatives
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.forms.assembly import Assembler
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.fraction import FACTORED_DEGREE, REMEDY
from kangaroo_sym.exact.forms.products import log_of_product
from kangaroo_sym.exact.forms.shapes import Shapes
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
from kangaroo_sym.exact.numbers.programs import Variance
from kangaroo_sym.numeric.precision import precision, quietly
from kangaroo_sym.probability.cumulants import cumulants
from kangaroo_sym.probability.evaluation import evaluate, for_exp
from kangaroo_sym.probability.finite_laws import FiniteLaw, Table
from kangaroo_sym.probability.implicit import ImplicitLaw
from kangaroo_sym.probability.law import Law
from kangaroo_sym.probability.products import Product

WRITTEN_CELLS = 16  # past these, irrational cells are implicit numbers and not formulas
MOMENT_WORK = 2_000_000_000  # cells times the square, or cube, of the number of features
GEODESIC_WORK = 2_000_000  # distinct cells times the square of the number of features
_EXACT_BITS = 20_000  # of a weight exp(λ·F) that is worked out as a fraction
_WRITTEN_DEGREE = 100
_MEMBER_BITS = 320
_SEPARATE_CELLS = 12


class CellMembers(Columns):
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

    @cached
    def divisor(self) -> sp.Expr:
        return Shapes(self.field).product(self.field(self.partition))

    @property
    def is_closed(self) -> bool:
        return self.dimension == 1 and len(self.columns[1]) <= FACTORED_DEGREE

    def in_means(self) -> tuple[FiniteLaw, Coordinates]:
        """The member of a square family whose means are the symbols η, and its multipliers."""
        places, weights = self.frame
        cells = np.full(self.shape, fmpq(0), dtype=object)
        cells[tuple(np.array(places).T)] = objects([1, *self.mean_parameters]) @ entrywise(
            expression, weights
        )
        return Table(cells), self.log_ratios(Table(cells).cell)

    def means(self, law: Law) -> Coordinates:
        assert isinstance(law, FiniteLaw)
        if law.is_implicit or is_rational(law.cells) or (law.support & ~self.support).any():
            return super().means(law)
        component = evaluate(partial(means_on, self.support), [self.matrix, law], "means")
        return tuple(component((k,)) for k in range(self.dimension))

    def derivatives(self, multipliers: Coordinates, law: Callable[[], Law], order: int) -> Derivatives:
        work = self.dimension ** (3 if order else 2) * max(self.matrix.shape[1], self.dimension)
        limits.check(work, MOMENT_WORK, "products in the moments of these features")
        return partial(_cumulants_on, self.support, order), [self.matrix, cast(FiniteLaw, law())]

    def log_partition(self, multipliers: Coordinates, law: Law) -> sp.Expr:
        """`Z` is any cell's weight over its probability."""
        place = tuple(np.argwhere(self.support)[np.argmin((self.matrix != 0).sum(axis=0))].tolist())
        values = (expression(np.broadcast_to(table, self.shape)[place]) for table in self.tables)
        weight = expression(self.base[place]) * sp.exp(
            for_exp(sp.Add(*(a * b for a, b in zip(multipliers, values))))
        )
        return log_of_product([(weight, 1), (expression(cast(FiniteLaw, law).cell(place)), -1)])

    def dual_potential(self, multipliers: Coordinates, law: Law) -> sp.Expr:
        return -law.entropy(None) if self.measure is None else law.mean_log(law, self.measure, None)

    def locate(self, law: Law, match: Callable[[], tuple[Law, Coordinates]]) -> Coordinates | None:
        assert isinstance(law, FiniteLaw)
        is_whole = (law.support == self.support).all()
        if isinstance(law, Tilted | WrittenMember) and law.family.identity == self.identity and is_whole:
            return tuple(law.multipliers)
        if (law.support & ~self.support).any():
            return None
        if not is_whole:
            found, multipliers = match()
            return multipliers if _agree(cast(FiniteLaw, found), law) else None
        multipliers = self.log_ratios(law.cell)
        is_free = len(self._independent) + 1 == self.matrix.shape[1]
        return multipliers if is_free or _agree(self.law(multipliers), law) else None

    def chart(self, start: Coordinates, end: Coordinates) -> CellChart:
        values, weights = self.columns
        limits.check(values.size * len(values), GEODESIC_WORK, "products in the metric of one geodesic")
        return CellChart(values, weights, start, end)

    def variance(self) -> sp.Expr:
        return Variance(
            self.parameters[0], *(sp.Tuple(*entrywise(expression, part).flat) for part in self.columns)
        )

    def far(self, end: sp.Expr, bits: int) -> sp.Expr:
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


def _cumulants_on(support: np.ndarray, order: int, matrix: np.ndarray, cells: np.ndarray) -> list[np.ndarray]:
    return cumulants(matrix, cells[support], order)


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
