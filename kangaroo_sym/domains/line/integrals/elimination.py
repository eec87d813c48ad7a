"""Integrals over a polytope, one trait at a time. The table takes the other traits for parameters."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import sympy as sp

from kangaroo_sym.domains.line.growth.entire import Entire, Ramp, Wheel
from kangaroo_sym.domains.line.integrals.checks import confirm_integral
from kangaroo_sym.domains.line.integrals.substitutions import closed_integral
from kangaroo_sym.domains.line.integrals.table import ZERO, Closed, exponential
from kangaroo_sym.domains.line.supports.cutting import smooth_pieces
from kangaroo_sym.domains.line.supports.pieces import LISTED, Piece, Polytope, Support
from kangaroo_sym.domains.line.supports.polytopes import require_real, slices
from kangaroo_sym.domains.line.supports.terms import ONE, Terms, combined, formula_of, log_terms, terms_of
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.parameters.conditions import Conditions
from kangaroo_sym.exact.parameters.signs import NULL

Part = tuple[Support, Terms, sp.Expr]  # a region, the logarithm of the weight on it, and a factor
_SEARCHED = 3  # traits, up to which every order is tried


class Reduced(NamedTuple):
    """Integrals over fewer traits with the same sum, where all of `positive` and `assumed` are positive.

    The sum diverges where one of the first is not.
    """

    parts: list[Part]
    positive: tuple[sp.Expr, ...] = ()
    assumed: tuple[sp.Expr, ...] = ()

    @classmethod
    def sum(cls, found: Sequence[Reduced]) -> Reduced:
        return cls(
            [part for one in found for part in one.parts],
            tuple(dict.fromkeys(c for one in found for c in one.positive)),
            tuple(dict.fromkeys(c for one in found for c in one.assumed)),
        )


@dataclass(frozen=True)
class Goal:
    """So many traits are to be `left`, with those that are `kept` among them, in parts that it `accepts`.

    With none left, a part is a single point. One that is `for_quadrature` takes entire functions for their usual forms.
    """

    left: int
    kept: Collection[sp.Symbol] = ()
    for_quadrature: bool = False
    accepts: Callable[[Part], bool] = lambda part: True
    is_confirmed: bool = False
    needed: tuple[sp.Expr, ...] = ()  # to be positive, by the integrals so far


def reduced(part: Part, goal: Goal) -> Reduced:
    """Raises UnsupportedError if no order of integration gets there."""
    if (found := attempt(part, goal)) is None:
        names = ", ".join(map(str, part[0].variables))
        wanted = "all but one of their integrals" if not goal.kept else "the integrals over the others"
        raise UnsupportedError(f"{names} stay coupled: in no order do {wanted} converge in closed form.")
    return found


def attempt(part: Part, goal: Goal) -> Reduced | None:
    region, exponent, factor = part
    if isinstance(region, Polytope):
        require_real(region, [*exponent, factor])
    return _search(part, goal, is_pure=True)


def closed_over(part: Part, goal: Goal) -> Closed | None:
    """The whole integral, if the table has it trait by trait."""
    if (found := attempt(part, goal)) is None:
        return None
    value = sp.Add(*(factor * exponential(formula_of(log)) for _, log, factor in found.parts))
    return Closed(value, found.positive, (), found.assumed)


def is_product(part: Part) -> bool:
    """Whether a value has no sum in its numerator that could cancel a pole."""
    return not any(
        base.is_Add and power.is_Integer and power > 0 and not base.is_polynomial()
        for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(part[2]))
    )


def _search(part: Part, goal: Goal, is_pure: bool) -> Reduced | None:
    """Unless the integrand `is_pure`, it has come to hold terms that may diverge one by one and cancel."""
    region = part[0]
    if len(region.variables) <= goal.left or (region.is_point and not goal.left and _is_constant(part)):
        return Reduced([part]) if goal.accepts(part) else None
    assert isinstance(region, Piece | Polytope)
    sides = region.pieces if isinstance(region, Polytope) else (region,)
    cuts = region.cuts if isinstance(region, Polytope) else ()
    terms = [*part[1], *sp.Mul.make_args(part[2]), *(cut.formula for cut in cuts)]

    def urgency(side: Piece) -> tuple[int, ...]:
        """Quadrature is at its best on series and bounded intervals. Few neighbours leave few traits coupled."""
        neighbours = sum(any(t.has(side.x) and t.has(x) for t in terms) for x in region.variables)
        return side.discrete, neighbours, side.is_bounded, -sides.index(side)

    # An entire function has no 0/0, but the table cannot integrate it any further.
    ways = (False,) if not goal.for_quadrature else (True,) if len(sides) == 2 else (True, False)
    fallback = None  # a closed form that assumes more than that it converges
    for side in sorted((side for side in sides if side.x not in goal.kept), key=urgency):
        steps = [step for way in ways if (step := _without(part, side.x, goal, way)) is not None]
        for step in steps:
            found = _continued(step, goal, is_pure, region.known)
            if found and (goal.left or not region.known.beyond(found.assumed)):
                return found
            fallback = fallback or found
        if steps and len(sides) > _SEARCHED:
            break
    return fallback


def _continued(step: Reduced, goal: Goal, is_pure: bool, known: Conditions) -> Reduced | None:
    needs = step._replace(parts=[]) if is_pure else Reduced([], (), step.positive + step.assumed)
    if (known & needs.assumed).is_impossible:
        return None
    rest, goal = [], replace(goal, needed=goal.needed + step.positive + step.assumed)
    for part in step.parts:
        if (found := _search(part, goal, is_pure and not part[2].has(*part[0].variables))) is None:
            return None
        rest.append(found)
    return Reduced.sum([needs, *rest])


def _is_constant(part: Part) -> bool:
    region, exponent, factor = part
    return region.discrete and not sp.Tuple(*exponent, factor).has(*region.variables)


def _without(part: Part, x: sp.Symbol, goal: Goal, as_entire: bool) -> Reduced | None:
    region, exponent, factor = part
    if isinstance(region, Piece):
        is_long = region.discrete and region.length.is_Integer and region.length > LISTED
        if is_long and exponent.keys() - {ONE, x}:
            return None  # a sum that is written out term by term is no shorter than the sum
        ranges: Sequence[tuple[Piece | Polytope, Piece]] | None = [
            (Piece(x, ZERO, ZERO, True, region.known), region)
        ]
    else:
        assert isinstance(region, Polytope)
        ranges = slices(region, x)
    if ranges is None:
        return None
    own = formula_of({term: c for term, c in exponent.items() if term.has(x)})
    rest = formula_of({term: c for term, c in exponent.items() if not term.has(x)})
    front, inside = factor.as_independent(x, as_Add=False)
    if inside.has(Entire):
        return None
    found = []
    for outer, inner in ranges:
        terms = terms_of(own, inner)
        is_last = goal.for_quadrature and isinstance(outer, Piece)
        if (closed := _by_ramps(inner, terms, inside) if as_entire else None) is None:
            if (closed := closed_integral(inner, terms, inside)) is None:
                return None
            if goal.is_confirmed:
                _confirm((inner, terms, inside), closed, [*goal.needed, *_whole(outer)])
            if as_entire:
                closed = replace(closed, value=closed.value.replace(sp.besseli, _as_wheel))
        if (needs := _needs(closed, outer, inner.known)) is None:
            return None
        known = outer.known & [*needs.positive, *needs.assumed]
        parts: list[Part] = []
        for own_region, value in _smooth(outer, front * closed.value):
            where = own_region if known.is_impossible else replace(own_region, known=known)
            weight, others = _split(value, where, is_last)
            parts.append(
                (
                    own_region,
                    combined([(ONE, terms_of(rest, own_region)), (ONE, log_terms(weight, where))]),
                    others,
                )
            )
        found.append(needs._replace(parts=parts))
    return Reduced.sum(found)


def _smooth(region: Piece | Polytope, value: sp.Expr) -> list[tuple[Support, sp.Expr]]:
    """An inner integral may have kinks and poles that its integrand had not."""
    if not value.has(*region.variables):
        return [(region, value)]
    value = sp.factor_terms(value)
    if region.discrete:
        return [(region, value)]
    return [(part, own) for part, (_, own) in smooth_pieces(region, (ONE, value))]


def _whole(region: Piece | Polytope) -> list[sp.Basic]:
    """That the series take their own values."""
    sides = region.pieces if isinstance(region, Polytope) else (region,)
    return [sp.Contains(side.x, sp.S.Integers) for side in sides if side.discrete and not side.is_counted]


def _confirm(part: Part, closed: Closed, needed: Sequence[sp.Basic]) -> None:
    known = part[0].known & [*needed, *closed.positive, *closed.assumed, *closed.provided]
    if not known.is_impossible and not closed.value.has(ImplicitNumber):
        confirm_integral(*part, closed.value, known)


def _by_ramps(piece: Piece, exponent: Terms, factor: sp.Expr) -> Closed | None:
    """Powers times exponentials, on a bounded interval."""
    x, values = piece.x, []
    if piece.discrete or not piece.is_bounded or exponent.keys() - {ONE, x}:
        return None
    for term, coefficient in terms_of(factor, piece).items():
        log = sp.Add(*(f.exp for f in sp.Mul.make_args(term) if isinstance(f, sp.exp)))
        power, log = term / sp.exp(log), log + formula_of(exponent)
        if (rate := log.diff(x)).has(x) or not power.is_polynomial(x):
            return None
        moved = terms_of(
            power.xreplace({x: piece.low + piece.length * x}), replace(piece, low=ZERO, high=ONE)
        )
        total = sp.Add(*(c * Ramp(sp.degree(t, x), rate * piece.length) for t, c in moved.items()))
        values.append(coefficient * sp.exp(log.xreplace({x: piece.low})) * total)
    return Closed(piece.length * sp.Add(*values))


def _as_wheel(order: sp.Expr, z: sp.Expr) -> sp.Expr:
    return (2 * z) ** order * Wheel(order, z**2) if order.is_Integer and order >= 0 else sp.besseli(order, z)


def _needs(closed: Closed, outer: Piece | Polytope, inside: Conditions) -> Reduced | None:
    """What an inner integral asks of the parameters, if it is to hold all over the other traits."""
    positive, assumed = list[sp.Expr](), list[sp.Expr]()
    for need in (*closed.positive, *closed.assumed, *closed.provided):
        if inside.sign(need) == 1:
            continue
        weights = closed.weights.get(need, ()) if need in closed.positive else None
        is_needed = weights is not None and (not weights or any(_is_present(w, inside) for w in weights))
        factors = sp.Mul.make_args(sp.factor_terms(need))
        need = sp.Mul(*((f.has(*outer.variables) and inside.sign(f)) or f for f in factors))
        if not need.has(*outer.variables):
            (positive if is_needed else assumed).append(need)
        elif (corners := _corners(need, outer)) is None:
            return None
        else:
            is_exact = is_needed and outer.discrete and outer.is_bounded and _is_linear(need, outer)
            (positive if is_exact else assumed).extend(corners)
    return Reduced([], tuple(positive), tuple(assumed))


def _is_present(weight: sp.Expr, inside: Conditions) -> bool:
    """Whether a part's coefficient is not 0. A power that is not whole comes from an exponential."""
    return all(not f.as_base_exp()[1].is_Integer or inside.sign(f) for f in sp.Mul.make_args(weight))


