"""Smooth formulas as linear combinations of standard terms, so that spans and kernels can be recognised."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, reduce
from typing import TypeVar

import sympy as sp
from sympy.simplify.fu import TR8

from kangaroo_sym import limits
from kangaroo_sym.domains.line.supports.pieces import Piece, Polytope, Support
from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.forms.normal_form import normal
from kangaroo_sym.exact.forms.shortening import factored
from kangaroo_sym.exact.parameters.signs import decided

HIGHEST_POWER = 64  # of a trait, in a feature
ONE = sp.S.One
K = TypeVar("K")
Terms = dict[sp.Expr, sp.Expr]  # each term, with its coefficient; the constant term is 1


class loggamma(sp.loggamma):
    """SymPy's own turns into `log(gamma(k))` if the user's symbol is an integer."""

    @classmethod
    def eval(cls, z: sp.Expr) -> sp.Expr | None:
        return sp.loggamma(z) if z.is_number else None


def combined(parts: Iterable[tuple[sp.Expr, Mapping[K, sp.Expr]]]) -> dict[K, sp.Expr]:
    """A linear combination of linear combinations, without the coefficients that cancel."""
    sums: dict[K, list[sp.Expr]] = {}
    for weight, part in parts:
        for key, coefficient in part.items():
            sums.setdefault(key, []).append(weight * coefficient)
    totals = {key: normal(sp.Add(*items)) if len(items) > 1 else items[0] for key, items in sums.items()}
    return {key: total for key, total in totals.items() if total != 0}


def formula_of(terms: Terms) -> sp.Expr:
    return sp.Add(*(coefficient * term for term, coefficient in terms.items()))


@lru_cache(maxsize=4096)
def terms_of(formula: sp.Expr, region: Support) -> Terms:
    """The terms of a formula that is smooth on `region`. The result is shared: do not change it."""
    if not formula.has(*region.variables):
        if formula.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I):
            raise InputError(f"a feature or prior has no finite real value where {_where(region)}.")
        return {} if formula == 0 else {ONE: formula}
    if isinstance(region, Piece) and region.is_point:
        return terms_of(formula.xreplace({region.x: region.low}), region)
    if formula.is_Symbol:
        return {formula: ONE}
    if side := _only_side(formula, region):
        return terms_of(formula, side)
    if formula.is_Add:
        return combined((ONE, terms_of(part, region)) for part in formula.args)
    if formula.is_Mul:
        return reduce(lambda a, b: _product(a, b, region), (terms_of(f, region) for f in formula.args))
    if formula.is_Pow and formula.exp.is_Integer and formula.exp > 0:
        limits.check(int(formula.exp), HIGHEST_POWER, "is the power in a feature")
        return reduce(lambda a, b: _product(a, b, region), [terms_of(formula.base, region)] * formula.exp)
    if isinstance(region, Polytope) and isinstance(formula, sp.log):
        return log_terms(formula.args[0], region)
    return _single(formula, region) if isinstance(region, Piece) else {formula: ONE}


def _only_side(formula: sp.Expr, region: Support) -> Piece | None:
    """The side of a box, if a formula reads that one trait and has no singular point there."""
    read = [x for x in region.variables if formula.has(x)] if isinstance(region, Polytope) else []
    if isinstance(region, Polytope) and len(read) == 1:
        side = region.side(read[0])
        parts = (
            p for p in formula.atoms(sp.log, sp.Pow) if not (p.is_Pow and p.exp.is_Integer and p.exp > 0)
        )
        bases = {f.as_base_exp()[0] for part in parts for f in sp.Mul.make_args(part.args[0])}
        if all(len(side.signs_of(base) - {0}) == 1 for base in bases if base.has(side.x)):
            return side
    return None


def log_terms(formula: sp.Expr, region: Support) -> Terms:
    """The terms of the logarithm of a formula that is positive on `region`."""
    if isinstance(region, Piece) and region.is_point:
        formula = formula.xreplace({region.x: region.low})
    parts, rest = [], ONE
    for factor in _factors(formula, region):
        base, power = factor.as_base_exp()
        side = _side(base, power, region)
        if side is None:
            rest *= factor
        else:
            is_whole = power.is_Integer or not base.has(*region.variables)
            log = (_log if is_whole else log_terms)(side * base, region)
            parts.append((ONE, _product(terms_of(power, region), log, region)))
            rest *= side**power if side < 0 else 1
    if rest.is_number and decided(rest) != 1:
        raise InputError(f"{formula} must be positive, but is not where {_where(region)}.")
    base, power = rest.as_base_exp() if rest.is_Pow and rest.exp.is_odd else (rest, ONE)
    last = {sp.log(base): power} if rest.has(*region.variables) else {ONE: sp.log(rest)}
    return combined([*parts, (ONE, last)])


def logarithm(value: sp.Expr) -> sp.Expr:
    """The logarithm of a positive formula in parameters, taken apart where that is valid for all of them."""
    parts, rest = [], ONE
    for factor in sp.Mul.make_args(sp.factor_terms(value) if value.is_Add else value):
        base, power = factor.as_base_exp()
        if not power.is_Integer or decided(base) == 1:
            parts.append(power * sp.log(base))
        elif power.is_even:
            parts.append(power / 2 * sp.log(base**2))
        else:
            rest *= factor
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(rest)]
    if len({power for _, power in powers}) == 1:
        return sp.Add(*parts, powers[0][1] * sp.log(sp.Mul(*(base for base, _ in powers))))
    return sp.Add(*parts, sp.log(rest))


def _factors(formula: sp.Expr, region: Support) -> Iterator[sp.Expr]:
    """The factors of a product, with rational functions factored where their power is whole."""
    for factor in sp.Mul.make_args(formula):
        base, power = factor.as_base_exp()
        is_curved = isinstance(region, Piece) and base.is_Add and base.diff(region.x).has(region.x)
        if is_curved and power.is_Integer and base.is_rational_function(*region.variables):
            parts = sp.Mul.make_args(factored(base))
            is_prime = [part.is_Add for part in parts if part.has(*region.variables)] == [True]
            yield from [factor] if is_prime else (part**power for part in parts)
        else:
            yield factor


def _side(base: sp.Expr, power: sp.Expr, region: Support) -> int | None:
    """The sign of a factor's base, where the factor can be split off a logarithm."""
    # The logarithm of a gamma function is taken only of positive arguments, by the table and by balls alike.
    if not power.is_Integer or isinstance(base, sp.factorial | sp.gamma | sp.binomial | sp.cosh):
        return 1
    if not base.has(*region.variables):
        return region.known.sign(base)
    if all(isinstance(term, sp.exp) or term.is_positive for term in sp.Add.make_args(base)):
        return 1
    if isinstance(region, Piece) and (base.is_polynomial(region.x) or base.is_Function):
        return region.sign_of(base) or (1 if _is_sum_of_squares(base, region) else None)
    if isinstance(region, Polytope) and len(sides := region.interior.signs(base) - {0}) == 1:
        return min(sides)
    return None


