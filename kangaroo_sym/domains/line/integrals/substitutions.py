"""Integrals brought into a form that the table has.

The variable may be changed. A factor in front of the exponential joins the exponent, or is brought down from it
by differentiating under the integral sign.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy as sp

from kangaroo_sym.domains.line.integrals.gases import GASES
from kangaroo_sym.domains.line.integrals.table import (
    INTEGRALS,
    POSITIVE_INTEGRALS,
    SUMS,
    WRITTEN_TERMS,
    ZERO,
    Closed,
    Nudge,
    Y,
    damped_wave,
    exponential,
    normal_moment,
    settled,
    settled_sign,
    substituted,
)
from kangaroo_sym.domains.line.supports.pieces import EXACT_POWER, Piece, Plane, Support
from kangaroo_sym.domains.line.supports.terms import (
    HIGHEST_POWER,
    ONE,
    Terms,
    combined,
    formula_of,
    log_terms,
    mean_root,
    power_form,
    terms_of,
)
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.parameters.signs import NONNEGATIVE, POSITIVE, decided


def closed_integral(region: Support, exponent: Terms, factor: sp.Expr = ONE) -> Closed | None:
    """The integral or sum of `factor * exp(exponent)` over a region, if the table has it."""
    for frames in _frames(region, exponent):
        parts = []
        for frame, old, jacobian in frames:
            inner = dict(terms_of(_changed(formula_of(exponent), old) + jacobian, frame) if old else exponent)
            scale = exponential(inner.pop(ONE, ZERO))
            for term, coefficient in terms_of(_changed(factor, old), frame).items():
                parts.append((scale * coefficient, _moment(frame, inner, term)))
                if parts[-1][1] is None:
                    break
        if found := Closed.sum(parts):
            rates = [log.args[0] for _, _, jacobian in frames for log in jacobian.atoms(sp.log)]
            return replace(
                found, positive=(*found.positive, *(r for r in rates if r != Y and r.free_symbols))
            )
    if not isinstance(region, Piece):
        return None
    return _of_a_polynomial(region, exponent, factor) or _term_by_term(region, exponent, factor)


def _of_a_polynomial(piece: Piece, exponent: Terms, factor: sp.Expr) -> Closed | None:
    powers = [c for term, c in exponent.items() if term != 1]
    if not piece.is_bounded or not all(c.is_Integer and c <= HIGHEST_POWER for c in powers):
        return None
    if not (integrand := factor * power_form(exponent, piece)).is_polynomial(piece.x):
        return None
    terms = terms_of(integrand, piece).items()
    power = sp.bernoulli if piece.discrete else lambda n, x: x**n  # Faulhaber's formula
    degrees = ((c, sp.degree(term, piece.x) + 1) for term, c in terms)
    primitive = sp.Add(*(c * power(n, piece.x) / n for c, n in degrees))
    return Closed(
        primitive.xreplace({piece.x: piece.low + piece.length}) - primitive.xreplace({piece.x: piece.low})
    )


def _term_by_term(piece: Piece, exponent: Terms, factor: sp.Expr) -> Closed | None:
    """The integral against a weight with a sum among its factors, such as a mixture."""
    for term, power in exponent.items():
        if isinstance(term, sp.log) and (mixture := term.args[0]).is_Add and power == 1:
            rest = {other: c for other, c in exponent.items() if other != term}
            parts, is_positive = [], True
            for part in mixture.args:
                weight, kernel = part.as_independent(piece.x, as_Add=False)
                is_positive &= piece.signs_of(part) == POSITIVE
                if kernel != 1 and piece.signs_of(kernel) == POSITIVE:
                    own = combined([(ONE, rest), (ONE, log_terms(kernel, piece))])
                    parts.append((weight, closed_integral(piece, own, factor)))
                else:
                    parts.append((weight, closed_integral(piece, rest, factor * kernel)))
                if parts[-1][1] is None:
                    return None
            if (found := Closed.sum(parts)) and not is_positive:  # parts that diverge may cancel
                return replace(found, positive=(), assumed=found.assumed + found.positive)
            return found
    return None


def _changed(formula: sp.Expr, old: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
    """A formula in the new variable, with each exponential of its logarithm as a power."""
    formula = formula.xreplace(old)
    return formula.xreplace(
        {e: exponential(sp.expand_mul(e.exp)) for e in formula.atoms(sp.exp) if e.has(sp.log(Y))}
    )


Frame = tuple[Support, dict[sp.Symbol, sp.Expr], sp.Expr]  # the region, the substitution, its log-Jacobian


def _frames(region: Support, exponent: Terms) -> Iterator[list[Frame]]:
    """Changes of variable to try. Each is a list of frames that together cover the region."""
    if not isinstance(region, Piece) or region.is_point:
        yield [(region, {}, ZERO)]
        return
    x = region.x
    if region.discrete:
        yield [(region, {}, ZERO)]
        if region.low.is_infinite and region.high.is_finite:
            yield [(replace(region, low=-region.high, high=sp.oo), {x: -x}, ZERO)]
        return
    yield [(region, {}, ZERO)]
    ways = (
        (_exponential_frames, _centred_frames) if region.is_line else (_centred_frames, _exponential_frames)
    )
    for way in ways:
        yield from way(region, exponent)


def _centred_frames(region: Piece, exponent: Terms) -> Iterator[list[Frame]]:
    x = region.x
    for centre in dict.fromkeys(_centres(region, exponent)):
        above, below = region.compare(centre, region.low), region.compare(centre, region.high)
        frames: list[Frame] = []
        if None in (above, below):
            side = region.sign_of(x - centre)
            above, below = (-side, -side) if side else (0, 0)
        if below == -1:
            start = ZERO if above == 1 else region.low - centre
            frames.append(
                (
                    Piece(
                        Y,
                        start,
                        sp.oo if region.high.is_infinite else region.high - centre,
                        known=region.known,
                    ),
                    {x: centre + Y},
                    ZERO,
                )
            )
        if above == 1:
            start = ZERO if below == -1 else centre - region.high
            frames.append(
                (
                    Piece(
                        Y, start, sp.oo if region.low.is_infinite else centre - region.low, known=region.known
                    ),
                    {x: centre - Y},
                    ZERO,
                )
            )
        if frames:
            yield frames


def _exponential_frames(region: Piece, exponent: Terms) -> Iterator[list[Frame]]:
    x = region.x
    rates = {e.args[0].diff(x) for term in exponent for e in term.atoms(sp.exp) if e.has(x)}
    for rate in sorted(rates, key=sp.default_sort_key):
        if not rate.has(x) and (side := region.known.sign(rate)):
            ends = (region.low, region.high)[::side]
            low, high = (sp.exp(side * end if end.is_infinite else rate * end) for end in ends)
            yield [
                (
                    Piece(Y, low, high, known=region.known),
                    {x: sp.log(Y) / rate},
                    -sp.log(Y) - sp.log(side * rate),
                )
            ]
        elif not rate.has(x) and region.is_line:  # either sign gives the whole half-line
            size = sp.Mul(*(sp.sqrt(b**2) ** n for b, n in rate.as_powers_dict().items()))
            yield [
                (Piece(Y, ZERO, sp.oo, known=region.known), {x: sp.log(Y) / rate}, -sp.log(Y) - sp.log(size))
            ]


def _centres(piece: Piece, exponent: Terms) -> Iterator[sp.Expr]:
    """The points that a kernel may be centred on: the mean root of each polynomial, then the ends."""
    x = piece.x
    inner = [t.args[0] for t in exponent if isinstance(t, sp.log) or (t.is_Pow and not t.is_polynomial(x))]
    polynomials = [terms_of(part, piece) for part in inner if part.has(x) and part.is_polynomial(x)]
    for terms in [
        *polynomials,
        {term: c for term, c in exponent.items() if term != 1 and exponent.keys() - {ONE, x}},
    ]:
        if (centre := mean_root(terms, x)) is not None and not centre.has(ImplicitNumber):
            yield centre
    yield from (end for end in (piece.low, piece.high) if not end.is_infinite)


def _moment(
    region: Support, exponent: Terms, term: sp.Expr, tries: Sequence[bool] = (False, True)
) -> Closed | None:
    if not isinstance(region, Piece):
        return normal_moment(region, exponent, term) if isinstance(region, Plane) else None
    if region.is_point:
        return Closed(
            term * exponential(formula_of(exponent)).xreplace({region.x: region.low}) * int(region.discrete)
        )
    if found := damped_wave(exponent, region, term):
        return found
    for absorb_all in tries:
        inner, orders = [(ONE, exponent)], []
        for factor in sp.Mul.make_args(term) if term != 1 else ():
            base, power = factor.as_base_exp()
            is_positive = base is sp.E or (base.is_polynomial(region.x) and _is_positive(base, region))
            if power.is_Integer and power > 0 and not (absorb_all and is_positive):
                orders.append((Nudge(), power))
                inner.append((orders[-1][0], {base: ONE}))
            elif is_positive:
                inner.append((ONE, log_terms(factor, region)))
            else:
                return None
        if found := _look_up(region, combined(inner)):
            if any(c.is_number and decided(c) != 1 for c in map(settled, found.provided + found.assumed)):
                continue
            if any(c.is_number and settled_sign(c) != 1 for c in map(settled, found.positive)):
                if orders:
                    continue  # the factor that was to be brought down may vanish fast enough
                if not found.weights:
                    return replace(found, value=ONE, positive=(ZERO,))
            value = found.value.diff(*orders) if orders else found.value
            if value.has(sp.meijerg, sp.Derivative, sp.Subs):
                continue
            value = substituted({nudge: ZERO for nudge, _ in orders}, value) if orders else value
            if not value.has(sp.nan, sp.zoo, sp.I):
                conditions = (found.positive, found.provided, found.assumed)
                positive, provided, assumed = (tuple(map(settled, part)) for part in conditions)
                weights = {settled(c): tuple(map(settled, own)) for c, own in found.weights.items()}
                return Closed(value, positive, provided, assumed, weights)
    return None


def _is_positive(polynomial: sp.Expr, piece: Piece) -> bool:
    allowed = POSITIVE if piece.discrete or polynomial.diff(piece.x).has(piece.x) else NONNEGATIVE
    return piece.x == Y == polynomial or piece.signs_of(polynomial) <= allowed


def _look_up(piece: Piece, exponent: Terms) -> Closed | None:
    exponent = dict(exponent)
    powers = [settled(c) for term, c in exponent.items() if isinstance(term, sp.log)]
    if any(power.is_Rational and abs(power) > EXACT_POWER for power in powers):
        return None
    if piece.is_far and all(settled(c).is_number for c in exponent.values()) and exponent.keys() - {ONE}:
        return None
    scale = exponential(exponent.pop(ONE, ZERO))
    entries = SUMS if piece.discrete else POSITIVE_INTEGRALS + GASES if piece.x == Y else INTEGRALS
    for entry in (*entries, _polynomial_weight):
        if found := entry(exponent, piece):
            return replace(
                found, value=scale * found.value, assumed=found.assumed + _clear_of_zero(piece, exponent)
            )
    return None


def _clear_of_zero(piece: Piece, exponent: Terms) -> tuple[sp.Expr, ...]:
    """A lower end with parameters, which must be positive if the integral might not converge from 0."""
    if piece.x != Y or not piece.low.free_symbols:
        return ()
    is_bounded = all(t == sp.log(Y) or t.xreplace({Y: ZERO}).is_finite is not False for t in exponent)
    return (
        ()
        if is_bounded and piece.known.sign(settled(exponent.get(sp.log(Y), ZERO)) + 1) == 1
        else (piece.low,)
    )


def _polynomial_weight(exponent: Terms, piece: Piece) -> Closed | None:
    """A whole power of a polynomial, times another entry."""
    if not (piece.discrete or piece.x == Y):
        return None
    powers = range(1, 9 if piece.discrete else WRITTEN_TERMS // 4 + 1)
    for term, power in exponent.items():
        is_sum = isinstance(term, sp.log) and (piece.discrete or term.args[0].is_Add)
        if is_sum and term.args[0].is_polynomial(piece.x) and power in powers:
            rest = {other: c for other, c in exponent.items() if other != term}
            parts = [
                (c, _moment(piece, rest, t, [not piece.discrete]))
                for t, c in terms_of(term.args[0] ** power, piece).items()
            ]
            found = Closed.sum(parts)
            if found and ZERO in found.positive and piece.is_bounded and not piece.discrete:
                may_cancel = 0 in piece.known.signs(term.args[0].xreplace({Y: piece.high}))
                return None if may_cancel and rest.keys() - {sp.log(Y)} else found
            return found
    return None
