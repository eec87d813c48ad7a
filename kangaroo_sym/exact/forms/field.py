"""Formulas as fractions of FLINT polynomials.

With `x = exp(λ)` a partition function is a polynomial, and so is most of what a metric is made of once
`sin(θ)`, `sqrt(r)` or `polygamma(1, k)` count as variables. Differentiating, cancelling and factoring then
take microseconds, and SymPy is needed only at the two ends.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq, fmpq_mpoly

from kangaroo_sym import limits
from kangaroo_sym.exact.forms.assembly import Assembler
from kangaroo_sym.exact.forms.fraction import Fraction, RewriteRule, Ring, fraction_sum
from kangaroo_sym.exact.forms.generators import (
    BesselOrders,
    Generator,
    in_exponentials,
    is_compound,
    is_plain,
    logarithmic_derivative,
    parts_of,
    recurrences,
)
from kangaroo_sym.exact.linear.scalars import entrywise
from kangaroo_sym.exact.numbers.reading import rational

_PAIRS = {sp.cos: (sp.sin, -1), sp.cosh: (sp.sinh, 1)}  # cos**2 = 1 - sin**2 and cosh**2 = 1 + sinh**2


class Field(Ring):
    """The fractions in whatever `expressions` are made of, which can be differentiated `order` times.

    Each of the exponentials in `whole` is one generator, and is not split along the terms of its exponent.
    """

    def __init__(
        self,
        expressions: Iterable[sp.Expr],
        coordinates: Sequence[sp.Symbol] = (),
        order: int = 0,
        terms: int = limits.FORMULA_TERMS,
        whole: Collection[sp.Expr] = (),
    ) -> None:
        self._whole = whole
        self._units: dict[Generator, fmpq] = {}
        self._parts: dict[sp.Expr, Any] = {}
        given = sp.Tuple(*expressions)
        self._lowered = recurrences(given) | in_exponentials(given)
        self._bessels = BesselOrders(given)
        for expression in given:
            self._survey(expression)
        slopes: dict[Generator, list[sp.Expr]] = {}
        for _ in range(order):
            for key in [key for key in self._units if key not in slopes]:
                slopes[key] = [logarithmic_derivative(*key, x) for x in coordinates]
                for slope in slopes[key]:
                    self._survey(slope)
        self.keys = sorted(self._units, key=sp.default_sort_key)
        self._index = {key: index for index, key in enumerate(self.keys)}
        super().__init__(len(self.keys), terms)
        self._fractions: dict[sp.Expr, Fraction] = {}
        self._assembler = Assembler()
        self._written: dict[Any, Any] = {}
        self._is_plain = not whole and all(is_plain(*key) for key in self.keys)
        self.has_symbols = any(part.free_symbols for key in self.keys for part in key)
        self.rules = self._find_rules()
        self.slopes = [
            [
                (self._index[key], self(row[axis]) * (self.factors[self._index[key]] * self._units[key]))
                for key, row in slopes.items()
                if row[axis] != 0
            ]
            for axis in range(len(coordinates))
        ]

    def __call__(self, expression: sp.Expr) -> Fraction:
        """One of the expressions, or a part of one, as a fraction."""
        if expression.is_Rational:
            return Fraction(self, self.ring.constant(fmpq(expression.p, expression.q)), {})
        if expression not in self._fractions:
            self._fractions[expression] = self._convert(expression)
        return self._fractions[expression]

    def generator(self, index: int, power: int = 1) -> sp.Expr:
        base, exponent = self.keys[index]
        return base ** (exponent * rational(self._units[base, exponent] * power))

    def expression(self, fraction: Fraction) -> sp.Expr:
        """The fraction, cancelled and factored, as a SymPy expression."""
        fraction = fraction.cancelled()
        if fraction.top.is_zero():
            return sp.S.Zero
        coefficient, above = self.factored(fraction.top)
        monomial, sums = [0] * self.ring.nvars(), []
        for factor, power in [*above, *((self.factors[k], -n) for k, n in fraction.bottom.items())]:
            if len(factor) == 1:
                monomial[factor.degrees().index(1)] += int(power)
            else:
                direction, written = self._sum(factor)
                coefficient *= fmpq(direction) ** power
                sums.append((written, power))
        return self.product_of(rational(coefficient), tuple(monomial), sums)

    def product_of(
        self,
        coefficient: sp.Rational,
        powers: tuple[int, ...],
        parts: Sequence[tuple[sp.Expr, int]],
        are_sums: bool = True,
    ) -> sp.Expr:
        """A monomial times powers of other parts, which may be known to be distinct sums."""
        is_plain = self._is_plain and are_sums
        factors = [
            *self._monomial(powers),
            *(p if n == 1 else sp.Pow(p, n, evaluate=not is_plain) for p, n in parts),
        ]
        if is_plain:
            return self._assembler.product(coefficient, factors)
        return sp.Mul(coefficient, *factors)

    def sum_of(self, terms: Sequence[sp.Expr], are_monomials: bool = True) -> sp.Expr:
        return self._assembler.sum(terms) if self._is_plain and are_monomials else sp.Add(*terms)

    def exponent(self, index: int, power: int | fmpq) -> sp.Expr:
        """That of a power of an exponential."""
        return self.keys[index][1] * rational(self._units[self.keys[index]] * power)

    def part(self, index: int, power: int) -> sp.Expr:
        """A power of a generator or, for an exponential, its exponent."""
        if (name := ("power", index, power)) not in self._written:
            is_exp = self.keys[index][0] is sp.E
            self._written[name] = self.exponent(index, power) if is_exp else self.generator(index, power)
        return self._written[name]

    def direction(self, polynomial: fmpq_mpoly) -> int:
        """The sign with which a sum is written. It is `1 - p` and not `p - 1`, but `exp(x) - 1`."""
        coefficients = polynomial.coeffs()
        if all(base.is_Symbol for (base, _), degree in zip(self.keys, polynomial.degrees()) if degree):
            return -1 if coefficients[-1] < 0 and not any(polynomial.monomial(len(polynomial) - 1)) else 1
        return -1 if 2 * sum(c < 0 for c in coefficients) > len(coefficients) else 1

    def expressions(self, fractions: np.ndarray) -> np.ndarray:
        found = {id(fraction): fraction for fraction in fractions.flat}
        results = {key: self.expression(fraction) for key, fraction in found.items()}
        return entrywise(lambda fraction: results[id(fraction)], fractions)

    def _survey(self, expression: sp.Expr) -> None:
        """Note the generators that an expression needs."""
        if expression.is_Rational or expression in self._parts:
            return
        other = (sp.E, expression.exp) if expression in self._whole else self._lowered.get(expression)
        if isinstance(expression, sp.besseli | sp.besselk):
            other = self._bessels.step(expression)
        parts = parts_of(expression) if other is None else [(other, fmpq(1))]
        self._parts[expression] = parts
        for part, power in parts:
            if not isinstance(part, tuple):
                self._survey(part)
                continue
            self._units[part] = self._units.get(part, power).gcd(power)
            if part[1] == 1 and is_compound(part[0]):
                self._units[part] = self._units[part].gcd(fmpq(1))
                self._survey(part[0])

    def _convert(self, expression: sp.Expr) -> Fraction:
        if expression.is_Add:
            return fraction_sum([self(term) for term in expression.args])
        result = self(sp.S.One)
        for part, power in self._parts[expression]:
            if isinstance(part, tuple):
                index, times = self._index[part], int(power / self._units[part])
                top = self.factors[index] ** max(times, 0)
                result *= Fraction(self, top, {index: -times} if times < 0 else {})
            else:
                result *= self(part) ** int(power)
        return result

    def _find_rules(self) -> list[list[RewriteRule]]:
        """Sets of identities between the generators. Under any one of them a zero becomes the literal 0."""
        roots, cosines, sines = [], [], []
        for index, (base, exponent) in sorted(
            enumerate(self.keys), key=lambda k: -len(k[1][0].atoms(sp.Pow))
        ):
            unit = self._units[base, exponent]
            if exponent == 1 and is_compound(base):
                roots.append(RewriteRule(index, int(unit.q), self(base)))
            elif exponent == 1 and unit == 1 and base.func in _PAIRS:
                sine, sign = _PAIRS[base.func]
                if self._units.get(partner := (sine(*base.args), exponent)) == 1:
                    other = self._index[partner]
                    cosines.append(
                        RewriteRule(index, 2, Fraction(self, 1 + sign * self.factors[other] ** 2, {}))
                    )
                    sines.append(
                        RewriteRule(other, 2, Fraction(self, sign * (self.factors[index] ** 2 - 1), {}))
                    )
        self.has_radicals = bool(roots)
        if cosines:
            return [roots + cosines, roots + sines]
        return [roots] if roots else []

    def _monomial(self, powers: tuple[Any, ...]) -> list[sp.Expr]:
        """The factors of a monomial, with its exponentials gathered into one."""
        if (factors := self._written.get(powers)) is None:
            factors, exponent = [], list[sp.Expr]()
            for index, power in enumerate(powers):
                if power:
                    is_exp = self.keys[index][0] is sp.E
                    (exponent if is_exp else factors).append(self.part(index, int(power)))
            if exponent:
                factors.append(self._assembler.exp(exponent) if self._is_plain else sp.exp(sp.Add(*exponent)))
            self._written[powers] = factors
        return factors

    def _sum(self, polynomial: fmpq_mpoly) -> tuple[int, sp.Expr]:
        """A sign and a sum."""
        if (name := str(polynomial)) not in self._written:
            direction = self.direction(polynomial)
            terms = [self.product_of(rational(c * direction), powers, ()) for powers, c in polynomial.terms()]
            self._written[name] = direction, self.sum_of(terms)
        return self._written[name]
