"""The table of normalising integrals and sums, each with the conditions under which it converges.

SymPy's `integrate` returns wrong values for several of these, so it is never called. An entry takes the terms
of an exponent.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp

from kangaroo_sym.domains.gaussian.quadratic import is_quadratic, quadratic_form
from kangaroo_sym.domains.line.supports.pieces import Piece, Plane
from kangaroo_sym.domains.line.supports.terms import ONE, Terms, formula_of, loggamma, terms_of
from kangaroo_sym.exact.forms.normal_form import normal
from kangaroo_sym.exact.forms.shortening import tidied
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.parameters.conditions import Conditions
from kangaroo_sym.exact.parameters.signs import NULL, Condition, decided
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.probability.evaluation import inverse_of, minors_of

ZERO = sp.S.Zero
WRITTEN_TERMS = 200  # of a finite sum that is written out
_WRITTEN_SHAPE = 4  # up to which an incomplete gamma function of a parameter is written out
_WRITTEN_TAIL = 24  # the same for a number
_ROOT = 12  # the highest that is left to SymPy
Y = sp.Dummy("y", positive=True)


class lowergamma(sp.lowergamma):
    """SymPy's own turns into a difference of nearly equal terms if its shape is whole."""

    @classmethod
    def eval(cls, shape: sp.Expr, x: sp.Expr) -> sp.Expr | None:
        return sp.lowergamma(shape, x) if x.is_zero or x.is_infinite else None


class uppergamma(sp.uppergamma):
    """SymPy's own is written out, with a term for each unit of its shape."""

    @classmethod
    def eval(cls, shape: sp.Expr, x: sp.Expr) -> sp.Expr | None:
        is_long = shape.is_Rational and abs(shape) > _WRITTEN_TAIL and not (x.is_zero or x.is_infinite)
        return None if is_long else sp.uppergamma(shape, x)


class Nudge(sp.Dummy):
    """A small change in a coefficient, with respect to which an integral is differentiated."""


@dataclass(frozen=True)
class Closed:
    """The value of an integral, which converges where all of `positive` are, and nowhere else.

    That is so only if all of `provided` and `assumed` are positive. Otherwise nothing is claimed. The second are
    those that a density's formula may take for granted, and record among its conditions.

    Some of `positive` are needed only by parts of a sum. `weights` has the coefficients of those parts.
    """

    value: sp.Expr
    positive: tuple[sp.Expr, ...] = ()
    provided: tuple[sp.Expr, ...] = ()
    assumed: tuple[sp.Expr, ...] = ()
    weights: Mapping[sp.Expr, tuple[sp.Expr, ...]] = field(default_factory=dict)

    @classmethod
    def sum(cls, parts: Sequence[tuple[sp.Expr, Closed | None]]) -> Closed | None:
        """A linear combination, unless a part is missing."""
        found = [(weight, part) for weight, part in parts if part]
        if len(found) < len(parts):
            return None
        weights: dict[sp.Expr, tuple[sp.Expr, ...]] = {}
        for weight, part in found:
            for c in part.positive:
                weights[c] = (*weights.get(c, ()), *(weight * w for w in part.weights.get(c, (ONE,))))
        return cls(
            sp.Add(*(weight * part.value for weight, part in found)),
            tuple(weights),
            tuple(dict.fromkeys(c for _, part in found for c in part.provided)),
            tuple(dict.fromkeys(c for _, part in found for c in part.assumed)),
            weights,
        )

    def without(self, need: sp.Expr) -> list[Condition]:
        """That the parts are absent which need one of `positive`."""
        return [Condition(weight, NULL) for weight in self.weights.get(need, (ONE,))]

    def converging(self, known: Conditions) -> Conditions:
        """What is known, and that this converges. Parts that cannot are to be absent."""
        found = known
        for need in self.positive:
            found &= self.without(need) if (known & [need]).is_impossible else [need]
        return found


def exponential(exponent: sp.Expr) -> sp.Expr:
    """`exp(exponent)`, with each logarithm in it turned into a power."""
    if exponent.has(sp.loggamma):
        exponent = exponent.replace(sp.loggamma, lambda z: sp.log(sp.gamma(z)))
    return sp.Mul(*map(_as_a_power, sp.Add.make_args(exponent))) if exponent.has(sp.log) else sp.exp(exponent)


