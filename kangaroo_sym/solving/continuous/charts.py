"""A piece of a support as charts for quadrature: a regular middle, and its infinite or singular ends."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import sympy as sp
from flint import acb, arb, fmpq

from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.exact.balls import ball, sign
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.solving.continuous import asymptotics as at
from kangaroo_sym.solving.continuous.asymptotics import CONSTANT, LOGARITHM, POWER, Expansion, Order, T
from kangaroo_sym.solving.continuous.pieces import Formulas, Piece
from kangaroo_sym.solving.continuous.programs import Program
from kangaroo_sym.solving.continuous.terms import ONE

_START = 2  # the t at which an end begins: from here on, log(t) is positive
_FIRST_TAIL = 16  # the same for a series, as a value of u
_FARTHEST = 2**60  # t
_UNBOUNDED: tuple[arb, list[arb]] = arb.pos_inf(), []


@dataclass(frozen=True)
class End:
    """The expansions of some formulas as `x` goes to `place`. The first includes the log-Jacobian."""

    place: sp.Expr
    side: int  # -1 for a lower end, 1 for an upper one
    expansions: tuple[Expansion, ...]
    start: sp.Expr  # the x at which the middle takes over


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
        first, *rest = (at.expand(formula, piece.x, point) for formula in formulas)
        extra = at.expand(jacobian, T, {LOGARITHM: ONE})
        ends.append(End(place, side, (at.total(first, extra), *rest), at.in_t(point).xreplace({T: _START})))
    return tuple(ends)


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
            charts.append(Chart(mirrored, x, int(high if side > 0 else 1 - low), None, True, end))
        return charts
    low, high = (ends[s].start if s in ends else place for s, place in ((-1, piece.low), (1, piece.high)))
    first, *rest = (formula.xreplace({x: low + (high - low) * T}) for formula in formulas)
    charts = [Chart([first + sp.log(high - low), *rest], T, 0, 1, False)]
    return charts + [
        Chart(list(map(at.in_t, e.expansions)), T, _START, None, False, e) for e in ends.values()
    ]


class Chart:
    """Formulas in `t` from `low` to `high`. Without `high`, `end` bounds them far out."""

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
        self.values = Program(formulas, [t])
        self.expansions = end.expansions if end else ()
        orders = {order for expansion in self.expansions for order in expansion}
        self.steepest = max([CONSTANT, *map(at.top_order, self.expansions[1:])], key=at.by_growth)
        self.orders = sorted(
            {CONSTANT, *orders, *at.log_monomial(self.steepest)}, key=at.by_growth, reverse=True
        )
        self._beyond: dict[fmpq, _Beyond] = {}

    def _from(self, start: fmpq) -> _Beyond:
        if start not in self._beyond:
            # A sum from `start` is at most the integral of a decreasing bound from one before.
            self._beyond[start] = _Beyond(arb(start - 1).log().lower() if self.discrete else arb(start))
        return self._beyond[start]

    def _coefficients(self, beyond: _Beyond, weights: Sequence[arb]) -> dict[Order, arb]:
        used = [(weight, e) for weight, e in zip(weights, self.expansions) if not weight.is_zero()]
        return {o: sum((w * beyond.range(e[o]) for w, e in used if o in e), arb(0)) for o in self.orders}

    def tail(self, start: fmpq, weights: Sequence[arb], degree: int) -> tuple[arb, list[arb]]:
        if not self.discrete and start > _FARTHEST:
            raise PrecisionError("the mass towards an end of the support could not be bounded.")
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
