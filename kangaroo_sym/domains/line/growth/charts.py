"""A piece of a support as charts for quadrature: a regular middle, and its infinite or singular ends."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy as sp
from flint import acb, arb, fmpq

from kangaroo_sym.domains.line.growth import asymptotics as at
from kangaroo_sym.domains.line.growth.asymptotics import Expansion
from kangaroo_sym.domains.line.growth.orders import (
    BOUNDED,
    DOUBLE_LOGARITHM,
    LOGARITHM,
    POWER,
    SLOWEST,
    Order,
    T,
    by_growth,
    shifted,
)
from kangaroo_sym.domains.line.growth.tails import TAILS, Remainder
from kangaroo_sym.domains.line.supports.pieces import Formulas, Piece
from kangaroo_sym.domains.line.supports.terms import ONE, formula_of, log_terms
from kangaroo_sym.errors import InputError, PrecisionError, UnsupportedError
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.numbers.programs import Program
from kangaroo_sym.exact.parameters.signs import POSITIVE
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.numeric.quadrature import Integrator

_START = 2  # the t at which an end begins: from here on, log(t) is positive
_FIRST_TAIL = 16  # the same for a series, as a value of u
_FARTHEST = 2**60  # t
_REGULAR_PANELS = 400
_CLASSIC = (POWER, LOGARITHM, DOUBLE_LOGARITHM, SLOWEST)
_ENDLESS = "the mass towards an end of the support could not be bounded: the integral may diverge."
_UNBOUNDED: tuple[arb, list[arb]] = arb.pos_inf(), []


@dataclass(frozen=True)
class End:
    """The expansions of some formulas as `x` goes to `place`. The first includes the log-Jacobian.

    There are none if a formula is not on the scale of `orders`.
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
            point, jacobian = {POWER: side * ONE, BOUNDED: origin}, T
        elif not piece.discrete and _is_singular(piece, formulas, place):
            reach = ONE if other.is_infinite else side * (place - other)
            point, jacobian = (
                {shifted(BOUNDED, POWER, -1): -side * reach, BOUNDED: place},
                sp.log(reach) - T,
            )
        else:
            continue
        point = {order: coefficient for order, coefficient in point.items() if coefficient != 0}
        try:
            first, *rest = (at.expansion_of(formula, piece.x, point) for formula in formulas)
            expansions = (at.expansion_sum(first, at.expansion_of(jacobian, T, {LOGARITHM: ONE})), *rest)
        except at.NoExpansion:
            expansions = ()
        ends.append(End(place, side, expansions, at.in_t(point)))
    return tuple(ends)


def _is_singular(piece: Piece, formulas: Formulas, place: sp.Expr) -> bool:
    terms = [term for f in formulas for term in f.atoms(sp.Function, sp.Pow) if term.has(piece.x)]
    with precision(128):
        try:
            values = Program(terms, [piece.x])([acb(ball(place))])
        except (ValueError, ZeroDivisionError):
            return True
    return not all(column[0].is_finite() for column in values)


def stretches_of(piece: Piece, formulas: Formulas) -> list[Stretch]:
    """Charts that cover the piece, at the current precision. The first formula is the log of the measure."""
    return [
        stretch for log in _mixed(piece, formulas[0]) for stretch in _covering(piece, (log, *formulas[1:]))
    ]


def _mixed(piece: Piece, log: sp.Expr) -> list[sp.Expr]:
    """The logarithms of measures that add up to this one.

    Far out, one part of a mixture may change so fast that the logarithm of their sum can be bounded only on
    very short panels, although that part adds nothing.
    """
    for term in sp.Add.make_args(log) if not piece.is_bounded else ():
        parts = term.args[0].args if isinstance(term, sp.log) and term.args[0].is_Add else ()
        is_curved = parts and not term.args[0].is_rational_function(piece.x)
        if is_curved and all(part.has(piece.x) and piece.signs_of(part) == POSITIVE for part in parts):
            return [log - term + formula_of(log_terms(part, piece)) for part in parts]
    return [log]


def _covering(piece: Piece, formulas: Formulas) -> list[Stretch]:
    x, ends = piece.x, {end.side: end for end in ends_of(piece, formulas)}
    for end in ends.values():
        if not end.expansions:
            names = ", ".join(map(str, dict.fromkeys(f for f in formulas if f.has(x))))
            raise UnsupportedError(
                f"no bound is known towards {x} = {end.place} for the integral with {names}."
            )
    if piece.discrete:
        low = piece.low if -1 not in ends else min(-_FIRST_TAIL, piece.high) + 1
        high = piece.high + 1 if 1 not in ends else max(_FIRST_TAIL, low)
        charts = [Stretch(formulas, x, int(low), int(high), True)] if low < high else []
        for side, end in ends.items():
            mirrored = [formula.xreplace({x: side * x}) for formula in formulas]
            if any(c.has(Remainder) for expansion in end.expansions for c in expansion.values()):
                # In ratios of gamma functions, the expansions have cancelled what balls could not.
                first, *rest = map(at.in_t, end.expansions)
                mirrored = [formula.xreplace({T: sp.log(x)}) for formula in (first - T, *rest)]
            charts.append(Stretch(mirrored, x, int(high if side > 0 else 1 - low), None, True, end))
        return charts
    starts = {side: end.point.xreplace({T: _START}) for side, end in ends.items()}
    low, high = starts.get(-1, piece.low), starts.get(1, piece.high)
    if (low, high) == (0, 1):  # SymPy takes long to build the same formulas again
        charts = [Stretch(formulas, x, 0, 1, False)]
    else:
        first, *rest = (formula.xreplace({x: low + (high - low) * T}) for formula in formulas)
        charts = [Stretch([first + sp.log(high - low), *rest], T, 0, 1, False)]
    return charts + [
        Stretch(list(map(at.in_t, end.expansions)), T, _START, None, False, end) for end in ends.values()
    ]