def _as_a_power(term: sp.Expr) -> sp.Expr:
    logs = [factor for factor in sp.Mul.make_args(term) if isinstance(factor, sp.log)]
    return (
        logs[0].args[0] ** (term / logs[0])
        if len(logs) == 1 and (term / logs[0]).free_symbols
        else sp.exp(term)
    )


def raised(base: sp.Expr, power: sp.Expr) -> sp.Expr:
    """A power, prime by prime. For `250**(557/1000)` SymPy would take a root of a number with 500 digits."""
    coefficient, rest = base.as_coeff_Mul(rational=True)
    if not (power.is_Rational and power.q > _ROOT and coefficient > 0):
        return base**power
    return sp.Mul(rest**power, *(p ** (n * power) for p, n in sp.factorrat(coefficient, limit=2**15).items()))


def substituted(values: Mapping[sp.Symbol, sp.Expr], formula: sp.Basic) -> Any:
    """A formula at values of its symbols, with its powers taken by `raised`."""

    def put(part: sp.Basic) -> Any:
        return part.xreplace(values)

    powers = {
        p: sp.Dummy() for p in formula.atoms(sp.Pow) if p.free_symbols and p.free_symbols <= values.keys()
    }
    return put(formula.xreplace(powers)).xreplace({d: raised(*map(put, p.args)) for p, d in powers.items()})


def settled(value: sp.Expr) -> sp.Expr:
    """A formula without its nudges."""
    return value.xreplace(dict.fromkeys(value.atoms(Nudge), ZERO))


def settled_sign(value: sp.Expr) -> int | None:
    return decided(settled(value))


def _only(exponent: Terms, *terms: sp.Expr) -> list[sp.Expr] | None:
    """The coefficients of `terms`, if the exponent has no others."""
    return [exponent.get(term, ZERO) for term in terms] if exponent.keys() <= set(terms) else None


def _between(piece: Piece, primitive: Callable[[sp.Expr], sp.Expr], rate: sp.Expr, origin: sp.Expr) -> Closed:
    """The change in a primitive that vanishes at `origin` if `rate` is positive, and at `oo` if negative."""
    needs = {origin: rate, sp.oo: -rate}
    low, high = (ZERO if end in needs else primitive(end) for end in (piece.low, piece.high))
    return Closed(high - low, tuple(needs[end] for end in (piece.low, piece.high) if end in needs))


def _linear(exponent: Terms, piece: Piece) -> Closed | None:
    if (found := _only(exponent, piece.x)) is None:
        return None
    (rate,) = found
    if settled_sign(rate) != 0:
        return _between(piece, lambda x: sp.exp(rate * x) / rate, rate, -sp.oo)
    if not piece.is_bounded:
        return Closed(ONE, (ZERO,))
    return Closed(piece.high - piece.low) if rate == 0 else None


def damped_wave(exponent: Terms, piece: Piece, wave: sp.Expr) -> Closed | None:
    """A sine or cosine times an exponential."""
    x, found = piece.x, _only(exponent, piece.x)
    if not (found and isinstance(wave, sp.sin | sp.cos) and (pace := wave.args[0].diff(x)).is_number):
        return None
    (rate,) = found
    primitive = sp.exp(rate * x) * (rate * wave - wave.diff(x)) / (rate**2 + pace**2)
    return None if piece.discrete else _between(piece, sp.Lambda(x, primitive), rate, -sp.oo)


def _gaussian(exponent: Terms, piece: Piece) -> Closed | None:
    """The error function, after completing the square."""
    x = piece.x
    if (found := _only(exponent, x, x**2)) is None or settled_sign(found[1]) == 0:
        return None
    linear, square = found
    side = (piece.known.sign(settled(square)) if piece.is_bounded else None) or -1
    width = sp.sqrt(side / square)
    scale = sp.sqrt(sp.pi) * width * sp.exp(-(linear**2) / (4 * square)) / 2
    low, high = ((end + linear / (2 * square)) / width for end in (piece.low, piece.high))
    if piece.is_bounded:
        change = _erf_between(low, high) if side < 0 else sp.erfi(high) - sp.erfi(low)
        return Closed(scale * change, (), (side * square,))
    if piece.low.is_infinite and piece.high.is_infinite:
        return Closed(2 * scale, (-square,))
    return Closed(scale * sp.erfc(low if piece.high.is_infinite else -high), (-square,))


