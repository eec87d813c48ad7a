"""Inner integrals that are entire functions, though their usual forms have a 0/0 or a root at 0."""

from __future__ import annotations

import math
from functools import partial
from typing import TypeVar

import sympy as sp
from flint import acb, acb_series, arb

from kangaroo_sym.exact.numbers.analytic import Value
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.derived import derived
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.exact.numbers.programs import Primitive
from kangaroo_sym.numeric.precision import integer_in, precision

_BOUND_BITS = 48  # a series only bounds an integrand
_Ball = TypeVar("_Ball", arb, acb)


class Entire(Primitive):
    """The derivative of order `k` of an entire function, at `z`."""

    @staticmethod
    def at(k: int, z: _Ball) -> _Ball:
        raise NotImplementedError

    @staticmethod
    def at_zero(k: sp.Expr) -> sp.Expr:
        raise NotImplementedError

    @staticmethod
    def peak(z: arb | acb) -> arb:
        """A real point at which each derivative is at least as large as anywhere in a ball."""
        raise NotImplementedError

    @property
    def usual(self) -> sp.Expr:
        raise NotImplementedError

    @classmethod
    def eval(cls, k: sp.Expr, z: sp.Expr) -> sp.Expr | None:
        if not z.is_number:
            return None
        if z == 0:
            return cls.at_zero(k)
        return derived(fingerprint(cls.__name__, k, z), partial(cls._number, int(k), z), z)

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        return self.func(self.args[0] + 1, self.args[1])

    @classmethod
    def evaluate(cls, order: arb, z: Value) -> Value:
        k = integer_in(order)
        if isinstance(z, arb):
            return cls._enclosed(k, z)
        if isinstance(z, acb):
            return cls._enclosed(k, z)
        first, *rest = z.coeffs() or [acb(0)]
        step, total = acb_series([0, *rest], prec=z.prec), acb_series([0], prec=z.prec)
        with precision(_BOUND_BITS):
            slopes = [cls._enclosed(k + n, first) / math.factorial(n) for n in range(z.prec)]
        for slope in reversed(slopes):
            total = total * step + slope
        return total

    @classmethod
    def _enclosed(cls, k: int, z: _Ball) -> _Ball:
        if not z.is_finite():
            raise ValueError
        error = arb(0, (cls.at(k + 1, cls.peak(z)) * z.rad()).abs_upper())
        return cls.at(k, z.mid()) + (error if isinstance(z, arb) else acb(error, error))

    @classmethod
    def _number(cls, k: int, z: sp.Expr, bits: int) -> arb:
        with precision(bits + 16):
            return cls._enclosed(k, ball(z))


class Ramp(Entire):
    """The integral of `t^k exp(z t)` over the unit interval."""

    @staticmethod
    def at(k: int, z: _Ball) -> _Ball:
        return z.hypgeom_1f1(k + 1, k + 2) / (k + 1)

    @staticmethod
    def at_zero(k: sp.Expr) -> sp.Expr:
        return 1 / (k + 1)

    @staticmethod
    def peak(z: arb | acb) -> arb:
        return z.real.upper()

    @property
    def usual(self) -> sp.Expr:
        k, z = self.args
        value = (sp.exp(z) - 1) / z
        for n in range(1, k + 1):
            value = (sp.exp(z) - n * value) / z
        return value


class Wheel(Entire):
    """The derivatives of Bessel's `I_0(sqrt(z))`, whose Taylor coefficients are positive."""

    @staticmethod
    def at(k: int, z: _Ball) -> _Ball:
        return (z / 4).hypgeom_0f1(k + 1) / (math.factorial(k) * 4**k)

    @staticmethod
    def at_zero(k: sp.Expr) -> sp.Expr:
        return 1 / (sp.factorial(k) * 4**k)

    @staticmethod
    def peak(z: arb | acb) -> arb:
        return z.abs_upper()

    @property
    def usual(self) -> sp.Expr:
        k, z = self.args
        return sp.besseli(k, sp.sqrt(z)) / (2 * sp.sqrt(z)) ** k
