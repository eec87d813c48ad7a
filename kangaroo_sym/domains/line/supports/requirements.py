"""What a weight and features ask of their parameters: to be real, and for the weight not to be negative."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import sympy as sp

from kangaroo_sym.domains.line.growth.charts import is_regular
from kangaroo_sym.domains.line.supports.checks import refuse_negative
from kangaroo_sym.domains.line.supports.cutting import singularities
from kangaroo_sym.domains.line.supports.extremes import turning_points
from kangaroo_sym.domains.line.supports.pieces import Piece, Polytope, Support
from kangaroo_sym.domains.line.supports.polytopes import corner_values
from kangaroo_sym.domains.line.supports.samples import BITS, places
from kangaroo_sym.domains.line.supports.terms import ONE, over_a_kernel
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.numbers.balls import value_at
from kangaroo_sym.exact.parameters.conditions import Conditions
from kangaroo_sym.exact.parameters.signs import (
    NONNEGATIVE,
    NONZERO,
    NULL,
    Condition,
    Signs,
    needs_of,
    real_where,
)
from kangaroo_sym.numeric.precision import precision


def required(region: Support, weight: sp.Expr, features: Sequence[sp.Expr]) -> Conditions:
    """What is known on a region, with what smooth formulas need there."""
    whole = sp.Tuple(weight, *features)
    known = region.known & real_where(whole, region.variables)
    if (
        isinstance(region, Polytope)
        and not region.cuts
        and weight.is_Add
        and (values := corner_values(weight, region))
    ):
        return known & [*(Condition(value, NONNEGATIVE) for value in values), sp.Add(*values)]
    if not isinstance(region, Piece):
        return known & [weight.as_independent(*region.variables, as_Add=False)[0]]
    needs = [need for part in sp.postorder_traversal(whole) for need in needs_of(part)]
    needs += [
        Condition(f.args[0] + int(isinstance(f, sp.factorial))) for f in weight.atoms(sp.gamma, sp.factorial)
    ]
    needs = [need for need in needs if need.signs != NONZERO and need.formula.has(region.x)]
    for formula, signs in dict.fromkeys([*needs, Condition(weight, NONNEGATIVE)]):
        if not known.is_impossible and (region.parameters or formula.free_symbols - {region.x}):
            # Single points of an interval have no mass, so a formula may be 0 at those.
            known &= _of_sign(
                formula, signs if region.discrete else NONNEGATIVE, replace(region, known=known)
            )
    return region.known & [region.emptiness] if known.is_impossible and region.may_be_empty else known


def _of_sign(formula: sp.Expr, signs: Signs, piece: Piece) -> Iterator[Condition | sp.Basic]:
    """That a formula has these signs on a piece, and is not 0 throughout."""
    x, rest = piece.x, ONE
    for factor in sp.Mul.make_args(formula):
        base, power = factor.args if factor.is_Pow else (factor, ONE)
        if not factor.has(x):
            yield Condition(base, NONZERO)
        if power.is_odd and not isinstance(base, sp.exp):
            rest *= piece.sign_of(base) or base
    if not rest.has(x):
        yield Condition(rest)
        return
    try:
        values = extreme_values(over_a_kernel(rest, x)[1], piece)
        yield from (Condition(value, signs if is_taken else NONNEGATIVE) for value, is_taken in values)
        if not piece.may_be_empty:
            yield Condition(sp.Add(*(value for value, _ in values)))
    except UnsupportedError:
        below = sp.Piecewise((rest, sp.Lt(rest, 0, evaluate=False)), (0, True), evaluate=False)
        total = (sp.Sum if piece.discrete else sp.Integral)(below, (x, piece.low, piece.high))
        yield sp.Eq(total, 0, evaluate=False)


def extreme_values(formula: sp.Expr, piece: Piece) -> list[tuple[sp.Expr, bool]]:
    """A formula's values at the ends and turning points, each with whether it is taken.

    For a limit that is infinite there is a formula of its sign.
    """
    x = piece.x
    places = [end for end in (piece.low, piece.high) if not end.is_infinite]
    found = [(formula.xreplace({x: place}), True) for place in places + turning_points(formula, piece)]
    found += [(_far_out(formula, x, end), False) for end in (piece.low, piece.high) if end.is_infinite]
    if any(value.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.AccumBounds) for value, _ in found):
        raise UnsupportedError(f"the range of {formula} is not known.")
    return found


def _far_out(formula: sp.Expr, x: sp.Symbol, end: sp.Expr) -> sp.Expr:
    if formula.is_polynomial(x):
        polynomial = sp.Poly(formula, x)
        return polynomial.LC() * sp.sign(end) ** polynomial.degree()
    constant, varying = formula.as_independent(x, as_Add=True)
    scale, shape = varying.as_independent(x, as_Add=False)
    if any(
        part.has(x) and part.free_symbols - {x} for part in shape.atoms(sp.Add)
    ):  # SymPy has oo + a*oo = oo
        raise UnsupportedError(f"the limit of {formula} depends on parameters.")
    limit = shape.xreplace({x: end})
    return scale * sp.sign(limit) if limit in (sp.oo, -sp.oo) else constant + scale * limit


def require_nonnegative(weight: sp.Expr, piece: Piece) -> None:
    """Prove by balls that those factors of a weight keep their sign whose zeros cannot be listed."""
    for base, found in singularities((weight,), piece):
        is_numeric = not piece.parameters and base.free_symbols == {piece.x}
        if found is None and is_numeric and not _keeps_its_sign(base, piece):
            with precision(BITS):
                for place in places(piece, {}, 2000):
                    refuse_negative(weight, {piece.x: place}, piece.x)
            raise UnsupportedError(f"{base} could not be proved to keep its sign on the support.")


@lru_cache(maxsize=256)
def _keeps_its_sign(base: sp.Expr, piece: Piece) -> bool:
    if len(piece.signs_of(base) - NULL) == 1:
        return True
    side = piece.sign_of(base)
    with precision(BITS):
        values = (value_at(base, {piece.x: place}) for place in places(piece, {}, 24))
        if not side or any(side * value < 0 for value in values):
            return False
    return is_regular(piece, (sp.log(side * base),))
