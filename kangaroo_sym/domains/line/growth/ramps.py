"""The integral of `t^k exp(z t)` over the unit interval. It is entire, though its elementary form is 0/0 at 0."""

from __future__ import annotations

import math
from functools import partial
from typing import cast

import sympy as sp
from flint import acb, acb_series, arb

from kangaroo_sym.exact.numbers.analytic import Value
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.derived import derived
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.exact.numbers.programs import Primitive
from kangaroo_sym.numeric.precision import integer_in, precision

_BOUND_BITS = 48  # a series only bounds an integrand


class Ramp(Primitive):
    """`Ramp(k, z)`, which is Kummer's `M(k + 1, k + 2, z) / (k + 1)`."""

    @classmethod
    def eval(cls, k: sp.Expr, z: sp.Expr) -> sp.Expr | None:
        if z == 0:
            return 1 / (k + 1)
        return derived(fingerprint("ramp", k, z), partial(_number, int(k), z), z) if z.is_number else None

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        return Ramp(self.args[0] + 1, self.args[1])

    @property
    def elementary(self) -> sp.Expr:
        k, z = self.args
        value = (sp.exp(z) - 1) / z
        for n in range(1, k + 1):
            value = (sp.exp(z) - n * value) / z
        return value

    @staticmethod
    def evaluate(power: arb, z: Value) -> Value:
        k = integer_in(power)
        if not isinstance(z, acb_series):
            return cast(Value, _enclosed(k, z))
        first, *rest = z.coeffs() or [acb(0)]
        step, total = acb_series([0, *rest], prec=z.prec), acb_series([0], prec=z.prec)
        with precision(_BOUND_BITS):
            slopes = [_enclosed(k + n, first) / math.factorial(n) for n in range(z.prec)]
        for slope in reversed(slopes):
            total = total * step + slope
        return total


def _at(k: int, z: arb | acb) -> arb | acb:
    return z.hypgeom_1f1(k + 1, k + 2) / (k + 1)


def _enclosed(k: int, z: arb | acb) -> arb | acb:
    """The slope is at most that at the greatest real part."""
    if not z.is_finite():
        raise ValueError
    error = arb(0, (_at(k + 1, z.real.upper()) * z.rad()).abs_upper())
    return _at(k, z.mid()) + (error if isinstance(z, arb) else acb(error, error))


def _number(k: int, z: sp.Expr, bits: int) -> arb:
    with precision(bits + 16):
        return cast(arb, _enclosed(k, ball(z)))