def _is_sum_of_squares(polynomial: sp.Expr, piece: Piece) -> bool:
    terms = terms_of(polynomial, piece)
    if piece.x**2 not in terms:
        return False
    lowest = polynomial.xreplace({piece.x: mean_root(terms, piece.x)})
    values = [normal(value) for value in (lowest, terms.get(piece.x**2, -ONE))]
    return terms.keys() <= {ONE, piece.x, piece.x**2} and all(map(_is_square, values))


def _is_square(value: sp.Expr) -> bool:
    return all(
        factor.is_positive or (factor.is_Pow and factor.exp.is_even) for factor in sp.Mul.make_args(value)
    )


def _log(base: sp.Expr, region: Support) -> Terms:
    region = _only_side(sp.log(base), region) or region
    if not isinstance(region, Piece) or not base.has(region.x):
        return terms_of(sp.log(base), region) if not base.has(*region.variables) else {sp.log(base): ONE}
    if isinstance(base, sp.binomial):
        n, k = base.args
        return log_terms(sp.gamma(n + 1) / sp.gamma(k + 1) / sp.gamma(n - k + 1), region)
    if isinstance(base, sp.beta):
        a, b = base.args
        return log_terms(sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b), region)
    if isinstance(base, sp.factorial | sp.gamma):
        if any(
            end.is_infinite and base.args[0].subs(region.x, end) == -sp.oo
            for end in (region.low, region.high)
        ):
            raise UnsupportedError(
                f"{base} has no positive value on part of the support. Use a finite range."
            )
        return {loggamma(base.args[0] + int(isinstance(base, sp.factorial))): ONE}
    if isinstance(base, sp.cosh):
        half = base.args[0]
        rest = {ONE: -sp.log(2), sp.log(1 + sp.exp(-2 * half)): ONE}
        return combined([(ONE, terms_of(half, region)), (ONE, rest)])
    scale, monic = _monic(base, region)
    return combined([(ONE, {sp.log(monic): ONE, ONE: sp.log(scale)})])


def _monic(base: sp.Expr, piece: Piece) -> tuple[sp.Expr, sp.Expr]:
    """A polynomial as a positive scale times one whose leading coefficient is 1 or -1."""
    if not base.is_polynomial(piece.x):
        return ONE, base
    terms = terms_of(base, piece)
    leading = terms[max(terms, key=lambda term: sp.degree(term, piece.x))]
    side = piece.known.sign(leading) or (1 if _is_square(leading) else None)
    if side is None:
        return ONE, base
    return side * leading, formula_of({term: normal(c / leading * side) for term, c in terms.items()})


