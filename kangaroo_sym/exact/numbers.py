"""SymPy numbers whose digits and sign come from ball arithmetic, and the way to ask for those digits."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import sympy as sp
from flint import arb
from mpmath.libmp import dps_to_prec
from sympy.core.expr import AtomicExpr
from sympy.core.relational import _eval_is_ge
from sympy.printing.precedence import PRECEDENCE

from kangaroo_sym import limits
from kangaroo_sym.errors import InputError, PrecisionError
from kangaroo_sym.exact.balls import accurate, ball, ends, narrowing, nearest_float, to_float, working_bits
from kangaroo_sym.exact.identity import Identity
from kangaroo_sym.exact.reading import rational, read_number
from kangaroo_sym.numeric.precision import bits_for, precision

SHOWN_DIGITS = 12


class BallNumber(sp.Expr):
    """A real number that answers SymPy's numerical questions from its `_ball`."""

    __slots__ = ()
    is_commutative = True
    is_real = True

    def _eval_evalf(self, prec: int) -> sp.Expr:
        return to_float(accurate(self, prec + 4), prec)

    def evalf(self, n: int = 15, *args: Any, **options: Any) -> sp.Expr:
        return decimal(self, 15 if n is None else n)

    n = evalf

    def __float__(self) -> float:
        return nearest_float(self)

    def __complex__(self) -> complex:
        return complex(nearest_float(self))  # SymPy's printers sort terms by this

    def __format__(self, spec: str) -> str:
        return format(decimal(self, 40), spec) if spec and spec[-1] in "eEfFgG%" else format(str(self), spec)

    def _sign(self) -> int | None:
        for enclosure in narrowing(self, 16):
            if enclosure.is_zero() or not enclosure.contains(0):
                return (enclosure > 0) - (enclosure < 0)
        return None

    def _eval_is_extended_positive(self) -> bool | None:
        return None if (sign := self._sign()) is None else sign > 0

    def _eval_is_extended_negative(self) -> bool | None:
        return None if (sign := self._sign()) is None else sign < 0

    def _eval_is_zero(self) -> bool | None:
        return None if (sign := self._sign()) is None else sign == 0

    def leading_digits(self, digits: int = SHOWN_DIGITS) -> str:
        """The value rounded to `digits`, for display."""
        for enclosure in narrowing(self, bits_for(digits)):
            if enclosure.rel_accuracy_bits() >= bits_for(digits):
                return str(to_float(enclosure, dps_to_prec(digits)))
            if enclosure.contains(0) and enclosure.abs_upper() < 1e-100:
                return "0." + "0" * digits
        raise PrecisionError("no digit of this value could be proved.")

    def as_digits(self, latex: bool) -> str:
        """The leading digits, with dots to show that there are more."""
        digits, e, exponent = self.leading_digits().partition("e")
        if latex:
            return digits + r"\ldots" + (rf" \cdot 10^{{{int(exponent)}}}" if e else "")
        return f"{digits}...{e}{exponent}"

    def _decimal_code(self, printer: Any) -> str:
        """Generated code (`lambdify`) gets the value, to more digits than a float holds."""
        return str(printer._print(decimal(self, 30)))

    _pythoncode = _numpycode = _mpmathcode = _lambdacode = _ccode = _decimal_code


@_eval_is_ge.register(BallNumber, BallNumber)
def _is_at_least(left: BallNumber, right: BallNumber) -> bool | None:
    """SymPy would give up on two numbers that agree to 100 digits."""
    return None if (sign := Guarded(left - right)._sign()) is None else sign >= 0


class ImplicitNumber(BallNumber, AtomicExpr):
    """A real number that is defined by equations, and refines itself when digits are asked for.

    `compute(bits)` returns a ball that holds it and shrinks as `bits` grows; it must pickle. Numbers with the
    same `identity` are equal. `describe()` gives the equations.
    """

    __slots__ = ("compute", "describe", "identity")
    is_number = True
    compute: Callable[[int], arb]
    describe: Callable[[], tuple[sp.Basic, ...]]
    identity: Identity

    def __new__(
        cls,
        identity: Identity,
        compute: Callable[[int], arb],
        describe: Callable[[], tuple[sp.Basic, ...]] = tuple,
    ) -> ImplicitNumber:
        number = sp.Expr.__new__(cls)
        number.identity, number.compute, number.describe = identity, compute, describe
        return number

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return type(self), (self.identity, self.compute, self.describe)

    def _hashable_content(self) -> tuple[str]:
        return (self.identity.digest,)

    def sort_key(self, order: Any = None) -> tuple[Any, ...]:
        return self.class_key(), (1, (self.identity.digest,)), sp.S.One.sort_key(), sp.S.One

    @property
    def proved(self) -> bool:
        """False if a radius that this number rests on is an estimate that a second rule confirmed."""
        return self.identity.proved

    @property
    def equations(self) -> tuple[sp.Basic, ...]:
        """The equations that define the number."""
        return self.describe()

    def _ball(self) -> arb:
        return self.compute(working_bits())

    @property
    def precedence(self) -> int:
        """Printers bracket a negative number, or one with a power of ten, where they would a sum."""
        digits = self.leading_digits()
        return int(PRECEDENCE["Add" if "-" in digits or "e" in digits else "Atom"])

    def _sympystr(self, printer: Any) -> str:
        return self.as_digits(latex=False)

    def _latex(self, printer: Any) -> str:
        return self.as_digits(latex=True)


