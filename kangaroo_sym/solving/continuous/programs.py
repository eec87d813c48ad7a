"""Formulas as straight-line programs over real balls, complex balls and power series.

On complex arguments a program either returns values of an analytic function, or raises ValueError.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import sympy as sp
from flint import acb, acb_series, arb

from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.exact.balls import ball
from kangaroo_sym.solving.continuous.terms import loggamma


class Ratio(sp.Function):
    """`f(s) / s` for `Ratio(s, k)`, where `f` is `FLAT[k]`."""


def _log1p(s: sp.Expr) -> sp.Expr:
    return sp.log(1 + s)


def _expm1(s: sp.Expr) -> sp.Expr:
    return sp.exp(s) - 1


FLAT = (_log1p, _expm1, sp.sin, sp.atan, sp.tanh)  # each has |f(s) / s - 1| <= |s| where |s| < 1/4


def _leading(z: Any) -> Any:
    return (z.coeffs() or [acb(0)])[0] if isinstance(z, acb_series) else z


def _right(z: Any) -> Any:
    """`z`, if it is in the right half-plane, which no branch cut meets."""
    if not _leading(z).real > 0:
        raise ValueError
    return z


def _method(name: str, *arguments: Any) -> Callable[[Any], Any]:
    def apply(z: Any) -> Any:
        if not hasattr(z, name):
            raise ValueError
        return getattr(z, name)(*arguments)

    return apply


def _power(n: int, z: Any) -> Any:
    if n < 0:
        return 1 / _power(-n, z)
    if n == 1:
        return z
    half = _power(n // 2, z)
    return half * half * z if n % 2 else half * half


def _atan(z: Any) -> Any:
    if _leading(z).real.contains(0) and not abs(_leading(z).imag) < 1:
        raise ValueError
    return z.atan()


def _asin(z: Any) -> Any:
    return _atan(z / _right(1 - z * z).sqrt())


def _tanh(z: Any) -> Any:
    if isinstance(z, acb_series):
        side = -1 if _leading(z).real < 0 else 1
        return side * (2 / (1 + (-2 * side * z).exp()) - 1)
    return z.tanh()


def _disc(radius: Any) -> acb:
    return acb(arb(0, radius), arb(0, radius))


def _ratio(s: Any, kind: arb) -> Any:
    size = _leading(s).abs_upper()
    if isinstance(s, acb_series):
        if size < 0.125 and (size < 2**-20 or _leading(s).contains(0)):
            # By Cauchy's estimate on a circle of radius 1/8, the n-th Taylor coefficient is at most 8^n / 4.
            step, total = acb_series([0, *s.coeffs()[1:]], prec=s.prec), acb(0)
            for n in range(s.prec - 1, 0, -1):
                total = (total + _disc(8**n / 4)) * step
            return total + 1 + _disc(size)
    elif size < 0.25 and (isinstance(s, acb) or s.contains(0)):
        return 1 + (_disc(size) if isinstance(s, acb) else arb(0, size))
    function = FLAT[int(kind.unique_fmpz())]
    if function is _log1p:
        return (s.log1p() if isinstance(s, arb) else _right(1 + s).log()) / s
    if function is _expm1:
        return (s.expm1() if isinstance(s, arb) else s.exp() - 1) / s
    return _OPERATIONS[function](s) / s


_OPERATIONS: dict[Any, Callable[..., Any]] = {
    **{getattr(sp, name): _method(name) for name in ["exp", "sin", "cos", "tan", "erf", "erfc", "gamma"]},
    sp.log: lambda z: _right(z).log(),
    **dict.fromkeys([sp.loggamma, loggamma], lambda z: _right(z).lgamma()),
    sp.factorial: lambda z: (z + 1).gamma(),
    sp.sinh: lambda z: (z.exp() - (-z).exp()) / 2,
    sp.cosh: lambda z: (z.exp() + (-z).exp()) / 2,
    sp.tanh: _tanh,
    sp.atan: _atan,
    sp.asin: _asin,
    sp.acos: lambda z: arb.pi() / 2 - _asin(z),
    sp.besseli: lambda order, z: _method("bessel_i", order)(_right(z)),
    sp.besselk: lambda order, z: _method("bessel_k", order)(_right(z)),
    Ratio: _ratio,
}


class Program:
    """Evaluates `formulas` in `inputs`. Constants are taken at the precision at which the program is made."""

    def __init__(self, formulas: Sequence[sp.Expr], inputs: Sequence[sp.Expr]) -> None:
        self.inputs = inputs
        self.slots = {symbol: slot for slot, symbol in enumerate(inputs)}
        self.steps: list[tuple[Callable[..., Any] | arb, tuple[int, ...]]] = []
        self._constants: dict[sp.Expr, arb] = {}
        self.outputs = [self._slot(formula) for formula in formulas]

    def __call__(self, *columns: list[Any]) -> list[list[Any]]:
        """Each formula at each of several points, from a list of values for each input."""
        values, count = list(columns), len(columns[0])
        for operation, slots in self.steps:
            values.append(list(map(operation, *(values[k] for k in slots))) if slots else [operation] * count)
        return [values[slot] for slot in self.outputs]

    def _step(self, operation: Callable[..., Any] | arb, *slots: int) -> int:
        self.steps.append((operation, slots))
        return len(self.inputs) + len(self.steps) - 1

    def _slot(self, formula: sp.Expr) -> int:
        if formula not in self.slots:
            self.slots[formula] = self._compile(formula)
        return self.slots[formula]

    def _compile(self, formula: sp.Expr) -> int:
        if not formula.has(*self.inputs):
            return self._step(ball(formula, self._constants))
        if formula.is_Add or formula.is_Mul:
            slot, *others = map(self._slot, formula.args)
            for other in others:
                slot = self._step(operator.add if formula.is_Add else operator.mul, slot, other)
            return slot
        if formula.is_Pow and formula.exp.is_Integer:
            return self._step(partial(_power, int(formula.exp)), self._slot(formula.base))
        if formula.is_Pow:
            logarithm = self._slot(sp.log(formula.base, evaluate=False))
            return self._step(
                _OPERATIONS[sp.exp], self._step(operator.mul, logarithm, self._slot(formula.exp))
            )
        if formula.func is sp.polygamma and formula.args[0] == 0:
            return self._step(_method("digamma"), self._slot(formula.args[1]))
        is_bessel = isinstance(formula, sp.besseli | sp.besselk)
        if formula.func not in _OPERATIONS or (is_bessel and formula.args[0].has(*self.inputs)):
            raise PrecisionError(
                f"the digits of an integral of {formula.func.__name__}(...) cannot be proved."
            )
        return self._step(_OPERATIONS[formula.func], *map(self._slot, formula.args))
