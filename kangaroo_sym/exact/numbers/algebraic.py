"""Real algebraic numbers, computed modulo a minimal polynomial and shown as radicals or root objects.

SymPy's zero tests stall on root objects from degree 5. Our `Root` remembers the number field that it came
from, so sums and products of roots of one field collapse to a single root, or to the fraction that they
equal. `==` then decides equality, as it does for fractions.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, cast

import sympy as sp
from flint import arb, fmpq, fmpq_mat, fmpq_poly, fmpz, fmpz_poly
from sympy.core.expr import AtomicExpr

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.exact import sympy_private as hooks
from kangaroo_sym.exact.numbers.ball_numbers import BallNumber
from kangaroo_sym.exact.numbers.balls import real_roots, working_bits
from kangaroo_sym.exact.numbers.reading import rational
from kangaroo_sym.numeric.precision import doubling, precision
from kangaroo_sym.numeric.refinable import Refinable

_X = sp.Symbol("x")
_ENOUGH = 2**40  # a precision that is never reached: the loops below end by a theorem


class NumberField(Lazy):
    """The rationals with one real root of an irreducible polynomial, given from its constant term up."""

    def __init__(self, coefficients: Sequence[int], index: int) -> None:
        self.key = (tuple(map(int, coefficients)), index)
        self.degree = len(coefficients) - 1

    @classmethod
    def around(cls, polynomial: fmpz_poly, root: Callable[[int], arb]) -> NumberField:
        """The field of the root of an irreducible `polynomial` that the balls `root(bits)` hold."""
        for bits in doubling(64, _ENOUGH):
            with precision(bits):
                near = root(bits)
                matches = [i for i, r in enumerate(real_roots(polynomial)) if r.overlaps(near)]
            if len(matches) <= 1:
                break
        return cls(list(map(int, polynomial.coeffs())), matches[0] if matches else 0)

    @cached
    def modulus(self) -> fmpq_poly:
        return fmpq_poly(list(self.key[0]))

    @cached
    def inverse_slope(self) -> Algebraic:
        """One over the modulus' derivative at the root."""
        return Algebraic(self, self.modulus.derivative()) ** -1

    @cached
    def _best(self) -> Refinable[arb]:
        return Refinable(reached=arb.rel_accuracy_bits)

    def generator(self, bits: int) -> arb:
        """A ball around the root with `bits` correct leading bits."""
        return self._best.at(bits, self._refine)

    def _refine(self, bits: int) -> arb:
        """By interval Newton steps, where they gain."""
        polynomial, held = self.modulus.numer(), self._best.held
        with precision(64):
            root = held[1] if held else real_roots(polynomial)[self.key[1]]
        while (known := root.rel_accuracy_bits()) < bits:
            with precision(2 * known + 64):
                root = root.mid() - polynomial(root.mid()) / polynomial.derivative()(root)
                if not root.is_finite() or root.rel_accuracy_bits() < 1.3 * known:
                    root = real_roots(polynomial)[self.key[1]]
        return root


