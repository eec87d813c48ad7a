"""A density that the user knows already."""

from __future__ import annotations

import sympy as sp

from kangaroo_sym.domains.line.law import Density
from kangaroo_sym.domains.line.supports.checks import points_for
from kangaroo_sym.domains.line.supports.system import rename
from kangaroo_sym.domains.line.supports.vanishing import vanishes
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.numbers.balls import value_at
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.probability.space import Space

_BITS = 128  # to which a mass with no closed form must be 1. The law is divided by it all the same.


def known_density(space: Space, formula: sp.Expr) -> Density:
    """Raises InputError unless the mass is 1."""
    law = Density(space, rename(formula, space))
    mass = law.total if law.has_total else sp.oo
    if mass == 1 or _cancels(mass - 1, law):
        law.total, law.density = sp.S.One, law.weight
    elif mass is sp.oo or not _seems_one(mass, law):
        raise InputError(
            f"the mass of this formula is {presented(mass)}, not 1. "
            "To rescale it, solve a Problem with it as the prior."
        )
    return law


def _cancels(gap: sp.Expr, law: Density) -> bool:
    return bool(gap.free_symbols) and not gap.has(sp.Integral, sp.Sum) and vanishes(gap, law.conditions)


def _seems_one(mass: sp.Expr, law: Density) -> bool:
    """By digits: with parameters, at a few values of them."""
    values = [mass.subs(point) for point in points_for(law.conditions, (mass,), law.variables)]
    with precision(_BITS):
        gaps = [value_at(value - 1, {}) for value in values]
    return bool(gaps) and all(gap.is_finite() and gap.contains(0) for gap in gaps)