def _erf_between(low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """`erf(high) - erf(low)`. In a tail both are near 1, and their complements do not cancel."""
    for near, far in ((low, high), (-high, -low)):
        if settled_sign(near - 1) == 1:
            return sp.erfc(near) - sp.erfc(far)
    return sp.erf(high) - sp.erf(low)


def _von_mises(exponent: Terms, piece: Piece) -> Closed | None:
    """The Bessel function I_0, over whole periods."""
    angles = {term.args[0] for term in exponent if isinstance(term, sp.sin | sp.cos)}
    if len(angles) != 1 or not piece.is_bounded:
        return None
    (angle,), length = angles, piece.high - piece.low
    found = _only(exponent, sp.cos(angle), sp.sin(angle))
    if found is None or not (angle.diff(piece.x) * length / (2 * sp.pi)).is_Integer:
        return None
    size = sp.Add(*found) if 0 in found else sp.sqrt(found[0] ** 2 + found[1] ** 2)
    return Closed(length * sp.besseli(0, size))


def _power(exponent: Terms, piece: Piece) -> Closed | None:
    if (found := _only(exponent, sp.log(Y))) is None:
        return None
    shape = found[0] + 1
    if settled_sign(shape) != 0:
        return _between(piece, lambda y: raised(y, shape) / shape, shape, ZERO)
    if piece.low == 0 or not piece.is_bounded:
        return Closed(ONE, (ZERO,))
    return Closed(sp.log(piece.high / piece.low)) if shape == 0 else None


def _is_far_below(x: sp.Expr, shape: sp.Expr) -> bool:
    """Whether the share of a gamma function's integral that lies below `x` is under a thousandth."""
    if not (x.is_number and shape.is_number and decided(x) == decided(shape) == decided(shape - x) == 1):
        return False
    with precision(64):
        return bool(ball(x).gamma_lower(ball(shape), 1) < 0.001)


def lower_gamma(shape: sp.Expr, x: sp.Expr) -> sp.Expr:
    """The lower incomplete gamma function, in elementary terms only where those are few or do not cancel."""
    is_elementary = shape.is_Rational and shape.q <= 2 and shape > 2
    if is_elementary and (
        shape > (_WRITTEN_TAIL if x.is_number else _WRITTEN_SHAPE) or _is_far_below(x, shape)
    ):
        return lowergamma(shape, x)
    return sp.lowergamma(shape, x)


def _gamma(exponent: Terms, piece: Piece) -> Closed | None:
    """Euler's integral, whole or incomplete: y^(s-1) exp(-r y^p), for a power p of either sign."""
    others = exponent.keys() - {sp.log(Y)}
    if len(others) != 1:
        return None
    (term,) = others
    base, power = term.as_base_exp()
    if base != Y or power.has(Y):
        return None
    side = piece.known.sign(power) or (-1 if power.could_extract_minus_sign() else 1)
    rate = -exponent[term]
    shape = (exponent.get(sp.log(Y), ZERO) + 1) / power
    near, far = (piece.low, piece.high)[::side]
    from_zero, to_infinity = near in (0, sp.oo), far in (0, sp.oo)
    if settled_sign(rate) == 0 or (settled_sign(rate) == -1 and not to_infinity):
        return None
    if from_zero:
        value = sp.gamma(shape) if to_infinity else lower_gamma(shape, rate * raised(far, power))
    elif not to_infinity and _is_far_below(rate * raised(far, power), shape):
        value = lower_gamma(shape, rate * raised(far, power)) - lower_gamma(shape, rate * raised(near, power))
    else:
        beyond = ZERO if to_infinity else uppergamma(shape, rate * raised(far, power))
        value = uppergamma(shape, rate * raised(near, power)) - beyond
    positive = tuple(form for form, is_needed in ((shape, from_zero), (rate, to_infinity)) if is_needed)
    value *= raised(rate, -shape) / (side * power)
    return Closed(value, positive, () if to_infinity else (rate,), (side * power,))


def _lognormal(exponent: Terms, piece: Piece) -> Closed | None:
    if (found := _only(exponent, sp.log(Y), sp.log(Y) ** 2)) is None:
        return None
    line = replace(piece, low=-sp.oo if piece.low == 0 else sp.log(piece.low), high=sp.log(piece.high))
    return _gaussian({Y: found[0] + 1, Y**2: found[1]}, line)


def _beta(exponent: Terms, piece: Piece) -> Closed | None:
    """The beta integrals: y^(s-1) (c - y^p)^t up to its zero, and y^(s-1) (c + y^p)^t."""
    others = exponent.keys() - {sp.log(Y)}
    if len(others) != 1 or not isinstance(term := next(iter(others)), sp.log):
        return None
    constant, varying = formula_of(terms_of(term.args[0], piece)).as_independent(Y, as_Add=True)
    slope, varying = varying.as_independent(Y, as_Add=False)
    base, power = varying.as_base_exp()
    if base != Y or piece.known.sign(power) != 1 or constant == 0:
        return None
    s, t = exponent.get(sp.log(Y), ZERO) + 1, exponent[term]
    if (s, t, power) == (1, -1, 2) and piece.known.sign(constant / slope) == 1:
        width = sp.sqrt(constant / slope)
        far = sp.atan(piece.high / width) if piece.is_bounded else sp.pi / 2
        return Closed((far - sp.atan(piece.low / width)) / (slope * width))
    a = s / power
    if piece.low == 0 and not piece.is_bounded:
        b, reach = -t - a, constant / slope
    elif piece.low == 0 and normal(constant + slope * piece.high**power) == 0:
        b, reach = t + 1, piece.high**power
    else:
        return None
    value = raised(constant, t) * raised(reach, a) * sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b) / power
    return Closed(value, (a, b), (), (reach,))


