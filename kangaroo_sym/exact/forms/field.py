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
    Generator,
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
        self._lowered = recurrences(given)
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
                sums.append(written if power == 1 else sp.Pow(written, power, evaluate=not self._is_plain))
        return self._product(rational(coefficient), self._monomial(tuple(monomial)) + sums)

    def expressions(self, fractions: np.ndarray) -> np.ndarray:
        found = {id(fraction): fraction for fraction in fractions.flat}
        results = {key: self.expression(fraction) for key, fraction in found.items()}
        return entrywise(lambda fraction: results[id(fraction)], fractions)

    def _survey(self, expression: sp.Expr) -> None:
        """Note the generators that an expression needs."""
        if expression.is_Rational or expression in self._parts:
            return
        other = (sp.E, expression.exp) if expression in self._whole else self._lowered.get(expression)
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
            if exponent == 1 and is_compound(base) and not self(base).bottom:
                roots.append((index, int(unit.q), self(base).top))
            elif exponent == 1 and unit == 1 and base.func in _PAIRS:
                sine, sign = _PAIRS[base.func]
                if self._units.get(partner := (sine(*base.args), exponent)) == 1:
                    other = self._index[partner]
                    cosines.append((index, 2, 1 + sign * self.factors[other] ** 2))
                    sines.append((other, 2, sign * (self.factors[index] ** 2 - 1)))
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
                    (exponent if is_exp else factors).append(self._power(index, int(power)))
            if exponent:
                factors.append(self._assembler.exp(exponent) if self._is_plain else sp.exp(sp.Add(*exponent)))
            self._written[powers] = factors
        return factors

    def _power(self, index: int, power: int) -> sp.Expr:
        """A power of a generator or, for an exponential, its exponent."""
        if (name := ("power", index, power)) not in self._written:
            key = self.keys[index]
            is_exp = key[0] is sp.E
            self._written[name] = (
                key[1] * rational(self._units[key] * power) if is_exp else self.generator(index, power)
            )
        return self._written[name]

    def _product(self, coefficient: sp.Rational, factors: list[sp.Expr]) -> sp.Expr:
        if self._is_plain:
            return self._assembler.product(coefficient, factors)
        return sp.Mul(coefficient, *factors)

    def _sum(self, polynomial: fmpq_mpoly) -> tuple[int, sp.Expr]:
        """A sign and a sum. It is `1 - p` and not `p - 1`, but `exp(x) - 1`."""
        if (name := str(polynomial)) not in self._written:
            terms = list(polynomial.terms())
            used = [key for key, degree in zip(self.keys, polynomial.degrees()) if degree]
            if all(base.is_Symbol for base, _ in used):
                direction = -1 if terms[-1][1] < 0 and not any(terms[-1][0]) else 1
            else:
                direction = -1 if 2 * sum(c < 0 for _, c in terms) > len(terms) else 1
            written = [
                self._product(sp.Rational(int(c.p) * direction, int(c.q)), self._monomial(m))
                for m, c in terms
            ]
            self._written[name] = (
                direction,
                (self._assembler.sum(written) if self._is_plain else sp.Add(*written)),
            )
        return self._written[name]
