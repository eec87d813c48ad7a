"""Whether a closed-form result is 0 where some conditions hold."""

from __future__ import annotations

import sympy as sp

from kangaroo_sym.domains.line.supports.checks import points_for
from kangaroo_sym.domains.line.supports.samples import BITS, balls
from kangaroo_sym.exact.forms.normal_form import normal
from kangaroo_sym.exact.forms.shortening import factored, shortened
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.balls import value_at
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.exact.parameters.signs import POSITIVE
from kangaroo_sym.numeric.precision import precision


def vanishes(value: sp.Expr, known: Conditions = NOTHING) -> bool:
    """Whether algebra shows that a formula is 0 wherever some conditions hold."""
    if value == 0:
        return True
    if not _may_vanish(value, known):
        return False
    value = known.resolved(shortened(value))
    sides = {s: known.sign(s) for s in value.free_symbols}
    value = value.xreplace(
        {s: k * sp.Dummy(positive=True) if k else sp.Dummy(real=True) for s, k in sides.items()}
    )
    value = normal(sp.expand_log(sp.expand_func(normal(value))))
    return bool(value == 0 or factored(sp.powsimp(value)) == 0)


def vanishing(value: sp.Expr, known: Conditions) -> Conditions | None:
    """The conditions, with as few parameters made positive as it takes to show that a formula is 0."""
    free = [s for s in sp.ordered(value.free_symbols) if known.signs(s) > POSITIVE]
    if not vanishes(value, known & free):
        return known if free and vanishes(value, known) else None
    for symbol in list(free):
        if vanishes(value, known & (other for other in free if other != symbol)):
            free.remove(symbol)
    return known & free


def _may_vanish(value: sp.Expr, known: Conditions) -> bool:
    """A test at a few points, which spares the algebra for most formulas that are not 0."""
    points = points_for(known, [value], ())
    for bits in (BITS,) if value.has(ImplicitNumber) else (BITS, 8 * BITS):
        with precision(bits):
            if not all(value_at(value, balls(point)).contains(0) for point in points):
                return False
    return True