class Guarded(BallNumber):
    """A formula that cancels too much for SymPy to evaluate. It prints as the formula; `doit()` unwraps it."""

    __slots__ = ()
    is_number = True
    precedence = PRECEDENCE["Add"]

    @property
    def formula(self) -> sp.Expr:
        return self.args[0]

    def __eq__(self, other: object) -> bool:
        return bool(self.formula == (other.formula if isinstance(other, Guarded) else other))

    # Unlike the formula's, so that SymPy's caches never hand out the one for the other.
    __hash__ = BallNumber.__hash__

    def doit(self, **hints: Any) -> sp.Expr:
        return self.formula

    def _eval_simplify(self, **options: Any) -> sp.Expr:
        return self

    def _ball(self) -> arb:
        return ball(self.formula)

    def _sympystr(self, printer: Any) -> str:
        return str(printer._print(self.formula))

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return rf"\left({printer._print(self.formula)}\right)" + (f"^{{{exp}}}" if exp else "")


def _absorb(value: sp.Expr) -> sp.Expr:
    """A sum or multiple of guarded formulas is guarded as a whole, so its terms cancel and its sign is proved."""
    if not isinstance(value, sp.Add | sp.Mul) or not value.is_number or value.has(sp.oo, -sp.oo, sp.nan):
        return value
    if value.is_Mul and not (len(value.args) == 2 and value.args[0].is_Rational):
        return value
    whole = value.func(*(part.formula if isinstance(part, Guarded) else part for part in value.args))
    return whole if whole.is_Atom or isinstance(whole, BallNumber) else Guarded(whole)


sp.Basic._constructor_postprocessor_mapping[Guarded] = {"Add": [_absorb], "Mul": [_absorb]}


def trusted(value: sp.Expr) -> sp.Expr:
    """`value`, guarded if SymPy could get its digits or sign wrong. Every returned formula passes through here.

    SymPy makes up for cancellation in a sum by up to 100 more digits, but for none inside a function, as in
    `log(1 + 1e-20)` or `acos(1 - 1e-20)`. The bits that ball arithmetic loses show both.
    """
    if value.is_Atom or not value.is_number or isinstance(value, BallNumber) or value.has(sp.oo, -sp.oo):
        return value
    known: dict[sp.Expr, arb] = {}
    with precision(192):
        ball(value, known)

    def lost(part: sp.Expr) -> int:
        return 192 - min(ball(part, known).rel_accuracy_bits(), 192)

    with precision(192):
        unsafe = lost(value) > 120 or any(lost(part) > 14 for part in known if part.is_Function)
    # Values made from long fractions can be so close that SymPy could not evaluate their difference.
    is_long = sum(part.is_Function for part in known) > 1 and any(
        max(abs(number.p), number.q).bit_length() > 64 for number in value.atoms(sp.Rational)
    )
    return Guarded(value) if unsafe or is_long else value


def decimal(value: sp.Expr, digits: int) -> sp.Expr:
    """`value` as a float of `digits` proved digits. Zero and infinities stay exact; symbols stay symbols."""
    bits = dps_to_prec(limits.check_digits(digits))
    if value.is_Number:
        return value.evalf(digits)
    if value.free_symbols:
        if isinstance(value, sp.Piecewise):
            return sp.Piecewise(*((decimal(piece, digits), condition) for piece, condition in value.args))
        if not isinstance(value, sp.Add | sp.Mul | sp.Pow | sp.exp):
            return value
        keep = [part.is_Integer or (value.is_Pow and part.is_Rational) for part in value.args]
        return value.func(*(part if kept else decimal(part, digits) for part, kept in zip(value.args, keep)))
    enclosure = accurate(value, bits + 4)
    return sp.S.Zero if enclosure.is_zero() else to_float(enclosure, bits)


def enclose(value: Any, digits: int = 15) -> tuple[sp.Rational, sp.Rational]:
    """Two rationals that are proved to hold `value` between them, and that agree to `digits` digits.

    For a value that cannot be told from 0 they lie on either side of it, far less than `10**-digits` apart.

    >>> low, high = enclose(sp.log(2), 20)
    >>> bool(low < sp.log(2) < high), bool(high - low < sp.Rational(1, 10**20))
    (True, True)
    """
    bits = bits_for(limits.check_digits(digits))
    value = read_number(value)
    if value.is_Rational:
        return value, value
    if not all(number.proved for number in value.atoms(ImplicitNumber)):
        raise PrecisionError(
            "the digits of this value are confirmed by a second method, not proved: use evalf."
        )
    for enclosure in narrowing(value, bits):
        if enclosure.is_finite() and enclosure.rel_accuracy_bits() >= bits:
            break
    else:
        if not enclosure.is_finite():
            raise InputError(f"{value} is not a finite real number.")
        if not enclosure.rad().fmpq() * 4**bits < 1:
            raise PrecisionError(f"{digits} digits of this value could not be proved.")
    low, high = ends(enclosure)
    return rational(low), rational(high)
