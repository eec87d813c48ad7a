"""Identities for implicit numbers, and formulas in them as single numbers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import sympy as sp
from flint import arb

from kangaroo_sym.exact.balls import ball
from kangaroo_sym.exact.numbers import ImplicitNumber, fingerprint
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.solving.continuous.pieces import Piece, Plane


def identity(*parts: Any) -> str:
    """A fingerprint of formulas, regions and containers of them."""

    def spelled(part: Any) -> Any:
        if isinstance(part, sp.Basic):
            return sp.srepr(part.xreplace({n: sp.Symbol(n.identity) for n in part.atoms(ImplicitNumber)}))
        if isinstance(part, Piece | Plane):
            return spelled(list(vars(part).values()))
        if isinstance(part, dict):
            return sorted(map(repr, spelled(list(part.items()))))
        return [spelled(item) for item in part] if isinstance(part, list | tuple) else part

    return fingerprint(spelled(parts))


def as_one_number(value: sp.Expr) -> sp.Expr:
    """A formula in implicit numbers as one, which prints as its digits."""
    if value.is_Atom or not value.is_number or not value.has(ImplicitNumber) or value.has(sp.oo, -sp.oo):
        return value
    return derived(identity(value), partial(_value, value), value)


def derived(
    name: str, compute: Callable[[int], arb], source: sp.Basic, proved: bool = True
) -> ImplicitNumber:
    """A number that is computed from those in `source`, and is as well proved as they are."""
    proved = proved and all(number.proved for number in source.atoms(ImplicitNumber))
    return ImplicitNumber(name, compute, partial(_equations, source), proved)


def _value(value: sp.Expr, bits: int) -> arb:
    with precision(bits + 8):
        return ball(value)


def _equations(value: sp.Basic) -> tuple[sp.Basic, ...]:
    return tuple(
        dict.fromkeys(e for number in sp.ordered(value.atoms(ImplicitNumber)) for e in number.equations)
    )
