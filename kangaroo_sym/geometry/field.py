"""Formulas as fractions of FLINT polynomials.

With `x = exp(λ)` a partition function is a polynomial, and so is most of what a metric is made of once `sin(θ)`,
`sqrt(r)` or `polygamma(1, k)` count as variables. Differentiating, cancelling and factoring then take
microseconds, and SymPy is needed only at the two ends. Denominators are kept factored, so no gcd is ever taken.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx
from flint.utils.flint_exceptions import DomainError

from kangaroo_sym import limits
from kangaroo_sym.exact.numbers import Guarded
from kangaroo_sym.exact.reading import rational
from kangaroo_sym.exact.scalars import each
from kangaroo_sym.geometry.assembly import Assembler

FACTORED_DEGREE = 600  # of a polynomial that is factored or divided: both work through every power
PRODUCT_TERMS = 500  # times the limit on terms: the pairs of terms in one multiplication
REMEDY = "Ask for the value at a point instead, with at=..., which needs no general formula."

Key = tuple[sp.Expr, sp.Expr]  # (base, exponent): a generator is a rational power of base**exponent
Rule = tuple[int, int, fmpq_mpoly]  # (generator, power, what that power equals)

_QUOTIENTS = {
    sp.tan: lambda x: sp.sin(x) / sp.cos(x),
    sp.cot: lambda x: sp.cos(x) / sp.sin(x),
    sp.sec: lambda x: 1 / sp.cos(x),
    sp.csc: lambda x: 1 / sp.sin(x),
    sp.tanh: lambda x: sp.sinh(x) / sp.cosh(x),
    sp.coth: lambda x: sp.cosh(x) / sp.sinh(x),
    sp.sech: lambda x: 1 / sp.cosh(x),
    sp.csch: lambda x: 1 / sp.sinh(x),
}
_PAIRS = {sp.cos: (sp.sin, -1), sp.cosh: (sp.sinh, 1)}  # cos**2 = 1 - sin**2 and cosh**2 = 1 + sinh**2


class Field:
    """The fractions in whatever `expressions` are made of, which can be differentiated `order` times."""

    def __init__(
        self,
        expressions: Iterable[sp.Expr],
        coordinates: Sequence[sp.Symbol] = (),
        order: int = 0,
        terms: int = limits.FORMULA_TERMS,
    ) -> None:
        self.terms = terms
        self._units: dict[Key, fmpq] = {}
        self._parts: dict[sp.Expr, Any] = {}
        for expression in expressions:
            self._survey(expression)
        slopes: dict[Key, list[sp.Expr]] = {}
        for _ in range(order):
            for key in [key for key in self._units if key not in slopes]:
                slopes[key] = [_logarithmic_derivative(*key, x) for x in coordinates]
                for slope in slopes[key]:
                    self._survey(slope)
        self.keys = sorted(self._units, key=sp.default_sort_key)
        self._index = {key: index for index, key in enumerate(self.keys)}
        self.ring = fmpq_mpoly_ctx.get(("x", max(len(self.keys), 1)), "lex")
        self.factors: list[fmpq_mpoly] = list(
            self.ring.gens()
        )  # generators first, then what denominators need
        self._factor_index = {str(factor): index for index, factor in enumerate(self.factors)}
        self._fractions: dict[sp.Expr, Fraction] = {}
        self._assembler = Assembler()
        self._written: dict[Any, Any] = {}
        self._is_plain = all(_is_plain(*key) for key in self.keys)
        self.has_symbols = any(part.free_symbols for key in self.keys for part in key)
        self.rules: list[list[Rule]] = []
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

    def factored(self, polynomial: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
        """Irreducible factors or, where the degree is too high to find them, the generators and the rest."""
        if polynomial.total_degree() <= FACTORED_DEGREE:
            return polynomial.factor()
        common = polynomial.term_content()
        rest = polynomial / common
        scale = rest.leading_coefficient()
        powers = [(x, int(k)) for x, k in zip(self.ring.gens(), common.degrees()) if k]
        return scale, powers + [(rest / scale, 1)] * (not rest.is_constant())

    def index(self, factor: fmpq_mpoly) -> int:
        """The place of a factor in `factors`."""
        index = self._factor_index.setdefault(str(factor), len(self.factors))
        if index == len(self.factors):
            self.factors.append(factor)
        return index

    def multiply(self, a: fmpq_mpoly, b: fmpq_mpoly) -> fmpq_mpoly:
        pairs = len(a) * len(b)
        if pairs <= self.terms:
            return a * b
        limits.check(pairs, PRODUCT_TERMS * self.terms, "pairs of terms in one product of formulas", REMEDY)
        product = a * b
        limits.check(len(product), self.terms, "terms in one formula", REMEDY)
        return product

    def times_factors(self, polynomial: fmpq_mpoly, powers: Iterable[tuple[int, int]]) -> fmpq_mpoly:
        for index, power in powers:
            factor = self.factors[index]
            for part in [factor**power] if len(factor) == 1 else [factor] * power:
                polynomial = self.multiply(polynomial, part)
        return polynomial

    def rewritten(self, polynomial: fmpq_mpoly, rules: list[Rule]) -> fmpq_mpoly:
        """The polynomial with no power left that one of the rules replaces."""
        for index, power, value in rules:
            if polynomial.degrees()[index] >= power:
                lower, rest = divmod(polynomial, self.factors[index] ** power)
                polynomial = rest + self.multiply(self.rewritten(lower, [(index, power, value)]), value)
        return polynomial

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
        return each(lambda fraction: results[id(fraction)], fractions)

    def _survey(self, expression: sp.Expr) -> None:
        """Note the generators that an expression needs."""
        if expression.is_Rational or expression in self._parts:
            return
        parts = self._parts[expression] = _parts(expression)
        for part, power in parts:
            if not isinstance(part, tuple):
                self._survey(part)
                continue
            self._units[part] = self._units.get(part, power).gcd(power)
            if part[1] == 1 and _is_compound(part[0]):
                self._units[part] = self._units[part].gcd(fmpq(1))
                self._survey(part[0])

    def _convert(self, expression: sp.Expr) -> Fraction:
        if expression.is_Add:
            return total([self(term) for term in expression.args])
        result = self(sp.S.One)
        for part, power in self._parts[expression]:
            if isinstance(part, tuple):
                index, times = self._index[part], int(power / self._units[part])
                top = self.factors[index] ** max(times, 0)
                result *= Fraction(self, top, {index: -times} if times < 0 else {})
            else:
                result *= self(part) ** int(power)
        return result

    def _find_rules(self) -> list[list[Rule]]:
        """Sets of identities between the generators. Under any one of them a zero becomes the literal 0."""
        roots, cosines, sines = [], [], []
        for index, (base, exponent) in sorted(
            enumerate(self.keys), key=lambda k: -len(k[1][0].atoms(sp.Pow))
        ):
            unit = self._units[base, exponent]
            if exponent == 1 and _is_compound(base) and not self(base).bottom:
                roots.append((index, int(unit.q), self(base).top))
            elif exponent == 1 and unit == 1 and base.func in _PAIRS:
                sine, sign = _PAIRS[base.func]
                if self._units.get(partner := (sine(*base.args), exponent)) == 1:
                    other = self._index[partner]
                    cosines.append((index, 2, 1 + sign * self.factors[other] ** 2))
                    sines.append((other, 2, sign * (self.factors[index] ** 2 - 1)))
        return [roots + cosines, roots + sines] if cosines else [roots] * bool(roots)

    def _monomial(self, powers: tuple[Any, ...]) -> list[sp.Expr]:
        """The factors of a monomial, with its exponentials gathered into one."""
        if (factors := self._written.get(powers)) is None:
            factors, exponent = [], []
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
                    while power and top.total_degree() <= FACTORED_DEGREE:
                        top, power = top / factor, power - 1
                except DomainError:
                    pass
            if power:
                bottom[index] = power
        return Fraction(self.field, top, bottom)

    def _size(self) -> int:
        if self.top.is_zero():
            return -1
        above = self.field.factored(self.top)[1]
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
    return Fraction(field, top, bottom)


def _is_compound(base: sp.Expr) -> bool:
    return bool(base.is_Add or base.is_Mul or base.is_Rational or base.is_Pow or isinstance(base, sp.exp))


def _is_plain(base: sp.Expr, exponent: sp.Expr) -> bool:
    """Whether SymPy leaves the powers of a generator as they are."""
    if base is sp.E:
        return bool(exponent.is_Symbol or (exponent.free_symbols and not exponent.has(sp.log)))
    return bool(base.is_Symbol and exponent == 1)


def _parts(expression: sp.Expr) -> list[tuple[Any, fmpq]]:
    """The terms of a sum or, for anything else, factors with their powers. A factor is an expression or a `Key`."""
    one = fmpq(1)
    if expression.is_Add or expression.is_Mul or isinstance(expression, Guarded):
        return [(part, one) for part in expression.args]
    if expression.func in _QUOTIENTS:
        return [(_QUOTIENTS[expression.func](*expression.args), one)]
    if isinstance(expression, sp.sin | sp.cos | sp.sinh | sp.cosh) and expression.free_symbols:
        multiples = [term.as_coeff_Mul()[0] for term in sp.Add.make_args(expression.args[0])]
        if (
            math.prod(abs(k.p) + 1 for k in multiples) <= 16
            and (split := sp.expand_trig(expression)) != expression
        ):
            return [(split, one)]
    base, exponent = expression.as_base_exp()
    if base is expression:
        return [((base, sp.S.One), one)]
    if any(factor.is_Add for term in sp.Add.make_args(exponent) for factor in sp.Mul.make_args(term)):
        exponent = sp.expand_mul(exponent)
    parts: list[tuple[Any, fmpq]] = []
    for term in sp.Add.make_args(exponent):
        multiple, rest = term.as_coeff_Mul(rational=True)
        is_whole = term.is_Integer and base is not sp.E
        parts.append((base if is_whole else (base, rest), fmpq(multiple.p, multiple.q)))
    return parts


def _logarithmic_derivative(base: sp.Expr, exponent: sp.Expr, x: sp.Symbol) -> sp.Expr:
    if not (base.has_free(x) or exponent.has_free(x)):
        return sp.S.Zero
    if exponent == x and base is sp.E:
        return sp.S.One
    return exponent.diff(x) * sp.log(base) + exponent * real_derivative(base, x) / base


def real_derivative(formula: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """The derivative with all symbols real, without which `Abs` has none."""
    real = (
        {s: sp.Dummy(real=True) for s in formula.free_symbols if not s.is_real} if formula.has(sp.Abs) else {}
    )
    return formula.xreplace(real).diff(real.get(x, x)).xreplace({dummy: s for s, dummy in real.items()})
