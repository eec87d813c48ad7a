"""A piece of a support as charts for quadrature: a regular middle, and its infinite or singular ends."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import sympy as sp
from flint import acb, arb, fmpq

from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.exact.balls import ball, sign, working_bits
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.solving.continuous import asymptotics as at
from kangaroo_sym.solving.continuous.asymptotics import CONSTANT, LOGARITHM, POWER, Expansion, Order, T
from kangaroo_sym.solving.continuous.pieces import Formulas, Piece
from kangaroo_sym.solving.continuous.programs import Program
from kangaroo_sym.solving.continuous.terms import ONE

_START = 2  # the t at which an end begins: from here on, log(t) is positive
_FIRST_TAIL = 16  # the same for a series, as a value of u
_FARTHEST = 2**60  # t
_SAMPLES = [1.1**n / 16 - 1 / 16 for n in range(100)]  # how far out a tail is looked at, in t
_ENDLESS = "the mass towards an end of the support could not be bounded: the integral may diverge."
_UNBOUNDED: tuple[arb, list[arb]] = arb.pos_inf(), []


@dataclass(frozen=True)
class End:
    """The expansions of some formulas as `x` goes to `place`. The first includes the log-Jacobian.

    There are none if a formula outgrows every order, as `exp(x^2)` does.
    """

    place: sp.Expr
    side: int  # -1 for a lower end, 1 for an upper one
    expansions: tuple[Expansion, ...]
    point: sp.Expr  # x in terms of t


@lru_cache(maxsize=256)
def ends_of(piece: Piece, formulas: Formulas) -> tuple[End, ...]:
    """The ends at which the piece is unbounded or a formula is not analytic."""
    ends = []
    for side, place, other in ((-1, piece.low, piece.high), (1, piece.high, piece.low)):
        if place.is_infinite:
            origin = sp.S.Zero if piece.discrete or other.is_infinite or sign(side * other) <= 0 else other
            point, jacobian = {POWER: side * ONE, CONSTANT: origin}, T
        elif not piece.discrete and _is_singular(piece, formulas, place):
            reach = ONE if other.is_infinite else side * (place - other)
            point, jacobian = (
                {at.shifted(CONSTANT, POWER, -1): -side * reach, CONSTANT: place},
                sp.log(reach) - T,
            )
        else:
            continue
        point = {order: coefficient for order, coefficient in point.items() if coefficient != 0}
        try:
            first, *rest = (at.expand(formula, piece.x, point) for formula in formulas)
            expansions = (at.total(first, at.expand(jacobian, T, {LOGARITHM: ONE})), *rest)
        except at.NoExpansion:
            expansions = ()
        ends.append(End(place, side, expansions, at.in_t(point)))
    return tuple(ends)


def is_proved(piece: Piece, formulas: Formulas) -> bool:
    """Whether the far tails are bounded by a theorem, and not from samples."""
    return all(end.expansions for end in ends_of(piece, formulas))


def _is_singular(piece: Piece, formulas: Formulas, place: sp.Expr) -> bool:
    terms = [term for f in formulas for term in f.atoms(sp.Function, sp.Pow) if term.has(piece.x)]
    with precision(128):
        try:
            values = Program(terms, [piece.x])([acb(ball(place))])
        except (ValueError, ZeroDivisionError):
            return True
    return not all(column[0].is_finite() for column in values)


def charts_of(piece: Piece, formulas: Formulas) -> list[Chart]:
    """Charts that cover the piece, at the current precision. The first formula is the log of the measure."""
    x, ends = piece.x, {end.side: end for end in ends_of(piece, formulas)}
    if piece.discrete:
        low = piece.low if -1 not in ends else min(-_FIRST_TAIL, piece.high) + 1
        high = piece.high + 1 if 1 not in ends else max(_FIRST_TAIL, low)
        charts = [Chart(formulas, x, int(low), int(high), True)] if low < high else []
        for side, end in ends.items():
            mirrored = [formula.xreplace({x: side * x}) for formula in formulas]
            kind = Chart if end.expansions else _Sampled
            charts.append(kind(mirrored, x, int(high if side > 0 else 1 - low), None, True, end))
        return charts
    starts = {side: end.point.xreplace({T: _START}) for side, end in ends.items()}
    low, high = starts.get(-1, piece.low), starts.get(1, piece.high)
    first, *rest = (formula.xreplace({x: low + (high - low) * T}) for formula in formulas)
    charts = [Chart([first + sp.log(high - low), *rest], T, 0, 1, False)]
    for end in ends.values():
        if end.expansions:
            charts.append(Chart(list(map(at.in_t, end.expansions)), T, _START, None, False, end))
        else:
            first, *rest = (formula.xreplace({x: end.point}) for formula in formulas)
            jacobian = sp.log(end.side * end.point.diff(T))
            charts.append(_Sampled([first + jacobian, *rest], T, _START, None, False))
    return charts


class Chart:
    """Formulas in `t` from `low` to `high`. Without `high`, `end` bounds them far out."""

    jitter = arb(0)

    def __init__(
        self,
        formulas: Sequence[sp.Expr],
        t: sp.Symbol,
        low: int,
        high: int | None,
        discrete: bool,
        end: End | None = None,
    ) -> None:
        self.low, self.high, self.discrete = fmpq(low), None if high is None else fmpq(high), discrete
        self.formulas, self.t = formulas, t
        self.values: Callable[[list[Any]], list[list[Any]]] = Program(formulas, [t])
        self.end, self.expansions = end, end.expansions if end else ()
        orders = {order for expansion in self.expansions for order in expansion}
        self.steepest = max([CONSTANT, *map(at.top_order, self.expansions[1:])], key=at.by_growth)
        self.orders = sorted(
            {CONSTANT, *orders, *at.log_monomial(self.steepest)}, key=at.by_growth, reverse=True
        )
        self._beyond: dict[fmpq, _Beyond] = {}

    def continued(self, start: fmpq) -> Chart | None:
        return _Continued(self.end, start) if self.end and self.expansions else None

    def _least(self, start: fmpq) -> arb:
        """A sum from `start` is at most the integral of a decreasing bound from one before."""
        return arb(start - 1).log().lower() if self.discrete else arb(start)

    def _from(self, start: fmpq) -> _Beyond:
        if start not in self._beyond:
            self._beyond[start] = _Beyond(self._least(start))
        return self._beyond[start]

    def _coefficients(self, beyond: _Beyond, weights: Sequence[arb]) -> dict[Order, arb]:
        used = [(weight, e) for weight, e in zip(weights, self.expansions) if not weight.is_zero()]
        return {o: sum((w * beyond.range(e[o]) for w, e in used if o in e), arb(0)) for o in self.orders}

    def tail(self, start: fmpq, weights: Sequence[arb], degree: int) -> tuple[arb, list[arb]]:
        if not self.discrete and start > _FARTHEST:
            raise PrecisionError(_ENDLESS)
        beyond = self._from(start)
        exponent = self._coefficients(beyond, weights)
        for order, coefficient in at.log_monomial(self.steepest).items():
            exponent[order] += degree * ball(coefficient)
        constant = exponent.pop(CONSTANT)
        top, slope = beyond.leading(exponent)
        if not slope < 0 or not beyond.largest(at.shifted(LOGARITHM, top, -1)).is_finite():
            return _UNBOUNDED
        rate = (-slope * beyond.monomial(top) / beyond.t).lower()  # the exponent is below constant - rate * t
        sizes = [
            beyond.size(expansion, self.steepest) for expansion in ({CONSTANT: ONE}, *self.expansions[1:])
        ]
        if not (rate > 0 and all(size.is_finite() for size in sizes)):
            return _UNBOUNDED
        return (constant.upper() - (rate * beyond.t).lower()).exp() / rate, sizes

    def is_below(self, start: fmpq, weights: Sequence[arb], level: arb) -> bool:
        beyond = self._from(start)
        exponent = self._coefficients(beyond, weights)
        exponent[CONSTANT] -= level
        return bool(beyond.leading(exponent)[1] < 0)


class _Continued(Chart):
    """The sum of `f(k)` from `first` on, as the integral of `f(floor(u))` with `u = exp(t + shift)`.

    The floor lowers `log(u)` by less than `jitter`, so that goes into the radius of the shift.
    """

    def __init__(self, end: End, first: fmpq) -> None:
        super().__init__(
            list(map(at.in_t, end.expansions)), T, int(first).bit_length() // 2, None, False, end
        )
        self.jitter, program = arb(2 / first), self.values
        blur = self.jitter * arb(0, 1)
        self.shift = arb(first).log() - self.low + blur

        def values(points: list[Any]) -> list[list[Any]]:
            logs, *rest = program([point + self.shift for point in points])
            return [[log + blur for log in logs], *rest]

        self.values = values

    def _least(self, start: fmpq) -> arb:
        return (start + self.shift - self.jitter).lower()


class _Sampled(Chart):
    """A tail with no expansion. Its mass is an upper sum over samples at twice the precision: no proof."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._samples = cache(self._sample)

    def _sample(self, start: fmpq) -> list[tuple[arb, list[arb]]]:
        """The functions as far out as they can be evaluated, each time with the step to the next point."""
        samples = []
        with precision(2 * working_bits()), suppress(ValueError, ZeroDivisionError):
            values = Program(self.formulas, [self.t])
            points = [start * arb(s).exp() if self.discrete else start + arb(s) for s in _SAMPLES]
            for point, following in itertools.pairwise(points):
                row = [column[0] for column in values([point])]
                if not all(value.rad() < (1 + abs(value.mid())) / 2**32 for value in row):
                    break
                samples.append((following - point + int(self.discrete), row))
        return samples

    def tail(self, start: fmpq, weights: Sequence[arb], degree: int) -> tuple[arb, list[arb]]:
        heights, mass = [], arb(0)
        for step, row in self._samples(start):
            size = 1 + sum(map(abs, row[1:]), arb(0))
            heights.append((sum(map(operator.mul, weights, row)) + degree * size.log()).upper())
            mass += step * heights[-1].exp()
        if not (heights and heights[-1] + step.log() < max(heights) - working_bits()):
            raise PrecisionError(_ENDLESS)
        is_falling = all(a > b for a, b in itertools.pairwise(heights))
        return (mass, [arb(1)] * len(weights)) if is_falling else _UNBOUNDED

    def is_below(self, start: fmpq, weights: Sequence[arb], level: arb) -> bool:
        return False