def is_regular(piece: Piece, formulas: Formulas) -> bool:
    """Whether formulas are proved to be real and finite everywhere inside a piece."""
    with precision(128):
        try:
            return Integrator(_covering(piece, formulas)).is_regular(len(formulas), _REGULAR_PANELS)
        except (PrecisionError, InputError):
            return False


class Stretch:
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
        self.values: Callable[[list[Any]], list[list[Any]]] = Program(formulas, [t])
        self.end, self.expansions = end, end.expansions if end else ()
        orders = {order for expansion in self.expansions for order in expansion}
        self.steepest = max([BOUNDED, *map(at.top_order, self.expansions[1:])], key=by_growth)
        self.orders = sorted({BOUNDED, *orders, *at.log_monomial(self.steepest)}, key=by_growth, reverse=True)
        self._beyond: dict[fmpq, _Beyond] = {}

    def continued(self, start: fmpq) -> Stretch | None:
        return _Continued(self.end, start) if self.end else None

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
        constant = exponent.pop(BOUNDED)
        top, slope = beyond.leading(exponent)
        rate = (
            -slope / beyond.largest(shifted(LOGARITHM, top, -1))
        ).lower()  # the exponent is below constant - rate * t
        sizes = [
            beyond.size(expansion, self.steepest) for expansion in ({BOUNDED: ONE}, *self.expansions[1:])
        ]
        if not (slope < 0 < rate and all(size.is_finite() for size in sizes)):
            return _UNBOUNDED
        return (constant.upper() - (rate * beyond.t).lower()).exp() / rate, sizes

    def is_below(self, start: fmpq, weights: Sequence[arb], level: arb) -> bool:
        beyond = self._from(start)
        exponent = self._coefficients(beyond, weights)
        exponent[BOUNDED] -= level
        return bool(beyond.leading(exponent)[1] < 0)

    def is_regular(self, start: fmpq) -> bool:
        beyond = self._from(start)
        return all(beyond.range(c).is_finite() for expansion in self.expansions for c in expansion.values())


class _Continued(Stretch):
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


class _Beyond:
    """Balls that hold the values of coefficients for every `t` from a given one on."""

    def __init__(self, t: arb) -> None:
        self.t = t
        self._ranges: dict[sp.Expr, arb] = {}
        self._largest: dict[Order, arb] = {BOUNDED: arb(1)}

    def largest(self, order: Order) -> arb:
        """A bound on a monomial. It is infinite unless the monomial is seen to fall."""
        if order not in self._largest:
            is_classic = order.logarithm.keys() <= set(_CLASSIC)
            log = self._log_at_start(order) if is_classic else self._log_bound(order)
            self._largest[order] = arb.pos_inf() if log is None else log.upper().exp().upper()
        return self._largest[order]

    def _log_at_start(self, order: Order) -> arb | None:
        """The logarithm at `t`, if its slope is negative from there on."""
        t = self.t
        values = dict(zip(_CLASSIC, (t.exp(), t, t.log(), t.log().log())))
        # Each of these slopes falls against those before it.
        rates = dict(zip(_CLASSIC, (t.exp(), arb(1), 1 / t, 1 / (t * t.log()))))
        first, *rest = (ball(power) * rates[key] for key, power in order.logarithm.items())
        if not sum((part.max(0) for part in rest), first) < 0:
            return None
        return sum((ball(power) * values[key] for key, power in order.logarithm.items()), arb(0))

    def _log_bound(self, order: Order) -> arb | None:
        terms = at.log_monomial(order)
        top, slope = self.leading(
            {key: ball(terms[key]) for key in sorted(terms, key=by_growth, reverse=True)}
        )
        return slope / self.largest(shifted(BOUNDED, top, -1)) if slope < 0 else None

    def leading(self, coefficients: dict[Order, arb]) -> tuple[Order, arb]:
        """The highest order of a sum in descending order, and a bound on the sum over its monomial."""
        terms = [(order, c) for order, c in coefficients.items() if not c.is_zero()] or [(BOUNDED, arb(0))]
        (top, slope), *rest = terms
        lower = (c.upper() * self.largest(shifted(order, top, -1)) for order, c in rest if not c < 0)
        return top, sum(lower, slope.upper()).upper()

    def size(self, expansion: Expansion, top: Order) -> arb:
        """A bound on the absolute value of an expansion over a monomial."""
        parts = (abs(self.range(c)) * self.largest(shifted(o, top, -1)) for o, c in expansion.items())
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
            return arb(0).union(self.largest(coefficient.args[0]))
        if isinstance(coefficient, Remainder):
            kind, reciprocal = coefficient.args
            return arb(0).union(TAILS[kind].term(1, self.range(reciprocal)))
        if isinstance(coefficient, at.Far):
            kind, inner, order = coefficient.args
            function, inner = at.LEVELLING[kind], self.range(inner)
            if function in (sp.sin, sp.cos):
                return arb(0, 1)
            side = (inner > 0) - (inner < 0)
            nearest = side * inner.abs_lower() / self.largest(shifted(BOUNDED, order, -1))
            level = function(side * sp.oo) if side else sp.nan
            return ball(function(T), {T: nearest}).union(ball(level)) if level.is_finite else arb.nan()
        inputs = list(coefficient.atoms(at.Small, at.Far, Remainder))
        if not inputs:
            return ball(coefficient)
        return Program([coefficient], inputs)(*([self.range(part)] for part in inputs))[0][0]
