"""The scalars of exact linear algebra: FLINT rationals, and `Real` for everything else.

Both have arithmetic and proved comparisons, so elimination, the simplex method and polytopes are each written
once. A `Real` that turns out to be rational becomes one again.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, fmpq, fmpz

from kangaroo_sym.exact.algebraic import adopt
from kangaroo_sym.exact.balls import ball, bare, nearest_float, sign
from kangaroo_sym.exact.identity import Identity, fingerprint
from kangaroo_sym.exact.logarithms import canonical_logs
from kangaroo_sym.exact.numbers import BallFormula
from kangaroo_sym.exact.quotients import lowest_terms
from kangaroo_sym.exact.reading import rational
from kangaroo_sym.exact.typeset import PlainPrinter

Scalar = Any  # int, fmpq or Real


def normal(value: sp.Expr) -> sp.Expr:
    """A form of `value` in which a true zero is nearly always the literal 0."""
    if value.is_Atom and not isinstance(value, BallFormula):
        return value
    value = canonical_logs(bare(value))
    powers = value.atoms(sp.Pow)
    if any(p.exp.is_negative and p.base.is_Add for p in powers) and _is_plain(value, powers):
        return lowest_terms(value)
    value = sp.expand(value, log=False, power_base=False, power_exp=False)
    denominators = [p.base for p in value.atoms(sp.Pow) if p.exp.is_negative and p.base.is_Add]
    if not denominators:
        return value
    if all(part.is_number and not part.atoms(sp.Function, sp.NumberSymbol) for part in denominators):
        return sp.expand(sp.radsimp(value))
    return sp.cancel(value)


def _is_plain(value: sp.Expr, powers: set[sp.Pow]) -> bool:
    """Whether no products of the parts of `value` combine, as radicals, roots and exponentials do."""
    logs_of_numbers = all(f.func is sp.log and f.args[0].is_Integer for f in value.atoms(sp.Function))
    return (
        logs_of_numbers
        and all(p.exp.is_Integer for p in powers)
        and not value.has(sp.CRootOf, sp.E, sp.Float)
    )


def _arithmetic(operation: Callable[[sp.Expr, sp.Expr], sp.Expr]) -> Callable[[Real, Any], Scalar]:
    def method(self: Real, other: Any) -> Scalar:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return scalar(operation(self.value, expression(other)))

    return method


def _comparison(*signs: int) -> Callable[[Real, Any], bool]:
    return lambda self, other: sign(expression(self - other) if other != 0 else self.value) in signs


class Real:
    """An irrational constant or a formula in parameters. Only a constant can be compared."""

    __slots__ = ("value",)

    def __init__(self, value: sp.Expr) -> None:
        self.value = value

    __add__ = __radd__ = _arithmetic(lambda a, b: a + b)
    __mul__ = __rmul__ = _arithmetic(lambda a, b: a * b)
    __sub__, __rsub__ = _arithmetic(lambda a, b: a - b), _arithmetic(lambda a, b: b - a)
    __truediv__, __rtruediv__ = _arithmetic(lambda a, b: a / b), _arithmetic(lambda a, b: b / a)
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

    def __float__(self) -> float:
        return nearest_float(self.value)

    def __repr__(self) -> str:
        return str(PlainPrinter().doprint(self.value))

    @property
    def identity(self) -> Identity:
        return fingerprint(self.value)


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


def each(function: Callable[[Any], Any], values: Any) -> np.ndarray:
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
        common = scalar(sp.Mul(*{sp.denom(expression(value)).as_coeff_Mul()[1] for value in values.flat}))
        return values * abs(common), abs(common)
    denominator = math.lcm(*{int(value.denominator) for value in values.flat})
    return each(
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
