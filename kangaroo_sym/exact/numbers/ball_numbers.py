"""SymPy numbers whose digits and sign come from ball arithmetic, and the way to ask for those digits."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

import sympy as sp
from flint import arb
from mpmath.libmp import dps_to_prec
from sympy.core.expr import AtomicExpr
from sympy.printing.precedence import PRECEDENCE, precedence

from kangaroo_sym import limits
from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.exact import sympy_private as hooks
from kangaroo_sym.exact.numbers.balls import (
    Enclosed,
    Wrapper,
    ball,
    bare,
    ends,
    narrowing,
    to_float,
    working_bits,
)
from kangaroo_sym.exact.numbers.decimals import rounded
from kangaroo_sym.exact.numbers.digits import accurate, nearest_float, unresolved
from kangaroo_sym.exact.numbers.evaluator import check_bits, evaluate
from kangaroo_sym.exact.numbers.hazards import is_fragile, is_hidden_zero, loses_digits
from kangaroo_sym.exact.numbers.identity import Identity, Implicit, fingerprint, identities, is_proved
from kangaroo_sym.exact.numbers.reading import rational, read_number
from kangaroo_sym.numeric.precision import bits_for

SHOWN_DIGITS = 12
_NOT_REAL = (sp.oo, -sp.oo, sp.nan, sp.zoo, sp.I)


class BallNumber(Enclosed):
    """A real number that answers SymPy's numerical questions from its `_ball`."""

    __slots__ = ()
    is_commutative = True
    is_real = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        hooks.on_evalf(cls, evaluate)

    @property
    def proved(self) -> bool:
        """False if a radius that this number rests on is an estimate that a second rule confirmed."""
        return is_proved(self)

    def _eval_evalf(self, prec: int) -> sp.Expr:
        check_bits(self, prec)
        return to_float(accurate(self, prec + 4), prec)

    def evalf(self, n: int = 15, *args: Any, chop: bool | float = False, **options: Any) -> sp.Expr:
        n = limits.check_digits(15 if n is None else n)
        tolerance = sp.Rational(1, 10**n) if chop is True else read_number(chop)
        if chop and _sign(sp.Abs(self, evaluate=False) - tolerance) == -1:
            return sp.S.Zero
        return decimal(self, n)

    n = evalf

    def __float__(self) -> float:
        return nearest_float(self)

    def __complex__(self) -> complex:
        return complex(nearest_float(self))  # SymPy's printers sort terms by this

    def __format__(self, spec: str) -> str:
        if not spec or spec[-1] not in "eEfFgG%":
            return format(str(self), spec)
        places = int(found[1]) if (found := re.search(r"\.(\d+)", spec)) else 0
        whole = max(0, int(to_float(accurate(self, 4), 4)._mpf_[2] * 0.302)) if spec[-1] in "fF%" else 0
        return format(decimal(self, whole + places + 30), spec)

    def _eval_Abs(self) -> sp.Expr:
        if (sign := _sign(self)) is None:  # it can still be compared with a tolerance
            return guarded(sp.Abs(self, evaluate=False))
        return -self if sign < 0 else self

    def _eval_is_extended_positive(self) -> bool | None:
        return None if (sign := _sign(self)) is None else sign > 0

    def _eval_is_extended_negative(self) -> bool | None:
        return None if (sign := _sign(self)) is None else sign < 0

    def _eval_is_zero(self) -> bool | None:
        return None if (sign := _sign(self)) is None else sign == 0

    def leading_digits(self, digits: int = SHOWN_DIGITS) -> str:
        """The value rounded to `digits`, for display."""
        bits = dps_to_prec(digits) + 4
        for enclosure in narrowing(self, bits):
            if enclosure.rel_accuracy_bits() >= bits:
                return str(rounded(self, digits))
            if enclosure.contains(0) and enclosure.abs_upper() < 1e-100:
                return "0." + "0" * digits
        raise PrecisionError("no digit of this value could be proved.")

    def as_digits(self, latex: bool) -> str:
        """The leading digits, with dots to show that there are more."""
        digits, e, exponent = self.leading_digits().partition("e")
        if latex:
            text = digits + r"\ldots" + (rf" \cdot 10^{{{int(exponent)}}}" if e else "")
        else:
            text = f"{digits}...{e}{exponent}"
        return text if self.proved else marked(text, latex)

    def _decimal_code(self, printer: Any) -> str:
        """Generated code (`lambdify`) gets the value, to more digits than a float holds."""
        return str(printer._print(decimal(self, 30)))

    _pythoncode = _numpycode = _mpmathcode = _lambdacode = _ccode = _decimal_code