def _inverse_gaussian(exponent: Terms, piece: Piece) -> Closed | None:
    """The Bessel function K_s: y^(s-1) exp(-a y - b / y)."""
    found = _only(exponent, sp.log(Y), Y, 1 / Y)
    if found is None or piece.low != 0 or piece.is_bounded or 0 in map(settled_sign, found[1:]):
        return None
    s, a, b = found[0] + 1, sp.sqrt(-found[1]), sp.sqrt(-found[2])
    bessel = sp.besselk(s, 2 * a * b)
    if s.is_Rational and s.q == 2 and abs(s) < WRITTEN_TERMS // 4:  # at half-integers it is elementary
        n = abs(s) - sp.S.Half
        series = sum(sp.rf(n - k + 1, 2 * k) / sp.factorial(k) / (4 * a * b) ** k for k in range(n + 1))
        value = sp.sqrt(sp.pi) * b ** (s - sp.S.Half) / a ** (s + sp.S.Half) * sp.exp(-2 * a * b) * series
        return Closed(value, (-found[1], -found[2]))
    return Closed(2 * raised(b / a, s) * bessel, (-found[1], -found[2]))


def _finite_sum(exponent: Terms, piece: Piece) -> Closed | None:
    if not piece.length.is_Integer or piece.length > WRITTEN_TERMS:
        return None
    terms = (formula_of(exponent).xreplace({piece.x: piece.low + k}) for k in range(piece.length))
    return Closed(sp.Add(*map(exponential, terms)))


def _geometric(exponent: Terms, piece: Piece) -> Closed | None:
    if (found := _only(exponent, piece.x)) is None:
        return None
    (rate,) = found
    if settled_sign(rate) == 0:
        return _linear(exponent, replace(piece, high=piece.high + 1))
    ratio = exponential(rate)

    def primitive(k: sp.Expr) -> sp.Expr:
        return -(exponential(sp.expand_mul(rate * k)) if k.free_symbols else ratio**k) / (1 - ratio)

    return _between(replace(piece, high=piece.high + 1), primitive, rate, -sp.oo)


