"""Quotients of polynomials in lowest terms, in FLINT. Whatever is no sum, product or power is a variable.

The variables count as independent, although `sqrt(2)` and `sqrt(8)` are not. So an identity that holds here is
true, and one that does not may still be.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

import sympy as sp
from flint import fmpz_mpoly, fmpz_mpoly_ctx
from sympy.core.exprtools import decompose_power

from kangaroo_sym import limits

_HIGHEST_DEGREE = 256  # exp(1.234567) is a variable of its own, and no power of exp(1/1000000)
_WHAT = "terms in an exact formula"


@dataclass(frozen=True)
class Quotient:
    variables: tuple[sp.Expr, ...]
    top: fmpz_mpoly
    bottom: fmpz_mpoly

    @classmethod
    def of(cls, value: sp.Expr) -> Quotient:
        """Raises ZeroDivisionError if a denominator is 0, and LimitError if `value` multiplies out too far."""
        variables = tuple(sorted(variables_of(value), key=sp.default_sort_key))
        ring = _ring(variables)
        known = {v: cls(variables, x, ring.constant(1)) for v, x in zip(variables, ring.gens())}

        def convert(part: sp.Expr) -> Quotient:
            if part.is_Rational:
                return cls(variables, ring.constant(part.p), ring.constant(part.q))
            if part not in known:
                if part.is_Add or part.is_Mul:
                    known[part] = reduce(
                        operator.add if part.is_Add else operator.mul, map(convert, part.args)
                    )
                else:
                    base, power = _as_power(part)
                    known[part] = convert(base) ** power
            return known[part]

        return convert(value)

    def over(self, variables: tuple[sp.Expr, ...]) -> Quotient:
        """The same quotient in more variables, or in another order of them."""
        if variables == self.variables:
            return self
        ring, places = _ring(variables), [variables.index(variable) for variable in self.variables]
        parts = (self.top, self.bottom)
        if len(places) == len(variables):  # projecting into the same ring would do nothing
            return Quotient(variables, *(part.compose(*map(ring.gen, places)) for part in parts))
        return Quotient(
            variables, *(part.project_to_context(ring, dict(enumerate(places))) for part in parts)
        )

    def _beside(self, other: Quotient) -> tuple[Quotient, Quotient]:
        if self.variables is other.variables:
            return self, other
        variables = tuple(dict.fromkeys(self.variables + other.variables))
        return self.over(variables), other.over(variables)

    def __add__(self, other: Quotient) -> Quotient:
        a, b = self._beside(other)
        common = a.bottom.gcd(b.bottom)
        left, right = a.bottom / common, b.bottom / common
        top = _product(a.top, right) + _product(b.top, left)
        shared = top.gcd(common)  # Henrici: no other factor can cancel
        return Quotient(a.variables, top / shared, _product(left, b.bottom / shared))

    def __mul__(self, other: Quotient) -> Quotient:
        a, b = self._beside(other)
        first, second = a.top.gcd(b.bottom), b.top.gcd(a.bottom)
        top, bottom = _product(a.top / first, b.top / second), _product(a.bottom / second, b.bottom / first)
        return Quotient(a.variables, top, bottom)

    def __sub__(self, other: Quotient) -> Quotient:
        return self + Quotient(other.variables, -other.top, other.bottom)

    def __truediv__(self, other: Quotient) -> Quotient:
        return self * other**-1

    def __pow__(self, power: int) -> Quotient:
        top, bottom = (self.top, self.bottom) if power > 0 else (self.bottom, self.top)
        if bottom.is_zero():
            raise ZeroDivisionError
        if abs(power) > 1:
            terms = max(len(top), len(bottom))
            by_degree = math.prod(
                abs(power) * int(max(pair)) + 1 for pair in zip(top.degrees(), bottom.degrees())
            )
            limits.check(min(power_terms(terms, abs(power)), by_degree), limits.FORMULA_TERMS, _WHAT)
        return Quotient(self.variables, top ** abs(power), bottom ** abs(power))

    @property
    def size(self) -> int:
        return len(self.top) + len(self.bottom)

    def numerator_expression(self) -> sp.Expr:
        """Written in SymPy, where products of radicals and of exponentials combine."""
        return _written(self.top, self.variables)

    def expression(self) -> sp.Expr:
        """An expanded numerator over an expanded denominator."""
        ordered = self.over(tuple(sorted(self.variables, key=sp.default_sort_key)))
        sign = 1 if ordered.bottom.leading_coefficient() > 0 else -1
        return _written(sign * ordered.top, ordered.variables) / _written(
            sign * ordered.bottom, ordered.variables
        )


def power_terms(terms: int, power: int) -> int:
    """The most terms in a power of a sum."""
    return math.comb(terms + power - 1, power) if min(terms - 1, power) < 64 else 2**64


def variables_of(value: sp.Expr) -> set[sp.Expr]:
    if value.is_Add or value.is_Mul:
        return set().union(*map(variables_of, value.args))
    if value.is_Rational:
        return set()
    base, power = _as_power(value)
    return {value} if power == 1 else variables_of(base)


def _as_power(value: sp.Expr) -> tuple[sp.Expr, int]:
    base, power = decompose_power(value)
    if abs(power) > _HIGHEST_DEGREE and not (value.is_Pow and value.exp.is_Integer):
        return (1 / value, -1) if power < 0 and isinstance(value, sp.exp) else (value, 1)
    # SymPy writes the reciprocal of a fractional power of a number as another such power.
    return (base, power) if not value.is_Pow or not value.base.is_Rational or power > 0 else (value, 1)


def _ring(variables: Sequence[sp.Expr]) -> fmpz_mpoly_ctx:
    return fmpz_mpoly_ctx.get(("x", len(variables)), "lex")


def _product(a: fmpz_mpoly, b: fmpz_mpoly) -> fmpz_mpoly:
    limits.check(len(a) * len(b) // 100, limits.FORMULA_TERMS, _WHAT)  # as many could not all be alike
    product = a * b
    limits.check(len(product), limits.FORMULA_TERMS, _WHAT)
    return product


def _written(polynomial: fmpz_mpoly, variables: Iterable[sp.Expr]) -> sp.Expr:
    terms = polynomial.terms()
    return sp.Add(
        *(sp.Mul(int(c), *(v ** int(n) for v, n in zip(variables, powers) if n)) for powers, c in terms)
    )