def marked(text: str, latex: bool) -> str:
    """Digits that are confirmed and not proved, as they are shown."""
    return rf"\operatorname{{unproved}}\left({text}\right)" if latex else f"unproved({text})"


def _sign(value: sp.Expr) -> int | None:
    for enclosure in narrowing(value, 16):
        if enclosure.is_zero() or not enclosure.contains(0):
            return (enclosure > 0) - (enclosure < 0)
    return None


@hooks.on_comparison(BallNumber, BallNumber)
@hooks.on_comparison(BallNumber, sp.Number)
@hooks.on_comparison(sp.Number, BallNumber)
def _is_at_least(left: sp.Expr, right: sp.Expr) -> bool | None:
    """SymPy would give up on two numbers that agree to 100 digits."""
    if not (left.is_finite and right.is_finite):
        return None
    left, right = (sp.Rational(side) if side.is_Float else side for side in (left, right))
    return None if (sign := _sign(left - right)) is None else sign >= 0


class ImplicitNumber(BallNumber, Implicit, AtomicExpr):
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
        return int(PRECEDENCE["Add" if self.proved and ("-" in digits or "e" in digits) else "Atom"])

    def _sympystr(self, printer: Any) -> str:
        return self.as_digits(latex=False)

    def _latex(self, printer: Any) -> str:
        return self.as_digits(latex=True)


class UnprovedDecimal(sp.Expr):
    """The decimal of a number that is not proved, for display."""

    def _sympystr(self, printer: Any) -> str:
        return marked(printer._print(self.args[0]), latex=False)

    def _latex(self, printer: Any) -> str:
        return marked(printer._print(self.args[0]), latex=True)


class BallFormula(BallNumber, Wrapper):
    """A formula that SymPy could get wrong. It prints as the formula; `doit()` unwraps it."""

    __slots__ = ()
    is_number = True

    @property
    def precedence(self) -> int:
        return int(precedence(self.formula))

    def __eq__(self, other: object) -> bool:
        return bool(self.formula == (other.formula if isinstance(other, BallFormula) else other))

    # Unlike the formula's, so that SymPy's caches never hand out the one for the other.
    __hash__ = BallNumber.__hash__

    def doit(self, **hints: Any) -> sp.Expr:
        return self if hooks.is_sympys_own_doit() else bare(self)

    def _eval_simplify(self, **options: Any) -> sp.Expr:
        return self

    def _ball(self) -> arb:
        return ball(self.formula)

    def _sympystr(self, printer: Any) -> Any:
        return printer._print(self.formula)

    _sympyrepr = _pretty = _latex = _sympystr


class Guarded(BallFormula):
    """A guarded formula in implicit numbers, which stay in sight as its atoms."""

    __slots__ = ()

    def __new__(cls, formula: sp.Expr) -> sp.Expr:
        return sp.Expr.__new__(cls, formula) if formula.is_number else formula

    @property
    def formula(self) -> sp.Expr:
        return self.args[0]


