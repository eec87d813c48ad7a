"""Arithmetic on fractions of polynomials. Denominators are kept factored, so no gcd is ever taken."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx
from flint.utils.flint_exceptions import DomainError

from kangaroo_sym import limits
from kangaroo_sym.errors import LimitError

FACTORED_DEGREE = 600  # of a polynomial that is factored
FACTORED_TERMS = 3_000
PRODUCT_TERMS = 100  # times the limit on terms: the work in one product or quotient
REMEDY = "Ask for the value at a point instead, with at=..., which needs no general formula."

_CONJUGATES = 3  # roots that are cleared from one factor: each doubles its degree


class RewriteRule(NamedTuple):
    """A power of a generator, and what it equals."""

    generator: int
    power: int
    value: Fraction


class Ring:
    """Polynomials in some generators, of at most so many `terms`, and the factors that denominators are made of."""

    def __init__(self, generators: int, terms: int) -> None:
        self.terms = terms
        self.ring = fmpq_mpoly_ctx.get(("x", max(generators, 1)), "lex")
        self.factors = dict(enumerate(self.ring.gens()))  # generators first, then what denominators need
        self._factor_index = {str(factor): index for index, factor in self.factors.items()}
        self._numbers = itertools.count(len(self.factors))
        self.rules: list[list[RewriteRule]] = []
        self.has_radicals = False
        self._inverses: dict[tuple[int, int], Fraction] = {}
        self.slopes: list[list[tuple[int, Fraction]]] = []  # of the generators, along each coordinate

    def factored(self, polynomial: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
        """Irreducible factors or, where they would take too long to find, the generators and the rest."""
        is_short = len(polynomial) <= FACTORED_TERMS * (10 if max(polynomial.degrees()) <= 1 else 1)
        if is_short and polynomial.total_degree() <= FACTORED_DEGREE:
            return polynomial.factor()
        common = polynomial.term_content()
        rest = polynomial / common
        scale = reduce(fmpq.gcd, rest.coeffs(), fmpq(0)) * (1 if rest.leading_coefficient() > 0 else -1)
        powers = [(x, int(k)) for x, k in zip(self.ring.gens(), common.degrees()) if k]
        return scale, powers if rest.is_constant() else [*powers, (rest / scale, 1)]

    def can_divide(self, polynomial: fmpq_mpoly) -> bool:
        """A quotient may hold every lower power, which for exponents such as 1234567 are too many to try."""
        dense = math.prod(int(degree) + 1 for degree in polynomial.degrees())
        return polynomial.total_degree() <= FACTORED_DEGREE or dense <= PRODUCT_TERMS * self.terms

    def index(self, factor: fmpq_mpoly) -> int:
        """The place of a factor in `factors`."""
        if (name := str(factor)) not in self._factor_index:
            index = next(self._numbers)  # one step, so that threads cannot take the same number
            self.factors[index] = factor
            self._factor_index.setdefault(name, index)
        return self._factor_index[name]

    def afford(self, a: fmpq_mpoly, b: fmpq_mpoly, times: int = 1) -> None:
        """Refuse to start on so many products like this one, if they would take too long."""
        dense = math.prod(int(i + j + 1) for i, j in zip(a.degrees(), b.degrees()))
        steps = times * min(len(a) * len(b), 10 * dense)
        limits.check(steps, PRODUCT_TERMS * self.terms, "steps in multiplying these formulas", REMEDY)

    def bounded(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        limits.check(len(polynomial), self.terms, "terms in one formula", REMEDY)
        return polynomial

    def multiply(self, a: fmpq_mpoly, b: fmpq_mpoly) -> fmpq_mpoly:
        if len(a) * len(b) <= self.terms:
            return a * b
        self.afford(a, b)
        return self.bounded(a * b)

    def times_factors(self, polynomial: fmpq_mpoly, powers: Iterable[tuple[int, int]]) -> fmpq_mpoly:
        for index, power in powers:
            factor = self.factors[index]
            for part in [factor**power] if len(factor) == 1 else [factor] * power:
                polynomial = self.multiply(polynomial, part)
        return polynomial

    def rewritten(self, polynomial: fmpq_mpoly, rules: Sequence[RewriteRule]) -> Fraction:
        """The polynomial with no power left in its numerator that one of the rules replaces."""
        result = Fraction(self, polynomial, {})
        for rule in rules:
            result = self._without(rule, result.top) * Fraction(self, self.ring.constant(1), result.bottom)
        return result

    def _without(self, rule: RewriteRule, polynomial: fmpq_mpoly) -> Fraction:
        if polynomial.degrees()[rule.generator] < rule.power:
            return Fraction(self, polynomial, {})
        lower, rest = divmod(polynomial, self.factors[rule.generator] ** rule.power)
        return self._without(rule, lower) * rule.value + Fraction(self, rest, {})

    def rational_inverse(self, index: int, which: int) -> Fraction:
        """One over a factor, with the generators of one set of rules cleared from below where that is cheap."""
        if (index, which) not in self._inverses:
            self._inverses[index, which] = plain = Fraction(self, self.ring.constant(1), {index: 1})
            with suppress(LimitError, ZeroDivisionError):
                self._inverses[index, which] = self._cleared(self.factors[index], self.rules[which]) or plain
        return self._inverses[index, which]

    def _cleared(self, factor: fmpq_mpoly, rules: Sequence[RewriteRule]) -> Fraction | None:
        """By its conjugates. The norm is 0, and there is no inverse, for a factor such as `x + sqrt(x**2)`."""
        top, norm, count = Fraction(self, self.ring.constant(1), {}), self.rewritten(factor, rules), 0
        for index, power, _ in rules:
            if degree := int(norm.top.degrees()[index]):
                x, count = self.factors[index], count + 1
                if (
                    count > _CONJUGATES
                    or len(norm.top) > FACTORED_DEGREE
                    or (power > 2 and len(norm.top) > 1)
                ):
                    return None
                mirrored = [-x if other == x else other for other in self.ring.gens()]
                conjugate = x ** (power - degree) if len(norm.top) == 1 else norm.top.compose(*mirrored)
                top *= Fraction(self, conjugate, {})
                below = Fraction(self, self.ring.constant(1), norm.bottom)
                norm = self.rewritten(self.multiply(norm.top, conjugate), rules) * below
        return top / norm


class Fraction:
    """A polynomial over powers of the field's factors. Only `cancelled` puts it in lowest terms."""

    __slots__ = ("bottom", "field", "top")

    def __init__(self, field: Ring, top: fmpq_mpoly, bottom: dict[int, int]) -> None:
        self.field, self.top, self.bottom = field, top, {} if top.is_zero() else bottom

    def _lifted(self, other: Any) -> Fraction:
        return (
            other
            if isinstance(other, Fraction)
            else Fraction(self.field, self.field.ring.constant(1) * other, {})
        )

    def __add__(self, other: Any) -> Fraction:
        return fraction_sum([self, self._lifted(other)])

    def __mul__(self, other: Any) -> Fraction:
        if not isinstance(other, Fraction):
            return Fraction(self.field, self.top * other, self.bottom)
        bottom = self.bottom | {k: n + self.bottom.get(k, 0) for k, n in other.bottom.items()}
        return Fraction(self.field, self.field.multiply(self.top, other.top), bottom)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Fraction:
        return self * -1

    def __sub__(self, other: Any) -> Fraction:
        return self + -other

    def __rsub__(self, other: Any) -> Fraction:
        return -self + other

    def __truediv__(self, other: Any) -> Fraction:
        return self * self._lifted(other) ** -1

    def __rtruediv__(self, other: Any) -> Fraction:
        return self**-1 * other

    def __pow__(self, power: int) -> Fraction:
        field = self.field
        if power >= 0:
            return reduce(Fraction.__mul__, [self] * power, self._lifted(1))
        if not self:
            raise ZeroDivisionError
        scale, factors = field.factored(self.top)
        powers = Counter({field.index(factor): int(n) for factor, n in factors})
        top = field.times_factors(field.ring.constant(1 / scale), (Counter(self.bottom) - powers).items())
        return Fraction(field, top, dict(powers - Counter(self.bottom))) ** -power

    def __bool__(self) -> bool:
        rules = self.field.rules
        return not (self.field.rewritten(self.top, rules[0]) if rules else self).top.is_zero()

    def diff(self, axis: int) -> Fraction:
        """The derivative along one of the field's coordinates."""
        field = self.field

        def derivative(polynomial: fmpq_mpoly) -> Fraction:
            return fraction_sum(
                [self * 0, *(slope * polynomial.derivative(k) for k, slope in field.slopes[axis])]
            )

        terms = [derivative(self.top) * Fraction(field, field.ring.constant(1), self.bottom)]
        for k, n in self.bottom.items():
            terms.append(
                derivative(field.factors[k]) * Fraction(field, self.top * -n, self.bottom | {k: n + 1})
            )
        return fraction_sum(terms).cancelled()

    def cancelled(self) -> Fraction:
        """In lowest terms, and in the shortest form that the identities between the generators give."""
        field, lowest = self.field, self.lowest()
        if not field.rules or lowest.top.is_zero():
            return lowest
        forms = [lowest]
        if field.has_radicals:
            forms += lowest.standard_forms()
        else:
            below = field.times_factors(field.ring.constant(1), lowest.bottom.items())
            forms += [
                (field.rewritten(lowest.top, r) / field.rewritten(below, r)).lowest() for r in field.rules
            ]
        return min(forms, key=Fraction._size)

    def standard_forms(self) -> Iterator[Fraction]:
        """For each set of rules, the form with none of its generators below. Equal fractions have the same one."""
        field = self.field
        for which, rules in enumerate(field.rules):
            with suppress(LimitError):
                form = field.rewritten(self.top, rules)
                for index, power in self.bottom.items():
                    for _ in range(power):
                        form *= field.rational_inverse(index, which)
                        form = field.rewritten(form.top, rules) * Fraction(
                            field, field.ring.constant(1), form.bottom
                        )
                    form = form.lowest()
                yield form.lowest()

    def lowest(self) -> Fraction:
        top, bottom = self.top, {}
        for index, power in self.bottom.items():
            factor = self.field.factors[index]
            if len(factor) == 1:
                times = min(power, int(top.term_content().degrees()[index]))
                top, power = top / factor**times, power - times
            else:
                try:
                    while power and self.field.can_divide(top):
                        top, power = top / factor, power - 1
                except DomainError:
                    pass
            if power:
                bottom[index] = power
        return Fraction(self.field, top, bottom)

    def _size(self) -> int:
        if self.top.is_zero():
            return -1
        above = self.field.factored(self.top)[1] if len(self.top) < 100 else [(self.top, 1)]
        return sum(len(factor) for factor, _ in above) + sum(len(self.field.factors[k]) for k in self.bottom)


def fraction_sum(fractions: Sequence[Fraction]) -> Fraction:
    """The sum, over the least common denominator."""
    field, bottom = fractions[0].field, dict[int, int]()
    for fraction in fractions:
        bottom |= {k: n for k, n in fraction.bottom.items() if n > bottom.get(k, 0)}
    top = field.ring.constant(0)
    for fraction in fractions:
        if not fraction.top.is_zero():
            missing = [(k, n - fraction.bottom.get(k, 0)) for k, n in bottom.items()]
            top += field.times_factors(fraction.top, missing)
    return Fraction(field, field.bounded(top), bottom)
