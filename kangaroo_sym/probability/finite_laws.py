"""Laws on finitely many cells, and those that are written out. See also `products` and `implicit`."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, fmpq

from kangaroo_sym.caching import cached
from kangaroo_sym.display.style import Style
from kangaroo_sym.errors import InfeasibleError, InputError, UnsupportedError
from kangaroo_sym.exact.forms.logarithms import infinite_nats, log_sum, one_nat, power
from kangaroo_sym.exact.forms.shortening import as_cell, tidy, weighted_sum
from kangaroo_sym.exact.linear.scalars import (
    entrywise,
    exactly,
    expression,
    is_rational,
    objects,
    parameters_in,
    scalar_ball,
)
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.digits import nearest_float, sign
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.numeric.precision import precision, quietly
from kangaroo_sym.probability.features import Feature, read_axes
from kangaroo_sym.probability.law import Axes, Law
from kangaroo_sym.probability.naming import NAMED_CELLS, Naming, Tilt, as_powers, with_repeats_named
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.table_layout import table_layout

WRITTEN_OUT = 2_000  # distinct cells, past which a measure is an implicit number and not a sum of logarithms


class FiniteLaw(Law):
    """A law on finitely many cells. Its exact values are FLINT rationals or SymPy expressions."""

    shape: Axes
    is_implicit = False

    @cached
    def cells(self) -> np.ndarray:
        return objects(map(self.cell, np.ndindex(self.shape))).reshape(self.shape)

    def cell(self, index: Axes) -> Any:
        return self.cells[index]

    @cached
    def support(self) -> np.ndarray:
        return self.cells != 0

    @cached
    def identity(self) -> Identity:
        return fingerprint(self.cells)

    @cached
    def tilt(self) -> Tilt | None:
        """The law as a member of a family, where that is the shorter way to write its logarithm."""
        return None

    def naming(self, taken: set[str]) -> Naming | None:
        """The cells with names, other than those that are `taken`, for what repeats in them."""
        if self.is_implicit or math.prod(self.shape) > NAMED_CELLS:
            return None
        if self.parameters:
            return with_repeats_named(self.cells, taken)
        return self.tilt and as_powers(self.tilt, self.support, taken)

    @property
    def proved(self) -> bool:
        return (not self.is_implicit and is_rational(self.cells)) or self.identity.proved

    def balls(self, bits: int) -> np.ndarray:
        with precision(bits):
            return entrywise(scalar_ball, self.cells)

    def floats(self) -> np.ndarray:
        if is_rational(self.cells):
            return self.cells.astype(float)
        return entrywise(lambda cell: nearest_float(expression(cell)), self.cells).astype(float)

    def mean(self, feature: Feature) -> sp.Expr:
        return self.total(feature.table)

    def conditional_mean(self, feature: Feature, given: Feature) -> sp.Expr | None:
        return self.conditional_total(feature.table, given.table)

    def has_mean(self, feature: Feature) -> bool:
        return True

    @quietly
    def slope(self, f: Feature, g: Feature) -> int | None:
        x, y = (np.broadcast_to(exactly(feature.table), self.shape)[self.support] for feature in (f, g))
        if not is_rational(x) or not is_rational(y):
            return None
        x, y = x - x[0], y - y[0]
        far = np.flatnonzero(x)[0]
        return None if any(x * y[far] - y * x[far]) else 1 if x[far] * y[far] > 0 else -1

    def conditional_total(self, table: np.ndarray, event: np.ndarray) -> sp.Expr | None:
        """`conditional_mean` on tables."""
        return self.ratio(table, event)

    def ratio(self, table: np.ndarray, event: np.ndarray) -> sp.Expr | None:
        """A conditional mean that the statements fix."""
        return None

    def total(self, table: np.ndarray) -> sp.Expr:
        """The mean of a feature's table."""
        axes = read_axes(table)
        return expression(
            weighted_sum(table.ravel(), self.marginal(axes).cells.ravel()) if axes else table.flat[0]
        )

    def marginal(self, axes: Axes) -> FiniteLaw:
        if axes == tuple(range(len(self.shape))):
            return self
        if is_rational(self.cells):
            return Table(summed(self.cells, axes))
        rows = np.moveaxis(self.cells, axes, range(len(axes))).reshape(
            math.prod(self.shape[a] for a in axes), -1
        )
        sums = objects(weighted_sum(np.ones(len(row), dtype=bool), row) for row in rows)
        return Table(sums.reshape([self.shape[axis] for axis in axes]))

    def given(self, event: Feature) -> FiniteLaw:
        if not (self.support & event.table).any():
            raise InputError(f"the condition {event} is impossible: its probability is 0.")
        if np.count_nonzero(inside := self.support & event.table) == 1:
            return Table(entrywise(fmpq, inside.astype(int)))
        total = as_cell(self.total(event.table))
        divide = (lambda cell: cell / total) if self.is_implicit else (lambda cell: tidy(cell / total))
        return Table(entrywise(divide, np.where(event.table, self.cells, np.array(fmpq(0)))))

    @quietly
    def separates(self, first: Axes, second: Axes) -> bool:
        if self.is_implicit:  # a trait with one possible value is independent of everything
            return any(np.count_nonzero(summed(self.support, axes)) == 1 for axes in (first, second))
        if set(first) & set(second) or is_rational(self.cells):
            return False  # fractions need no test: their logarithms cancel by themselves
        if not first or not second:
            return True
        outer = np.multiply.outer(self.marginal(first).cells, self.marginal(second).cells)
        return all(tidy(a - b) == 0 for a, b in zip(outer.flat, self.marginal(first + second).cells.flat))

    @quietly
    def screens(self, first: Axes, second: Axes, known: Axes) -> bool:
        """A table of fractions may also have `P(a, b, known) P(known) = P(a, known) P(b, known)` throughout."""
        axes = known + first + second
        if (
            (is_seen := super().screens(first, second, known))
            or self.is_implicit
            or not 0 < len(set(axes)) == len(axes)
        ):
            return is_seen
        sizes = [math.prod(self.shape[axis] for axis in part) for part in (known, first, second)]
        joint = self.marginal(axes).cells.reshape(sizes)
        return is_rational(joint) and all(
            (layer * layer.sum() == np.multiply.outer(layer.sum(1), layer.sum(0))).all() for layer in joint
        )

    def mixed(self, other: FiniteLaw) -> FiniteLaw:
        if self.identity == other.identity:
            return self
        cells = objects(tidy((a + b) / 2) for a, b in zip(self.cells.flat, other.cells.flat))
        return Table(cells.reshape(self.shape))

    def mean_log(self, top: FiniteLaw | None, bottom: FiniteLaw, base: Any) -> sp.Expr:
        support = self.support.ravel()
        if (outside := support & ~bottom.support.ravel()).any():
            infinite = infinite_nats(base)
            if not self.parameters:
                return infinite
            mass = sp.Add(*map(expression, self.cells.ravel()[outside]))
            if mass.is_number or not (inside := support & ~outside).any():
                return infinite
            pairs = zip(self.cells.ravel()[inside], bottom.cells.ravel()[inside])
            finite = log_sum(_log_terms(pairs, top is not None, math.inf) or [], base)
            return sp.Piecewise((finite, sp.Eq(mass, 0)), (infinite, True))
        if top is not None and (top is bottom or top.identity == bottom.identity):
            return log_sum([], base)
        is_symbolic = self.parameters or bottom.parameters
        if not (self.is_implicit or bottom.is_implicit) and (bottom.tilt or (top and top.tilt)):
            nats = (self._mean_of_log(top) if top else 0) - self._mean_of_log(bottom)
            return sp.Add(*(term * one_nat(base) for term in sp.Add.make_args(nats)))
        if is_symbolic or not (self.is_implicit or bottom.is_implicit):
            pairs = zip(self.cells.ravel()[support], bottom.cells.ravel()[support])
            if is_symbolic and any(
                isinstance(c, sp.Piecewise) for law in (self, bottom) for c in law.cells.flat
            ):
                return sp.Add(*(_by_pieces(p, q, top is not None, base) for p, q in pairs))
            terms = _log_terms(pairs, top is not None, math.inf if is_symbolic else WRITTEN_OUT)
            if terms is not None:
                return log_sum(terms, base)
        identity = fingerprint("mean log", self.identity, top is None, bottom.identity)
        nats = ImplicitNumber(
            identity,
            partial(self._mean_log_ball, top is not None, bottom),
        )
        return nats * one_nat(base)

    def _pairs(self, other: FiniteLaw | None, support: np.ndarray) -> Counter[tuple[sp.Expr, sp.Expr]]:
        bottoms = itertools.repeat(sp.S.One) if other is None else map(expression, other.cells[support])
        return Counter(zip(map(expression, self.cells[support]), bottoms))

    def log_overlap(self, other: FiniteLaw | None, order: sp.Expr, between: bool = False) -> sp.Expr:
        both = self.support if other is None else self.support & other.support
        is_covered, is_same = (
            (both == self.support).all(),
            other is not None and other.identity == self.identity,
        )
        if is_same or (order == 0 and other is not None and (both == other.support).all()):
            return sp.S.Zero
        if not is_covered and order.is_number and sign(order - 1) > 0:
            return sp.oo
        laws = [self] if other is None else [self, other]
        is_symbolic = bool(order.free_symbols) or any(law.parameters for law in laws)
        if not both.any():
            log = -sp.oo
        elif (
            not is_symbolic
            and order != 0
            and (any(law.is_implicit for law in laws) or both.sum() > _most_written(order))
        ):
            log = ImplicitNumber(
                fingerprint("overlap", laws, order), partial(self._log_overlap_ball, other, order)
            )
        elif between and both.sum() > _most_written(order):
            raise UnsupportedError("there are too many cells for a formula.")
        else:
            total = sp.Add(
                *(n * power(p, order) * power(q, 1 - order) for (p, q), n in self._pairs(other, both).items())
            )
            log = log_sum([(fmpq(1), as_cell(total))])
        return (
            log if is_covered or between or order.is_number else sp.Piecewise((log, order < 1), (sp.oo, True))
        )

    def log_overlap_ball(self, other: FiniteLaw, order: fmpq, bits: int) -> arb:
        return self._log_overlap_ball(other, expression(order), bits)

    def _log_overlap_ball(self, other: FiniteLaw | None, order: sp.Expr, bits: int) -> arb:
        both = self.support if other is None else self.support & other.support
        p, q = self.balls(bits + 16)[both], None if other is None else other.balls(bits + 16)[both]
        with precision(bits + 32):
            a = scalar_ball(order)
            return np.exp(np.log(p) * a + (0 if q is None else np.log(q) * (1 - a))).sum().log()

    def log_greatest_ratio(self, other: FiniteLaw | None) -> sp.Expr:
        if other is not None and (self.support & ~other.support).any():
            return sp.oo
        ratios = [p / q for p, q in self._pairs(other, self.support)]
        if self.parameters or (other is not None and other.parameters):
            return sp.log(sp.Max(*ratios))
        with precision(64):
            balls = list(map(scalar_ball, ratios))
        floor = max(ball.lower() for ball in balls)
        rivals = [ratio for ratio, ball in zip(ratios, balls) if not ball < floor]
        is_plain = len(rivals) == 1 or all(ratio.is_Rational for ratio in rivals)
        return (
            log_sum([(fmpq(1), as_cell(max(rivals)))])
            if is_plain
            else sp.log(sp.Max(*rivals, evaluate=False))
        )

    def _mean_of_log(self, law: FiniteLaw) -> sp.Expr:
        """By the Legendre identity, for a law that has a tilt."""
        features, multipliers, log_partition, weights = law.tilt or Tilt((), (), sp.S.Zero, law.cells)
        score = sp.Add(*(y * self.total(feature) for y, feature in zip(multipliers, features) if y != 0))
        if weights is None:
            return score - log_partition
        pairs = zip(self.cells[self.support], weights[self.support])
        return score - log_partition - log_sum(_log_terms(pairs, False, math.inf) or [])

    def _mean_log_ball(self, is_ratio: bool, bottom: FiniteLaw, bits: int) -> arb:
        support = self.support.ravel()
        p, q = self.balls(bits).ravel()[support], bottom.balls(bits).ravel()[support]
        with precision(bits + 24):
            return p @ np.log(p / q) if is_ratio else -(p @ np.log(q))

    def closed_form(self, degree: int) -> FiniteLaw:
        return self

    def subs(self, values: dict[sp.Symbol, sp.Expr]) -> FiniteLaw:
        cells = entrywise(lambda cell: expression(cell).xreplace(values), self.cells)
        for index, cell in enumerate(cells.flat, 1):
            if cell.has(sp.nan, sp.zoo, sp.I) or (cell.is_number and sign(cell) < 0):
                raise InfeasibleError(f"at {values}, cell {index} would be {cell}, which is no probability.")
        return Table(
            entrywise(
                lambda cell: tidy(cell) if cell.is_number and not cell.has(sp.exp, sp.E) else cell, cells
            )
        )

    def layout(self, space: Space, style: Style, finish: Callable[[sp.Expr], sp.Expr]) -> str:
        naming = self.naming(self.names_in(space))
        return table_layout(
            self, space, style, finish, named=None if naming is None else naming.shown_by(style)
        )

    def names_in(self, space: Space) -> set[str]:
        """The names that the user has taken."""
        return {*space.names, *(symbol.name for symbol in self.parameters)}

    def random_variable(self, space: Space, name: str) -> sp.Expr:
        from sympy.stats import FiniteRV

        if len(space.traits) > 1 or not space.traits[0].is_numeric:
            raise UnsupportedError("a sympy.stats variable needs one numeric trait. Take a marginal first.")
        return FiniteRV(name, dict(zip(space.traits[0].values, map(expression, self.cells))))


