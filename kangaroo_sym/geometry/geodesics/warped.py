"""Spheres, hyperbolic spaces and cones in any coordinates of their own kind: `dr² + f(r)² ds²`.

Here `r` depends on one coordinate, and `s` is the distance in a metric of the others, the fibre. A geodesic stays over
one of the fibre, in a surface. If `f'² = c - K f²`, that has the curvature `K`. With `S_K(x) = sin(√K x / 2) / √K`, the
law of haversines then gives the distance `d`: `S_K(d)² = S_K(Δr)² + f(a) f(b) S_c(s)²`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from sympy.integrals.rationaltools import ratint

from kangaroo_sym.domains.charts import Coordinates
from kangaroo_sym.domains.line.integrals.table import exponential
from kangaroo_sym.domains.line.supports.pieces import ceiling
from kangaroo_sym.exact.forms.generators import kinks
from kangaroo_sym.exact.forms.shortening import factored
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.numbers.balls import sp
from kangaroo_sym.exact.parameters.conditions import Conditions
from kangaroo_sym.exact.parameters.signs import NULL, decided
from kangaroo_sym.geometry.geodesics.differences import change_of_power
from kangaroo_sym.geometry.geodesics.formula import Formula
from kangaroo_sym.geometry.geodesics.routes import Measured, Route

Shortest = Callable[[Formula, Coordinates, Coordinates], Route]
_OPERATIONS = 2_000  # in a metric that is searched


class Arc(NamedTuple):
    """See `Measured`."""

    length: sp.Expr
    curvature: sp.Expr
    turn: Coordinates


def warped_distance(formula: Formula, a: Coordinates, b: Coordinates, shortest: Shortest) -> Arc | None:
    if (
        sp.count_ops(formula.matrix) > _OPERATIONS
        or formula.matrix.has(sp.Integral, sp.Sum)
        or any(kink.has(*formula.symbols) for kink in kinks(formula.matrix) if not formula.known.sign(kink))
    ):
        return None
    for axis in range(len(a)):
        if (warp := _Warp.along(formula, axis, formula.between(a, b), a)) and (
            arc := warp.arc(a, b, shortest)
        ):
            return arc
    return None


@dataclass
class _Warp:
    """`dr²` is `base`, and `f²` is `square`. A fibre of one coordinate may have a `shear` along `axis`."""

    formula: Formula
    known: Conditions
    axis: int
    base: sp.Expr
    square: sp.Expr
    fibre: Formula
    shear: sp.Expr
    curvature: sp.Expr
    opening: sp.Expr  # c

    @classmethod
    def along(cls, formula: Formula, axis: int, known: Conditions, a: Coordinates) -> _Warp | None:
        g, x = formula.matrix, formula.symbols[axis]
        across = [k for k in range(g.rows) if k != axis]
        others, cross = tuple(formula.symbols[k] for k in across), g[axis, across[0]]
        if len(across) > 1 and any(g[axis, k] != 0 for k in across):
            return None
        base, square = (
            factored(g[axis, axis] - cross**2 / g[across[0], across[0]]),
            _part(g[across[0], across[0]], x),
        )
        if cross != 0:
            square = _integrating_factor(g[across[0], across[0]], cross, x, others[0]) ** 2
        if base.has(*others) or square.has(*others) or square == 1:
            return None
        if (side := _sign(known, formula.at(square, a))) is None:
            return None
        square *= side
        fibre = g.extract(across, across).applyfunc(lambda entry: factored(entry / square))
        slope = factored(square.diff(x) ** 2 / (4 * square * base))  # f'²
        curvature = factored(-slope.diff(x) / square.diff(x))
        opening = factored(slope + curvature * square)
        if (fibre.has(x) and cross == 0) or sp.Tuple(curvature, opening).has(x):
            return None
        shear = factored(cross / square)
        return cls(
            formula,
            known,
            axis,
            base,
            square,
            Formula(fibre, others, formula.known),
            shear,
            curvature,
            opening,
        )

    def arc(self, a: Coordinates, b: Coordinates, shortest: Shortest) -> Arc | None:
        k, x = self.axis, self.formula.symbols[self.axis]
        side, opening = (_sign(self.known, value) for value in (self.curvature, self.opening))
        if side is None or opening is None:
            return None
        if (across := self._across(a[:k] + a[k + 1 :], b[:k] + b[k + 1 :], a[k], b[k], shortest)) is None:
            return None
        gap, turn, is_whole = across
        line = Formula(sp.ImmutableMatrix([[self.base]]), (x,), self.formula.known)
        rise, (root, rest) = shortest(line, (a[k],), (b[k],)).length, _roots(self.square)
        guards = [length.args[0].cond for length in (rise, gap) if length.is_Piecewise]
        rise, gap = (length.args[0].expr if length.is_Piecewise else length for length in (rise, gap))
        radii = root.subs(x, a[k]) * root.subs(x, b[k]) * sp.sqrt(rest.subs(x, a[k]) * rest.subs(x, b[k]))
        if opening == 1 and not is_whole:  # no way is longer than that through the apex
            gap = self.known.chosen(sp.Min(abs(gap), sp.pi / sp.sqrt(self.opening), evaluate=False))
            radii = self.known.chosen(sp.Max(radii, 0, evaluate=False))
        square = side * self.curvature if side else sp.Integer(4)
        terms = _chord(rise, self.curvature, side), radii * _chord(gap, self.opening, opening)
        length = sp.sqrt(trusted(sp.Add(*(square * term for term in terms))))
        if side:
            length = (
                2 * (sp.asin if side > 0 else sp.asinh)(length) * self.known.resolved(sp.sqrt(1 / square))
            )
        return Arc(
            sp.Piecewise((length, sp.And(*guards))), self.curvature, (*turn[:k], b[k] - a[k], *turn[k:])
        )

    def _across(
        self, a: Coordinates, b: Coordinates, low: sp.Expr, high: sp.Expr, shortest: Shortest
    ) -> tuple[sp.Expr, Coordinates, bool] | None:
        """`s` up to its sign, the fibre's turn, and whether the fibre is all of a circle or sphere about the apex."""
        g, (y, *_), x = self.fibre.matrix, self.fibre.symbols, self.formula.symbols[self.axis]
        if self.shear != 0:
            root, scale = _roots(g[0])  # s changes by root * (dy + shear / g * dx), whatever the path
            drift = factored(self.shear / root / scale).subs(y, b[0])
            along, sideways = _change(root.subs(x, low), y, a[0], b[0]), _change(drift, x, low, high)
            if scale.has(x, y) or along is None or sideways is None or self.opening != 0:
                return None
            return sp.sqrt(scale) * (along + sideways), (b[0] - a[0],), False
        route = shortest(self.fibre, a, b)
        if g.rows == 1 and factored(g[0] * self.opening) == 1:  # an angle
            (change,) = route.change
            laps = ceiling(change / (2 * sp.pi) - sp.S.Half) if change.is_number else 0
            return sp.sqrt(g[0]) * change, (change - 2 * sp.pi * laps,), True
        is_round = (
            isinstance(route, Measured)
            and route.curvature is not None
            and factored(route.curvature - self.opening) == 0
        )
        return route.length, route.change, is_round


