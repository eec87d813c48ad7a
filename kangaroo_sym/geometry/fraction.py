"""Arithmetic in a `Field`. Denominators are kept factored, so no gcd is ever taken."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

from flint import fmpq_mpoly
from flint.utils.flint_exceptions import DomainError

if TYPE_CHECKING:
    from kangaroo_sym.geometry.field import Field


class Fraction:
    """A polynomial over powers of the field's factors. Only `cancelled` puts it in lowest terms."""

    __slots__ = ("bottom", "field", "top")

    def __init__(self, field: Field, top: fmpq_mpoly, bottom: dict[int, int]) -> None:
        self.field, self.top, self.bottom = field, top, {} if top.is_zero() else bottom

    def _lifted(self, other: Any) -> Fraction:
        return (
            other
            if isinstance(other, Fraction)
            else Fraction(self.field, self.field.ring.constant(1) * other, {})
        )

    def __add__(self, other: Any) -> Fraction:
        return total([self, self._lifted(other)])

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
        return not (self.field.rewritten(self.top, rules[0]) if rules else self.top).is_zero()

    def diff(self, axis: int) -> Fraction:
        """The derivative along one of the field's coordinates."""
        field = self.field

        def derivative(polynomial: fmpq_mpoly) -> Fraction:
            return total([self * 0, *(slope * polynomial.derivative(k) for k, slope in field.slopes[axis])])

        terms = [derivative(self.top) * Fraction(field, field.ring.constant(1), self.bottom)]
        for k, n in self.bottom.items():
            terms.append(
                derivative(field.factors[k]) * Fraction(field, self.top * -n, self.bottom | {k: n + 1})
            )
        return total(terms).cancelled()

    def cancelled(self) -> Fraction:
        """In lowest terms, and in the shortest form that the identities between the generators give."""
        field, lowest = self.field, self._lowest()
        forms = [lowest]
        for rules in field.rules:
            below = field.times_factors(field.ring.constant(1), lowest.bottom.items())
            top, bottom = (self._lifted(field.rewritten(part, rules)) for part in (lowest.top, below))
            forms.append((top / bottom)._lowest())
        return min(forms, key=Fraction._size) if forms[1:] else lowest

    def _lowest(self) -> Fraction:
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


def total(fractions: Sequence[Fraction]) -> Fraction:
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