class Table(FiniteLaw):
    """Cells that are written out."""

    def __init__(self, cells: np.ndarray) -> None:
        self.values = cells if is_rational(cells) else entrywise(as_cell, cells)
        self.shape = cells.shape

    @cached
    def cells(self) -> np.ndarray:
        return self.values

    @cached
    def is_implicit(self) -> bool:
        return not is_rational(self.values) and any(
            expression(v).has(ImplicitNumber) for v in self.values.flat
        )

    @cached
    def parameters(self) -> set[sp.Symbol]:
        return parameters_in(self.values)


def _most_written(order: sp.Expr) -> int:
    """The cells up to which a sum of their powers is a formula. SymPy stalls on high powers and on long roots."""
    if order.is_Rational and (order.q > 12 or abs(order.p) > 64):
        return 0
    return WRITTEN_OUT if order.is_Integer else 24


def _by_pieces(p: Any, q: Any, is_ratio: bool, base: Any) -> sp.Expr:
    """One cell's term in a sum of logarithms, where the cells may be 0 on whole pieces."""
    if isinstance(p, sp.Piecewise):
        return sp.Piecewise(*((_by_pieces(e, e if q == p else q, is_ratio, base), c) for e, c in p.args))
    if p == 0:
        return sp.S.Zero
    if isinstance(q, sp.Piecewise):
        return sp.Piecewise(*((_by_pieces(p, e, is_ratio, base), c) for e, c in q.args))
    if q == 0:
        return infinite_nats(base)
    return log_sum(_log_terms([(as_cell(p), as_cell(q))], is_ratio, math.inf) or [], base)


