"""The scalars of exact linear algebra: FLINT rationals, and `Real` for everything else.

Both have arithmetic and proved comparisons, so elimination, the simplex method and polytopes are each written
once. A `Real` that turns out to be rational becomes one again.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, fmpq, fmpz

from kangaroo_sym.exact.forms.normal_form import is_easy_divisor, normal
from kangaroo_sym.exact.forms.quotients import Quotient
from kangaroo_sym.exact.numbers.algebraic import adopt
from kangaroo_sym.exact.numbers.balls import ball, ends
from kangaroo_sym.exact.numbers.digits import is_identically_zero, nearest_float, sign
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.exact.numbers.printing import PlainPrinter
from kangaroo_sym.exact.numbers.reading import rational, simplest_between
from kangaroo_sym.numeric.precision import precision

Scalar = Any  # int, fmpq or Real


_BITS = 160  # of the ball that a quotient carries along
_SHORT = 64  # terms of a quotient that is worth writing in normal form


def _arithmetic(
    operation: Callable[[Any, Any], Any], reflected: bool = False
) -> Callable[[Real, Any], Scalar]:
    def method(self: Real, other: Any) -> Scalar:
        if isinstance(other, np.ndarray):
            return NotImplemented
        left, right = (other, self) if reflected else (self, other)
        if _stays_in_flint(operation, left, right):
            return _Fraction.of(left).combined(operation, _Fraction.of(right))
        return scalar(operation(expression(left), expression(right)))

    return method


def _is_constant(value: Any) -> bool:
    return isinstance(value, _Fraction) or bool(expression(value).is_number)


def _stays_in_flint(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> bool:
    """Whether this is a step among constants that SymPy would make longer and longer."""
    if not (isinstance(left, _Fraction) or isinstance(right, _Fraction)):
        is_product = operation is operator.mul and isinstance(left, Real) and isinstance(right, Real)
        if not (is_product or (operation is operator.truediv and isinstance(right, Real))):
            return False
        sides = [expression(left), expression(right)]
        # Two roots of one field collapse, and so does all that is made of one square root.
        if all(side.is_Atom for side in sides) or is_easy_divisor(*sides, most=1):
            return False
    return _is_constant(left) and _is_constant(right)


def _comparison(*signs: int) -> Callable[[Real, Any], bool]:
    def method(self: Real, other: Any) -> bool:
        if isinstance(self, _Fraction) and _is_constant(other):
            with precision(_BITS):
                gap = self.enclosure - (
                    other.enclosure if isinstance(other, _Fraction) else scalar_ball(other)
                )
            if not gap.contains(0):
                return (1 if gap > 0 else -1) in signs
        return sign(expression(self - other) if other != 0 else self.value) in signs

    return method


class Real:
    """An irrational constant or a formula in parameters. Only a constant can be compared."""

    __slots__ = ("_value",)

    def __init__(self, value: sp.Expr) -> None:
        self._value = value

    @property
    def value(self) -> sp.Expr:
        return self._value

    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, reflected=True)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv), _arithmetic(operator.truediv, reflected=True)
    __lt__, __le__, __gt__, __ge__ = _comparison(-1), _comparison(-1, 0), _comparison(1), _comparison(0, 1)

    def __neg__(self) -> Scalar:
        return self * -1

    def __abs__(self) -> Scalar:
        return self if self > 0 else -self

    def __bool__(self) -> bool:
        """A formula in parameters counts as not zero, which it is for generic values."""
        return bool(self.value.free_symbols) or sign(self.value) != 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Real) and bool(self.value == other.value)

    def __hash__(self) -> int:
        return hash(self.value)

    def __reduce__(self) -> tuple[Any, ...]:
        return Real, (self.value,)

    def __float__(self) -> float:
        return nearest_float(self.value)

    def __repr__(self) -> str:
        return str(PlainPrinter().doprint(self.value))

    @property
    def identity(self) -> Identity:
        return fingerprint(self.value)


class _Fraction(Real):
    """A product or quotient of irrational constants. It stays in FLINT until someone looks at its `value`.

    SymPy would combine `sqrt(2)*sqrt(3)` after each step. That hides the factors which cancel in elimination, so
    that the terms would grow without bound.
    """

    __slots__ = ("enclosure", "quotient")

    def __init__(self, quotient: Quotient, enclosure: arb) -> None:
        self._value, self.quotient, self.enclosure = None, quotient, enclosure

    @classmethod
    def of(cls, value: Scalar) -> _Fraction:
        if isinstance(value, _Fraction):
            return value
        with precision(_BITS):
            return cls(Quotient.of(expression(value)), scalar_ball(value))

    @property
    def value(self) -> sp.Expr:
        if self._value is None:
            written = self.quotient.expression()
            is_short = self.quotient.size <= _SHORT or is_easy_divisor(written)
            self._value = normal(written) if is_short else written
        return self._value

    def combined(self, operation: Callable[[Any, Any], Any], other: _Fraction) -> Scalar:
        quotient = operation(self.quotient, other.quotient)
        if quotient.bottom.is_constant() and quotient.top.total_degree() <= 1:
            return scalar(quotient.expression())
        with precision(_BITS):
            enclosure = operation(self.enclosure, other.enclosure)
        guess = _simple_fraction(enclosure)
        if guess is not None and is_identically_zero(
            (quotient - Quotient.of(rational(guess))).numerator_expression()
        ):
            return guess
        result = _Fraction(quotient, enclosure)
        if enclosure.rel_accuracy_bits() < _BITS // 4:
            with precision(2 * _BITS):
                result.enclosure = ball(result.value)
        return result

    def __bool__(self) -> bool:
        return not self.enclosure.contains(0) or super().__bool__()

    def __float__(self) -> float:
        return float(self.enclosure) if self.enclosure.rel_accuracy_bits() > 60 else super().__float__()


def _simple_fraction(enclosure: arb) -> fmpq | None:
    """A fraction in the ball that is too short to be there by chance."""
    if not enclosure.is_finite() or abs(enclosure.mid().man_exp()[1]) > 10 * _BITS:
        return None
    if enclosure.contains(0):
        return fmpq(0)
    if enclosure.is_exact():
        return enclosure.fmpq()
    low, high = sorted(map(abs, ends(enclosure)))
    guess = simplest_between(low, high)
    return guess * (1 if enclosure > 0 else -1) if guess.q**2 * (high - low) * 2**24 < 1 else None


def scalar(value: Any) -> Scalar:
    """A SymPy expression or a rational as a scalar."""
    if not isinstance(value, sp.Basic):
        return (
            value
            if isinstance(value, Real | fmpq)
            else fmpq(value if isinstance(value, fmpz) else int(value))
        )
    if not value.is_Rational:
        value = normal(adopt(value))
    return fmpq(value.p, value.q) if value.is_Rational else Real(value)


def expression(value: Any) -> sp.Expr:
    """A scalar as a SymPy expression."""
    if isinstance(value, fmpq):
        return rational(value)
    if isinstance(value, Real):
        return value.value
    return value if isinstance(value, sp.Basic) else sp.Integer(int(value))


def scalar_ball(value: Any) -> arb:
    """A scalar or a SymPy number as a ball, at the current precision."""
    return (
        arb(value)
        if type(value) is fmpq or not isinstance(value, Real | sp.Basic)
        else ball(expression(value))
    )


def entrywise(function: Callable[[Any], Any], values: Any) -> np.ndarray:
    """An object array of `function` of each of `values`, which may have any shape."""
    values = values if isinstance(values, np.ndarray) else objects(values)
    return objects([function(value) for value in values.ravel().tolist()]).reshape(values.shape)


def objects(values: Any) -> np.ndarray:
    """A flat object array. NumPy is not left to look inside the items."""
    return np.fromiter(values, dtype=object)


def exactly(values: np.ndarray) -> np.ndarray:
    """An array of booleans, integers or scalars as an object array, in which nothing overflows."""
    return values if values.dtype == object else values.astype(np.int64).astype(object)


def is_rational(values: np.ndarray) -> bool:
    """Whether an array holds only integers and FLINT rationals."""
    return values.dtype != object or set(map(type, values.flat)) <= {int, bool, fmpq, fmpz}


def symbols_of(value: Scalar) -> set[sp.Symbol]:
    """The parameters in a scalar."""
    return set(value.value.free_symbols) if type(value) is Real else set()


def parameters_in(values: np.ndarray) -> set[sp.Symbol]:
    """The symbols in an array of scalars or expressions."""
    if is_rational(values):
        return set()
    return {symbol for value in values.flat for symbol in expression(value).free_symbols}


def floats(values: np.ndarray) -> np.ndarray:
    """Scalars as floats, each within two roundings. One that is too large or small to compute with is NaN."""
    if values.dtype != object:
        return values.astype(float)
    try:
        result = values.astype(float)
    except OverflowError:
        return np.full(values.shape, np.nan)
    size = np.abs(result)
    doubtful = (size < 1e-140) | (size > 1e140)
    doubtful[doubtful] = values[doubtful].astype(bool)
    return np.where(doubtful, np.nan, result)


def cleared(values: np.ndarray) -> tuple[np.ndarray, Scalar]:
    """Numbers over a common positive denominator. Their numerators are much quicker to add."""
    if not is_rational(values):
        if any(isinstance(value, _Fraction) for value in values.flat):
            return values, 1  # these add as quickly as their numerators
        common = scalar(sp.Mul(*{sp.denom(expression(value)).as_coeff_Mul()[1] for value in values.flat}))
        return values * abs(common), abs(common)
    denominator = math.lcm(*{int(value.denominator) for value in values.flat})
    return entrywise(
        lambda value: int(value.numerator) * (denominator // int(value.denominator)), values
    ), denominator


def is_modest(values: np.ndarray) -> bool:
    """Whether the values are rationals with a common denominator small enough for exact sums to be cheap."""
    if values.dtype != object or not is_rational(values):
        return values.dtype != object
    denominators = {int(value.denominator) for value in values.flat}
    return all(common.bit_length() < 20_000 for common in itertools.accumulate(denominators, math.lcm))


def machine_integers(values: np.ndarray, bits: int) -> np.ndarray:
    """The values as int64 if they are whole and below `2**bits`, which the caller picks so that no sum overflows."""
    if values.dtype != object:
        return values.astype(np.int64, copy=False)
    if all(getattr(value, "denominator", 0) == 1 and abs(value) < 2**bits for value in values.flat):
        return values.astype(float).astype(np.int64)
    return values