class _Beyond:
    """Balls that hold the values of coefficients for every `t` from a given one on."""

    def __init__(self, t: arb) -> None:
        self.t = t
        self._ranges: dict[sp.Expr, arb] = {}
        self._largest: dict[Order, arb] = {CONSTANT: arb(1)}

    def monomial(self, order: Order) -> arb:
        t = self.t
        logs = (t.exp(), t, t.log(), t.log().log())
        return sum((ball(a) * log for a, log in zip(order, logs) if a != 0), arb(0)).exp()

    def largest(self, order: Order) -> arb:
        """The monomial's value at `t` if it falls from there on, else infinity."""
        if order not in self._largest:
            t = self.t
            rates = (t.exp(), arb(1), 1 / t, 1 / (t * t.log()))  # each falls against those before it
            first, *rest = (ball(a) * rate for a, rate in zip(order, rates) if a != 0)
            falls = sum((part.max(0) for part in rest), first) < 0
            self._largest[order] = self.monomial(order).upper() if falls else arb.pos_inf()
        return self._largest[order]

    def leading(self, coefficients: dict[Order, arb]) -> tuple[Order, arb]:
        """The highest order of a sum in descending order, and a bound on the sum over its monomial."""
        terms = [(order, c) for order, c in coefficients.items() if not c.is_zero()] or [(CONSTANT, arb(0))]
        (top, slope), *rest = terms
        lower = (c.upper() * self.largest(at.shifted(order, top, -1)) for order, c in rest if not c < 0)
        return top, sum(lower, slope.upper()).upper()

    def size(self, expansion: Expansion, top: Order) -> arb:
        """A bound on the absolute value of an expansion over a monomial."""
        parts = (abs(self.range(c)) * self.largest(at.shifted(o, top, -1)) for o, c in expansion.items())
        return sum(parts, arb(0)).upper()

    def range(self, coefficient: sp.Expr) -> arb:
        if coefficient not in self._ranges:
            try:
                self._ranges[coefficient] = self._range(coefficient)
            except (ValueError, ZeroDivisionError):
                self._ranges[coefficient] = arb.nan()
        return self._ranges[coefficient]

    def _range(self, coefficient: sp.Expr) -> arb:
        if isinstance(coefficient, at.Small):
            return arb(0).union(self.largest(coefficient.args))
        if isinstance(coefficient, at.Stirling):
            return arb(0).union(self.range(coefficient.args[0]) / 12)
        if isinstance(coefficient, at.Far):
            kind, inner, *order = coefficient.args
            function, inner = at.LEVELLING[kind], self.range(inner)
            if function in (sp.sin, sp.cos):
                return arb(0, 1)
            side = (inner > 0) - (inner < 0)
            nearest = side * inner.abs_lower() / self.largest(at.shifted(CONSTANT, tuple(order), -1))
            level = function(side * sp.oo) if side else sp.nan
            return ball(function(T), {T: nearest}).union(ball(level)) if level.is_finite else arb.nan()
        inputs = list(coefficient.atoms(at.Small, at.Far, at.Stirling))
        if not inputs:
            return ball(coefficient)
        return Program([coefficient], inputs)(*([self.range(part)] for part in inputs))[0][0]
