"""Asymptotic series of special functions, and their remainders, which as differences would cancel.

Where `|arg z| <= pi/4`, each series errs by less than the first term that is left out (Whittaker and Watson 12.33,
DLMF 7.12). For a positive `z` the error has that term's sign.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, TypeVar, cast

import sympy as sp
from flint import acb, arb

from kangaroo_sym.domains.line.supports.terms import ONE, loggamma
from kangaroo_sym.exact.numbers.analytic import Value, leading, whole_power
from kangaroo_sym.exact.numbers.balls import working_bits
from kangaroo_sym.exact.numbers.programs import Primitive, Program, unknown
from kangaroo_sym.numeric.precision import integer_in

_Kind = TypeVar("_Kind", bound=Value)


class Tail(NamedTuple):
    """`function(z) = leading(z) + unit(z) * r`, where `r` has the terms `coefficient(n) / z^(2n - shift)`."""

    function: Callable[[sp.Expr], sp.Expr]
    leading: Callable[[sp.Expr], sp.Expr]
    unit: Callable[[sp.Expr], sp.Expr]
    coefficient: Callable[[int], arb]
    shift: int = 1

    def term(self, n: int, s: _Kind) -> _Kind:
        return cast(_Kind, self.coefficient(n) * whole_power(2 * n - self.shift, s))


def _gauss(z: sp.Expr) -> sp.Expr:
    return sp.exp(-(z**2)) / (z * sp.sqrt(sp.pi))


def _stirling(z: sp.Expr) -> sp.Expr:
    return (z - ONE / 2) * sp.log(z) - z + sp.log(2 * sp.pi) / 2


TAILS = (
    Tail(loggamma, _stirling, lambda z: ONE, lambda n: arb.bernoulli(2 * n) / (2 * n * (2 * n - 1))),
    Tail(
        sp.digamma,
        lambda z: sp.log(z) - 1 / (2 * z),
        lambda z: 1 / z,
        lambda n: -arb.bernoulli(2 * n) / (2 * n),
    ),
    Tail(sp.trigamma, lambda z: 1 / z + 1 / (2 * z**2), lambda z: 1 / z**2, lambda n: arb.bernoulli(2 * n)),
    Tail(sp.erfc, _gauss, _gauss, lambda n: arb.fac_ui(2 * n) / arb.fac_ui(n) / (-4) ** n, shift=0),
)
_MOST_TERMS = 12


class Remainder(Primitive):
    """What `TAILS[k]` leaves over at `z = 1 / s`: `Remainder(k, s)`."""

    is_number = False

    @staticmethod
    def evaluate(kind: arb, s: Value) -> Value:
        index, at = integer_in(kind), acb(leading(s))
        size = at.abs_upper()
        margin = at.abs_lower() / 16
        if size < 2**-5 and at.real - abs(at.imag) > 2 * margin:
            # A box only bounds an integrand, and needs few digits.
            count = math.ceil(working_bits() / -float(size.log()) / 2) + 1 if isinstance(s, arb) else 2
            if count <= _MOST_TERMS:
                tail = TAILS[index]
                error = abs(tail.term(count + 1, size + margin))
                return sum((tail.term(n, s) for n in range(1, count + 1)), unknown(s, error, margin))
        return _as_a_difference(index, working_bits())([s])[0][0]


@lru_cache(maxsize=32)
def _as_a_difference(index: int, bits: int) -> Program:
    tail, s = TAILS[index], sp.Dummy()
    return Program([(tail.function(1 / s) - tail.leading(1 / s)) / tail.unit(1 / s)], [s])