def _is_linear(formula: sp.Expr, region: Support) -> bool:
    return not any(formula.diff(x).has(x) for x in region.variables)


def _corners(need: sp.Expr, region: Piece | Polytope) -> list[sp.Expr] | None:
    """Formulas without the traits that are positive only if `need` is, all over the region's box."""
    needs = [need]
    for piece in region.pieces if isinstance(region, Polytope) else (region,):
        found = []
        for formula in needs:
            if (own := _at_the_ends(formula, piece)) is None:
                return None
            found += own
        needs = found
    return needs


def _at_the_ends(need: sp.Expr, piece: Piece) -> list[sp.Expr] | None:
    """For a formula that is linear, or a sum of terms that keep their signs, or a quadratic on the whole line."""
    x = piece.x
    if not need.has(x):
        return [need]
    terms = terms_of(need, piece)
    constant, slope = terms.get(ONE, ZERO), terms.get(x, ZERO)
    if terms.keys() <= {ONE, x} and not (piece.low.is_infinite and piece.high.is_infinite):
        ends = (piece.low, piece.high)
        values = [slope * sp.sign(end) if end.is_infinite else constant + slope * end for end in ends]
        return [value for value in values if value != 0 or piece.discrete]
    if terms.keys() <= {ONE, x, x**2} and slope != 0:
        square = terms.get(x**2, ZERO)
        return [square, 4 * square * constant - slope**2]
    sides = [piece.signs_of(term) - NULL for term in terms]
    if all(len(own) == 1 for own in sides) and (constant != 0 or not piece.discrete):
        return [min(own) * c for own, c in zip(sides, terms.values())]
    return None


def _split(value: sp.Expr, region: Support, is_last: bool) -> tuple[sp.Expr, sp.Expr]:
    """The factors that read the traits and are known to be positive, and the others.

    Before quadrature a polynomial stays out, as its logarithm would be singular at an end.
    """
    weight, rest = ONE, ONE
    assert isinstance(region, Piece | Polytope)
    inside = region.interior if isinstance(region, Polytope) else region.known & region.walls
    for factor in sp.Mul.make_args(value):
        base, power = factor.as_base_exp()
        if (
            not factor.has(*region.variables)
            or factor.has(Entire)
            or (is_last and factor.is_polynomial(*region.variables))
        ):
            rest *= factor
        elif not power.is_Integer:
            weight *= factor
        elif (base.is_polynomial(*region.variables) and (side := inside.sign(base))) or (
            isinstance(base, sp.gamma) and (side := int(inside.sign(base.args[0]) == 1))
        ):
            weight, rest = weight * (side * base) ** power, rest * side**power
        else:
            rest *= factor
    return weight, rest