def _part(product: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """The factors that hold `x`."""
    return sp.expand_power_exp(factored(product)).as_independent(x, as_Add=False)[1]


def _integrating_factor(across: sp.Expr, cross: sp.Expr, x: sp.Symbol, y: sp.Symbol) -> sp.Expr:
    """The `f(x)` that makes `sqrt(across) (dy + cross / across dx) / f` a differential. It is 1 if none is found."""
    rate = factored((across.diff(x) / 2 - cross.diff(y) + cross * across.diff(y) / (2 * across)) / across)
    if rate.has(y) or not rate.is_rational_function(x):
        return sp.S.One
    return exponential(ratint(rate, x))


def _sign(known: Conditions, value: sp.Expr) -> int | None:
    """Values of the parameters that make a formula 0 are passed over."""
    signs = known.signs(value) - NULL
    return None if len(signs) > 1 else sum(signs)


def _chord(length: sp.Expr, curvature: sp.Expr, side: int) -> sp.Expr:
    """`S_K(length)²`, which does not depend on the length's sign."""
    if not side:
        return length**2 / 4
    root, rest = _roots(factored(side * curvature) * sp.Mul(*map(_square, sp.Mul.make_args(length))) / 4)
    half = (sp.sin if side > 0 else sp.sinh)(root * sp.sqrt(rest))
    return (factored(half**2) if half.has(sp.log) and side < 0 else half**2) / (side * curvature)


def _roots(square: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """A root of the factors that are squares, which keeps their signs, and the other factors."""
    root, rest = sp.S.One, sp.S.One
    for factor in sp.Mul.make_args(square):
        base, power = factor.as_base_exp()
        if power.is_even or base is sp.E:
            root *= (base.args[0] if isinstance(base, sp.Abs) else base) ** (power / 2)
        else:
            rest *= factor
    return root, rest


def _change(rate: sp.Expr, x: sp.Symbol, a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
    """The integral of a sum of powers and exponentials of `x`, if that has no pole between the ends."""
    changes = []
    for term in sp.Add.make_args(sp.expand_mul(rate)):
        weight, part = term.as_independent(x, as_Add=False)
        base, power = (x, sp.S.Zero) if part == 1 else part.as_base_exp()
        if base is sp.E and not (pace := power.diff(x)).has(x):
            changes.append(weight * change_of_power(part, x, a, b) / pace)
        elif base != x or not power.is_Rational or (power < 0 and decided(a * b) in (0, -1)):
            return None
        else:
            changes.append(
                weight * (sp.log(b / a) if power == -1 else change_of_power(x * part, x, a, b) / (power + 1))
            )
    return sp.Add(*changes)


def _square(factor: sp.Expr) -> sp.Expr:
    """The square of a root is factored, so that it may cancel."""
    return factored(factor**2) if factor.is_Pow else factor**2
