"""Formulas as straight-line programs over real balls, complex balls and power series.

On complex arguments a program either returns values of an analytic function, or raises ValueError.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from flint import acb, acb_series, arb

from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.exact.numbers.analytic import Value, leading, right, whole_power
from kangaroo_sym.exact.numbers.balls import ball, working_bits
from kangaroo_sym.exact.numbers.functions import function_of
from kangaroo_sym.numeric.precision import integer_in


class Primitive(sp.Function):
    """A function of the package's own, which programs take as one step."""

    evaluate: Callable[..., Value]


def unknown(s: Value, size: arb, margin: arb | float) -> Value:
    """Any analytic function of `s` that is below `size` within `margin` of it, by Cauchy's estimate."""
    if isinstance(s, arb):
        return arb(0, size.upper())
    if isinstance(s, acb):
        return acb(arb(0, size.upper()), arb(0, size.upper()))
    step, total = acb_series([0, *s.coeffs()[1:]], prec=s.prec), acb(0)
    for n in range(s.prec - 1, -1, -1):
        total = total * step + unknown(acb(0), size / arb(margin) ** n, margin)
    return total


def _log1p(s: sp.Expr) -> sp.Expr:
    return sp.log(1 + s)


def _expm1(s: sp.Expr) -> sp.Expr:
    return sp.exp(s) - 1


# Each has |f(s) / s - 1| <= |s| where |s| < 1/4.
FLAT: tuple[Any, ...] = (_log1p, _expm1, sp.sin, sp.atan, sp.tanh)


def _analytic(kind: type) -> Callable[..., Any]:
    function = function_of(kind)
    if function is None or function.analytic is None:
        raise PrecisionError(f"the digits of an integral of {kind.__name__}(...) cannot be proved.")
    return function.analytic


class Ratio(Primitive):
    """`f(s) / s` for `Ratio(s, k)`, where `f` is `FLAT[k]`."""

    @staticmethod
    def evaluate(s: Value, kind: arb) -> Value:
        size = leading(s).abs_upper()
        if isinstance(s, acb_series):
            if size < 0.125 and (size < 2**-20 or leading(s).contains(0)):
                slopes = unknown(s, arb(0.25), 0.125).coeffs()[1:]
                return acb_series([1 + unknown(acb(0), size, 1), *slopes], prec=s.prec)
        elif size < 0.25 and (isinstance(s, acb) or s.contains(0)):
            return 1 + unknown(s, size, 1)
        function = FLAT[integer_in(kind)]
        if function is _log1p:
            return (s.log1p() if isinstance(s, arb) else right(1 + s).log()) / s
        if function is _expm1:
            return (s.expm1() if isinstance(s, arb) else s.exp() - 1) / s
        return _analytic(function)(s) / s


class Program:
    """`ball` for many points. Constants are taken at the precision at which the program is made.

    One that is not `analytic` takes real balls alone, and all that `ball` does.
    """

    def __init__(self, formulas: Sequence[sp.Expr], inputs: Sequence[sp.Expr], analytic: bool = True) -> None:
        self.inputs, self.analytic = inputs, analytic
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
            return self._step(partial(whole_power, int(formula.exp)), self._slot(formula.base))
        if isinstance(formula, Variance):
            return self._step(formula.compiled(), self._slot(formula.args[0]))
        if not self.analytic:
            is_call = formula.is_Pow or function_of(type(formula))
            parts = [part for part in (formula.args if is_call else self.inputs) if part.has(*self.inputs)]
            return self._step(partial(_by_ball, formula, parts), *map(self._slot, parts))
        if formula.is_Pow:
            logarithm = self._slot(sp.log(formula.base, evaluate=False))
            return self._step(_analytic(sp.exp), self._step(operator.mul, logarithm, self._slot(formula.exp)))
        operation = formula.evaluate if isinstance(formula, Primitive) else _analytic(type(formula))
        return self._step(operation, *map(self._slot, formula.args))


def _by_ball(formula: sp.Expr, parts: Sequence[sp.Expr], *values: arb) -> arb:
    return ball(formula, dict(zip(parts, values)))


class Variance(sp.Function):
    """`Variance(z, values, weights)` is that of the values under the weights times `exp(z * values)`."""

    def compiled(self) -> Callable[[Value], Value]:
        """Measured from the likeliest value, no large terms cancel and no phases turn fast."""
        values, weights = (np.array(list(map(ball, part)), dtype=object) for part in self.args[1:])
        rough, heights, spread = (
            values.astype(float),
            np.log(weights).astype(float),
            np.ptp(values.astype(float)),
        )
        depth = working_bits()  # in nats

        def evaluate(z: Value) -> Value:
            if isinstance(z, acb_series):
                raise ValueError
            scores = heights + float(z.real) * rough
            top, second = np.argsort(-scores)[:2]
            # The others weigh less than exp(1 - depth) times the second, with a margin for the floats.
            slack = 2 * float(z.real.rad()) * spread + 1e-12 * np.abs([*heights, *scores]).max()
            is_kept = ~(scores < scores[second] - depth - slack)
            offsets = values[is_kept] - values[top]
            masses = weights[is_kept] * np.exp(offsets * z)
            rest = (~is_kept).sum().item() * (
                weights[second] * ((values[second] - values[top]) * z).exp()
            ).abs_upper()
            sizes = (rest * arb(1 - depth).exp() * arb(2 * spread) ** k for k in range(3))
            sums = masses.sum(), masses @ offsets, (masses * offsets) @ offsets
            total, first, square = (part + unknown(z, size, 1) for part, size in zip(sums, sizes))
            return square / total - whole_power(2, first / total)

        return evaluate