class Algebraic:
    """An element of a number field: a polynomial in its generator."""

    __slots__ = ("field", "polynomial")

    def __init__(self, field: NumberField, polynomial: Any) -> None:
        self.field = field
        self.polynomial = fmpq_poly(polynomial) % field.modulus

    def __reduce__(self) -> tuple[Any, ...]:
        return Algebraic, (self.field, self.polynomial.coeffs())

    def _with(self, operation: Callable[[Any, Any], Any], other: Any) -> Algebraic:
        return Algebraic(self.field, operation(self.polynomial, getattr(other, "polynomial", other)))

    def __add__(self, other: Any) -> Algebraic:
        return self._with(operator.add, other)

    def __sub__(self, other: Any) -> Algebraic:
        return self._with(operator.sub, other)

    def __rsub__(self, other: Any) -> Algebraic:
        return (self - other) * -1

    def __mul__(self, other: Any) -> Algebraic:
        return self._with(operator.mul, other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> Algebraic:
        return self * (other**-1 if isinstance(other, Algebraic) else 1 / fmpq(other))

    def __pow__(self, exponent: int) -> Algebraic:
        if exponent < 0:
            if not self:
                raise ZeroDivisionError
            # A linear solve is several times as quick as the extended Euclidean algorithm on long coefficients.
            n, shifts = self.field.degree, [self.polynomial]
            while len(shifts) < n:
                shifts.append(shifts[-1].left_shift(1) % self.field.modulus)
            matrix = fmpq_mat([[shift[k] for shift in shifts] for k in range(n)])
            return (
                Algebraic(self.field, matrix.solve(fmpq_mat(n, 1, [1] + [0] * (n - 1))).entries())
                ** -exponent
            )
        if exponent <= 1:
            return self if exponent else Algebraic(self.field, 1)
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def __bool__(self) -> bool:
        return not self.polynomial.is_zero()

    def ball(self, bits: int) -> arb:
        """A ball with `bits` correct leading bits."""
        for working in doubling(bits + 32, _ENOUGH):
            root = self.field.generator(working)
            with precision(working):
                value = arb(0)
                for coefficient in reversed(self.polynomial.numer().coeffs()):
                    value = value * root + coefficient
                value /= self.polynomial.denom()
            if value.rel_accuracy_bits() >= bits:
                break
        return value

    def minimal_polynomial(self) -> fmpz_poly:
        """Primitive, with a positive leading coefficient."""
        modulus, n = self.field.modulus, self.field.degree
        if self.polynomial.degree() == 1:
            shift, scale = self.polynomial.coeffs()
            minimal = modulus(fmpq_poly([-shift, 1]) / scale)
        else:
            # The trace of p is the top coefficient of p times the modulus' derivative. Newton's identities turn
            # the traces of the powers into the characteristic polynomial, a power of the minimal one.
            product, traces, coefficients = modulus.derivative(), [], [fmpq(1)]
            for k in range(1, n + 1):
                product = product * self.polynomial % modulus
                traces.append(product[n - 1] / modulus[n])
                coefficients.append(
                    -sum((c * t for c, t in zip(reversed(coefficients), traces)), fmpq(0)) / k
                )
            powers = fmpq_poly(coefficients[::-1])
            minimal = powers // powers.gcd(powers.derivative())
        return (minimal / minimal.leading_coefficient()).numer()

    def expression(self) -> sp.Expr:
        """The number as a fraction, else with square roots, else as a root object."""
        if self.polynomial.degree() < 1:
            return rational(self.polynomial[0])
        minimal = self.minimal_polynomial()
        index = NumberField.around(minimal, self.ball).key[1]
        if minimal.degree() == 2:
            c, b, a = map(int, minimal.coeffs())
            return (-b + (1 if index else -1) * square_root(fmpq(b * b - 4 * a * c))) / (2 * a)
        return _root([int(c) for c in minimal.coeffs()], index, self)


class Root(BallNumber, sp.CRootOf, AtomicExpr):
    """A real root of an irreducible polynomial. It equals the `CRootOf` with the same polynomial and index."""

    __slots__ = ("element",)
    element: Algebraic
    # A leaf: SymPy must not rebuild it as a plain root object, nor substitute for the polynomial's variable.
    args = ()

    def __new__(cls, polynomial: Any, index: int) -> sp.Expr:
        return adopt(sp.CRootOf(polynomial, index))

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _root, ([int(c) for c in reversed(self.poly.all_coeffs())], self.index, self.element)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return sp.CRootOf  # `minimal_polynomial` asks for this very class, and refuses a subclass

    def __eq__(self, other: object) -> bool:
        return isinstance(other, sp.CRootOf) and (self.index, self.poly.rep) == (other.index, other.poly.rep)

    def __hash__(self) -> int:
        """Unlike the `CRootOf`'s, or SymPy's cache would put this into the user's own formulas."""
        return hash((Root.__name__, *self._hashable_content()))

    def __neg__(self) -> sp.Expr:
        return (self.element * -1).expression()

    def _eval_power(self, exponent: sp.Expr) -> sp.Expr | None:
        return (
            (self.element ** int(exponent)).expression()
            if exponent.is_Integer and abs(exponent) < 1000
            else None
        )

    def _eval_is_real(self) -> bool:
        return True

    def _eval_is_rational(self) -> bool:
        return False

    def _ball(self) -> arb:
        return self.element.ball(working_bits())

    def _sympyrepr(self, printer: Any) -> str:
        return f"CRootOf({printer._print(self.expr)}, {self.index})"

    def _sympystr(self, printer: Any) -> str:
        return f"Root({self.leading_digits()}, {printer._print(self.expr)})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        value = printer._print(sp.Float(self.leading_digits(), ""))
        text = rf"\operatorname{{Root}}_{{{value}}}\left({printer._print(self.expr)}\right)"
        return f"{text}^{{{exp}}}" if exp else text


def _root(coefficients: list[int], index: int, element: Algebraic) -> Root:
    root = sp.Expr.__new__(Root)
    root.poly = sp.Poly.from_list(coefficients[::-1], _X, domain=sp.ZZ)
    root.index, root.element = index, element
    return root


def adopt(value: sp.Expr) -> sp.Expr:
    """`value` with SymPy's real root objects replaced by ours."""

    def ours(root: sp.CRootOf) -> sp.Expr:
        return Algebraic(NumberField(root.poly.all_coeffs()[::-1], root.index), [0, 1]).expression()

    theirs = [root for root in value.atoms(sp.CRootOf) if not isinstance(root, Root) and root.is_real]
    return value.xreplace({root: ours(root) for root in theirs}) if theirs else value


def square_root(value: fmpq) -> sp.Expr:
    """The root of a rational, without the long search for square factors that SymPy makes in large numbers."""
    outside, inside = fmpz(1), fmpz(1)
    for factor, power in (value.p * value.q).factor_smooth(15, 0):
        if factor.is_square():
            factor, power = factor.isqrt(), 2 * power
        outside, inside = outside * factor ** (power // 2), inside * factor ** (power % 2)
    return rational(fmpq(outside, value.q)) * sp.sqrt(sp.Integer(int(inside))) if value else sp.S.Zero


def _collapse(expression: sp.Expr) -> sp.Expr:
    """Combine the roots of each field in a sum or product, and with them its rational part."""
    if not isinstance(expression, sp.Add | sp.Mul):
        return expression
    theirs = [root for root in expression.atoms(sp.CRootOf) if not isinstance(root, Root)]
    if twins := {
        root: part for root in theirs for part in expression.args if part == root and part is not root
    }:
        return expression.xreplace(twins)  # a user's equal root object cancels against ours
    fields: dict[Any, list[Any]] = {}
    others = []
    for part in expression.args:
        if isinstance(part, Root):
            fields.setdefault(part.element.field.key, []).append(part)
        else:
            others.append(part)
    # A coefficient stays outside of a longer product, so that like terms such as r*log(r) still cancel.
    if len(fields) == 1 and len(others) == 1 and others[0].is_Rational:
        next(iter(fields.values())).append(others.pop())
    if all(len(group) == 1 for group in fields.values()):
        return expression
    operation = operator.add if expression.is_Add else operator.mul
    for group in fields.values():
        elements = (part.element if isinstance(part, Root) else fmpq(part.p, part.q) for part in group)
        others.append(cast(Algebraic, reduce(operation, elements)).expression())
    return expression.func(*others)


hooks.on_arithmetic(Root, _collapse)