class Sealed(BallFormula, AtomicExpr):
    """A guarded closed form. It is a leaf, since `simplify` rewrites all that it can reach."""

    __slots__ = ("formula",)

    def __new__(cls, formula: sp.Expr) -> Sealed:
        number = sp.Expr.__new__(cls)
        number.formula = formula
        return number

    def __getnewargs__(self) -> tuple[sp.Expr]:
        return (self.formula,)

    def _hashable_content(self) -> tuple[sp.Expr]:
        return (self.formula,)

    def sort_key(self, order: Any = None) -> tuple[Any, ...]:
        return self.formula.sort_key(order)

    @property
    def identity(self) -> Identity:
        return fingerprint(self.formula)


def guarded(formula: sp.Expr) -> sp.Expr:
    """A real number whose digits and sign come from balls, whatever is done with it."""
    if formula.is_Atom or isinstance(formula, BallNumber):
        return formula
    return Guarded(formula) if identities(formula) else Sealed(formula)


def _absorb(value: sp.Expr) -> sp.Expr:
    """A sum or multiple of guarded formulas is guarded as a whole, so its terms cancel and its sign is proved.

    A float stays outside, where it is not rounded into each of the terms.
    """
    if not isinstance(value, sp.Add | sp.Mul) or not value.is_number:
        return value
    if value.is_Mul and not (len(value.args) == 2 and value.args[0].is_Rational):
        return value
    if value.has(*_NOT_REAL, sp.Float):
        return value
    whole = value.func(*(part.formula if isinstance(part, BallFormula) else part for part in value.args))
    if whole.is_Atom or identities(whole):
        return guarded(whole)
    try:
        return sp.S.Zero if is_hidden_zero(whole) else trusted(whole)
    except PrecisionError:  # the other terms have no balls
        return value


hooks.on_arithmetic(BallFormula, _absorb)


def trusted(value: sp.Expr) -> sp.Expr:
    """`value`, guarded if it is fragile. Every returned formula passes through here."""
    if value.is_Atom or isinstance(value, BallNumber):
        return value
    if value.is_number:
        return guarded(value) if not value.has(sp.oo, -sp.oo) and is_fragile(value) else value
    guards = {part: guarded(part) for part in set(_constants(value)) if _cancels(part)}
    return value.xreplace(guards) if guards else value


def _constants(value: sp.Basic) -> Iterator[sp.Expr]:
    """The largest compound numbers in a formula with symbols."""
    for part in value.args:
        if isinstance(part, sp.Expr) and part.args and part.is_number:
            yield part
        elif part.args:
            yield from _constants(part)


def _cancels(constant: sp.Expr) -> bool:
    """A constant without balls, such as an infinite or a complex one, is left to SymPy."""
    try:
        return not constant.has(*_NOT_REAL) and not identities(constant) and loses_digits(constant)
    except PrecisionError:
        return False


def decimal(value: sp.Expr, digits: int) -> sp.Expr:
    """`value` as a float of `digits` proved digits. Zero and infinities stay exact; symbols stay symbols."""
    digits = limits.check_digits(digits)
    if value.is_Number and not value.is_Rational:
        return value.evalf(digits)
    if value.free_symbols:
        if isinstance(value, sp.Piecewise):
            return sp.Piecewise(*((decimal(piece, digits), condition) for piece, condition in value.args))
        if not isinstance(value, sp.Add | sp.Mul | sp.Pow | sp.exp):
            return value
        keep = [part.is_Integer or (value.is_Pow and part.is_Rational) for part in value.args]
        return value.func(*(part if kept else decimal(part, digits) for part, kept in zip(value.args, keep)))
    return rounded(value, digits)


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
    if not is_proved(value):
        raise PrecisionError(
            "the digits of this value are confirmed by a second method, not proved: use evalf."
        )
    for enclosure in narrowing(value, bits):
        if enclosure.is_finite() and enclosure.rel_accuracy_bits() >= bits:
            break
    else:
        if not enclosure.is_finite():
            raise unresolved(value, enclosure)
        if not enclosure.rad().fmpq() * 4**bits < 1:
            raise PrecisionError(f"{digits} digits of this value could not be proved.")
    low, high = ends(enclosure)
    return rational(low), rational(high)
