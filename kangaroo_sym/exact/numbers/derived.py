"""Formulas in implicit numbers as single numbers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import sympy as sp
from flint import arb

from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.numeric.refinable import Refinable


def as_one_number(value: sp.Expr) -> sp.Expr:
    """A formula in implicit numbers as one, which prints as its digits."""
    if value.is_Atom or not value.is_number or not value.has(ImplicitNumber) or value.has(sp.oo, -sp.oo):
        return value
    return derived(
        fingerprint(value), partial(Refinable[arb](step=32).at, compute=partial(_value, value)), value
    )


def derived(identity: Identity, compute: Callable[[int], arb], source: sp.Basic) -> ImplicitNumber:
    """A number that is computed from those in `source`, and has their equations."""
    return ImplicitNumber(identity, compute, partial(_equations, source))


def _value(value: sp.Expr, bits: int) -> arb:
    with precision(bits + 8):
        return ball(value)


def _equations(value: sp.Basic) -> tuple[sp.Basic, ...]:
    return tuple(
        dict.fromkeys(e for number in sp.ordered(value.atoms(ImplicitNumber)) for e in number.equations)
    )