def _log_terms(pairs: Iterable[tuple[Any, Any]], is_ratio: bool, most: float) -> list[list[Any]] | None:
    """The weight of each distinct value's logarithm in a sum of `p * log(p / q)` or of `-p * log(q)`."""
    terms: dict[Any, list[Any]] = {}
    for p, q in pairs:
        for weight, value in ((-p, q),) if not is_ratio else ((p, p), (-p, q)) if p != q else ():
            key = (value.p, value.q) if type(value) is fmpq else value  # which hashes ten times as fast
            terms.setdefault(key, [0, value])[0] += weight
        if len(terms) > most:
            return None
    return [term for term in terms.values() if term[0] != 0]


@quietly
def summed(cells: np.ndarray, axes: Axes) -> np.ndarray:
    """The sums over all other axes, with `axes` in the given order."""
    sums = cells.sum(axis=tuple(axis for axis in range(cells.ndim) if axis not in axes), keepdims=True)
    return np.moveaxis(sums, axes, range(len(axes))).reshape([cells.shape[axis] for axis in axes])


def indicator(shape: Axes, axes: Axes, index: Axes) -> np.ndarray:
    """The table of the event that the traits at `axes` have the values at `index`."""
    table = np.zeros([size if axis in axes else 1 for axis, size in enumerate(shape)], dtype=bool)
    table[tuple(index[axes.index(axis)] if axis in axes else 0 for axis in range(len(shape)))] = True
    return table
