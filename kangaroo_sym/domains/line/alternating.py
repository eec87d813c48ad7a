"""Means of a series with powers such as `a^k`, whose base may be negative and so have no logarithm."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import sympy as sp

from kangaroo_sym.domains.line.integrals.integration import Total
from kangaroo_sym.domains.line.integrals.table import ZERO, substituted
from kangaroo_sym.exact.parameters.signs import NONZERO, needs_of


def as_power_series(
    formula: sp.Expr, bases: Sequence[sp.Expr], expect: Callable[[sp.Expr], Total]
) -> Total | None:
    """The mean from that for positive bases. It is a power series in them, so its closed form carries over.

    That is by the identity theorem, so the closed form must be analytic where the bases are 0.
    """
    dummies = {base: sp.Dummy("base", positive=True) for base in bases}
    powers = {
        p: dummies[p.base] ** p.exp
        for p in formula.atoms(sp.Pow)
        if p.base in dummies and not p.exp.is_number
    }
    unknowns = {power: sp.Dummy() for power in powers}
    if not formula.xreplace(unknowns).is_polynomial(*unknowns.values()):
        return None
    value, conditions, _ = expect(formula.xreplace(powers))
    at_zero = dict.fromkeys(dummies.values(), ZERO)
    needs = (
        need for part in sp.postorder_traversal(value) for need in needs_of(part) if need.signs != NONZERO
    )
    if value.has(sp.Sum, sp.oo, -sp.oo, sp.nan) or any(
        need.formula.has(*at_zero) and need.formula.xreplace(at_zero) == 0 for need in needs
    ):
        return None
    sizes = conditions.at(partial(substituted, {dummy: abs(base) for base, dummy in dummies.items()}))
    value = value.xreplace({dummy: base for base, dummy in dummies.items()})
    return None if sizes.is_impossible or value.has(sp.nan, sp.zoo) else Total(value, sizes)