def _hypergeometric(exponent: Terms, piece: Piece) -> Closed | None:
    """The exponential, binomial and logarithmic series, without their first few terms."""
    k, rate = piece.x, exponent.get(piece.x, ZERO)
    rest = {term: c for term, c in exponent.items() if term != k}
    below = [term for term, c in rest.items() if c == -1 and isinstance(term, sp.loggamma | sp.log)]
    if len(below) != 1 or not piece.high.is_infinite or not (first := k + 1 - below[0].args[0]).is_Integer:
        return None
    if piece.low.free_symbols or not 0 <= piece.low - first < WRITTEN_TERMS:
        return None
    del rest[below[0]]
    ratio = exponential(rate)
    if not rest and isinstance(below[0], sp.log):
        whole = Closed(-sp.log(1 - ratio) / ratio, (-rate,))
    elif not rest:
        if (skipped := piece.low - first) and (share := lower_gamma(skipped, ratio)).has(lowergamma):
            return Closed(ratio**first * sp.exp(ratio) * share / sp.gamma(skipped))
        whole = Closed(sp.exp(ratio))
    else:
        above, weight = rest.popitem()
        if rest or weight != 1 or {above.func, below[0].func} != {loggamma} or (above.args[0] - k).has(k):
            return None
        order = above.args[0] - k + first
        if rate == 0:  # the terms are the differences of a ratio of gamma functions
            start = piece.low - first
            value = sp.gamma(start + order) / (-order * sp.gamma(start)) if start else ONE
            return Closed(value, (-order,) if start else (ZERO,), (start + order,))
        whole = Closed(sp.gamma(order) * raised(1 - ratio, -order), (-rate,), (), (order,))
    head = _finite_sum(exponent, replace(piece, low=first, high=piece.low - 1))
    return head and replace(whole, value=ratio**first * whole.value - head.value)


def _zeta(exponent: Terms, piece: Piece) -> Closed | None:
    """Hurwitz's zeta function."""
    if len(exponent) != 1 or not piece.high.is_infinite:
        return None
    ((term, power),) = exponent.items()
    if not isinstance(term, sp.log) or (shift := term.args[0] - piece.x).has(piece.x):
        return None
    first = piece.low + shift
    if settled_sign(power + 1) in (0, 1):
        return Closed(ONE, (ZERO,))
    value = sp.zeta(-power) if first == 1 else sp.zeta(-power, first, evaluate=False)
    return Closed(value, (-power - 1,), (), (first,))


def _binomial(exponent: Terms, piece: Piece) -> Closed | None:
    """The binomial theorem, without a few terms at either end."""
    k, rate = piece.x, exponent.get(piece.x, ZERO)
    rest = {
        term.args[0].diff(k): term.args[0]
        for term, c in exponent.items()
        if isinstance(term, loggamma) and c == -1
    }
    if rest.keys() != {1, -1} or len(exponent.keys() - {k}) != 2:
        return None
    first, last = k + 1 - rest[1], k - 1 + rest[-1]
    head, tail = (
        _finite_sum(exponent, replace(piece, low=a, high=b))
        for a, b in ((first, piece.low - 1), (piece.high + 1, last))
    )
    if not (head and tail) or piece.low - first < 0 or last - piece.high < 0:
        return None
    whole = (
        exponential(sp.expand_mul(rate * first))
        * (1 + exponential(rate)) ** (last - first)
        / sp.gamma(last - first + 1)
    )
    return Closed(whole - head.value - tail.value)


def _harmonic(exponent: Terms, piece: Piece) -> Closed | None:
    """A finite sum of negative whole powers."""
    found = _only(exponent, sp.log(piece.x))
    if (
        not found
        or not piece.is_counted
        or not piece.is_bounded
        or not (found[0].is_Integer and found[0] < 0)
    ):
        return None
    return Closed(sp.harmonic(piece.high, -found[0]) - sp.harmonic(piece.low - 1, -found[0]))


def normal_moment(plane: Plane, exponent: Terms, term: sp.Expr) -> Closed | None:
    if term != 1 or not is_quadratic(plane, exponent):
        return None
    matrix, vector = quadratic_form(plane, exponent)
    minors = tuple(minors_of(matrix))
    if 0 in minors:
        return Closed(ONE, (ZERO,))
    peak = (
        ZERO if not any(b != 0 for b in vector) else tidied((vector.T * inverse_of(matrix) * vector)[0] / 2)
    )
    return Closed((2 * sp.pi) ** sp.Rational(matrix.rows, 2) * sp.exp(peak) / sp.sqrt(minors[-1]), minors)


INTEGRALS = (_linear, _gaussian, _von_mises)
POSITIVE_INTEGRALS = (_power, _gamma, _lognormal, _beta, _inverse_gaussian)
SUMS = (_geometric, _hypergeometric, _zeta, _finite_sum, _binomial, _harmonic)