def _product(first: Terms, second: Terms, region: Support) -> Terms:
    def times(a: sp.Expr, b: sp.Expr) -> Terms:
        both = a * b
        if ONE in (a, b) or not isinstance(region, Piece):
            return {both: ONE}
        if both.has(sp.exp):
            both = sp.powsimp(both, combine="exp")
        if a.has(sp.sin, sp.cos) and b.has(sp.sin, sp.cos) and (spread := TR8(both)) != both:
            return terms_of(spread, region)
        if both.is_Mul and both.is_rational_function(region.x):
            return _single(both, region)
        is_plain = both.is_Mul and not any(f.is_Add or not f.has(region.x) for f in both.args)
        return {both: ONE} if is_plain or (both.is_Pow and not both.base.is_Add) else terms_of(both, region)

    return combined((c * d, times(a, b)) for a, c in first.items() for b, d in second.items())


def _single(formula: sp.Expr, piece: Piece) -> Terms:
    x = piece.x
    if isinstance(formula, sp.log):
        return log_terms(formula.args[0], piece)
    if isinstance(formula, sp.loggamma):
        return {loggamma(*formula.args): ONE}
    if isinstance(formula, sp.cosh | sp.sinh):
        return terms_of(formula.rewrite(sp.exp, deep=False), piece)
    if isinstance(formula, sp.sin | sp.cos):
        phase, angle = sp.expand_mul(formula.args[0]).as_independent(x, as_Add=True)
        if phase != 0:
            turned = formula.func(phase + sp.pi / 2)
            return terms_of(formula.func(phase) * sp.cos(angle) + turned * sp.sin(angle), piece)
    base, power = formula.as_base_exp()
    if power.has(x) and not base.has(x):
        inner = dict(terms_of(power * sp.log(base), piece))
        constant = inner.pop(ONE, sp.S.Zero)
        return {sp.exp(formula_of(inner)): sp.exp(constant)}
    if formula.is_rational_function(x) and not (formula.is_Pow and not base.diff(x).has(x)):
        parts = (part.as_independent(x, as_Add=False) for part in sp.Add.make_args(_apart(formula, x)))
        return combined((c, _fraction(term, piece)) for c, term in parts)
    if formula.is_Pow and not power.has(x):
        if (base.is_Mul or base.is_Pow) and (base.diff(x).has(x) or not base.is_polynomial(x)):
            apart = power_form(combined([(power, log_terms(base, piece))]), piece)
            if apart != formula:
                return terms_of(apart, piece)
        side = (piece.sign_of(base) or 1) if power.is_Integer and base.is_polynomial(x) else 1
        scale, monic = _monic(side * base, piece)
        coefficient, term = (monic**power).as_independent(x, as_Add=False)
        return {term: coefficient * (side * scale) ** power}
    return {formula: ONE}


def _apart(formula: sp.Expr, x: sp.Symbol) -> sp.Expr:
    is_rational = all(atom.is_Rational or atom == x for atom in formula.atoms())
    return sp.apart(formula, x) if is_rational else formula


def _fraction(term: sp.Expr, piece: Piece) -> Terms:
    is_simple = term.is_Atom or (term.is_Pow and not term.base.diff(piece.x).has(piece.x))
    return terms_of(term, piece) if is_simple else {term: ONE}


def _where(region: Support) -> sp.Basic | str:
    return "the traits are real" if region.event is sp.true else region.event


def power_form(exponent: Terms, region: Support) -> sp.Expr:
    """The exponential of some terms, with each logarithm among them turned into a power."""
    factors, rest = [], []
    for term, coefficient in exponent.items():
        side, size = coefficient.as_coeff_Mul()
        if isinstance(term, sp.log | sp.loggamma):
            inner = term.args[0] if isinstance(term, sp.log) else sp.factorial(term.args[0] - 1)
            factors.append(inner**coefficient)
        elif isinstance(size, sp.log) and (region.discrete or term == 1):
            factors.append(size.args[0] ** (side * term))
        else:
            rest.append(coefficient * term)
    return sp.Mul(*factors) * sp.exp(sp.Add(*rest))


def mean_root(terms: Terms, x: sp.Symbol) -> sp.Expr | None:
    """The mean of the roots of the polynomial among the terms: its only possible centre of symmetry."""
    degree = max((sp.degree(term, x) for term in terms if term.is_polynomial(x)), default=0)
    return normal(-terms.get(x ** (degree - 1), 0) / (degree * terms[x**degree])) if degree else None


def over_a_kernel(formula: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """A mixture as its first exponential and a sum, which can be bounded however fast the parts fall."""
    terms = [
        sp.sift(sp.Mul.make_args(term), lambda f: isinstance(f, sp.exp) and f.has(x), binary=True)
        for term in sp.Add.make_args(formula)
    ]
    if len(terms) < 2 or not all(kernels for kernels, _ in terms):
        return ONE, formula
    logs = [sp.Add(*(kernel.exp for kernel in kernels)) for kernels, _ in terms]
    return sp.exp(logs[0]), sp.Add(
        *(sp.Mul(*rest, sp.exp(sp.expand(log - logs[0], log=False))) for log, (_, rest) in zip(logs, terms))
    )
