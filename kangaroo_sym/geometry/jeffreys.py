"""Jeffreys's prior: the volume of a Fisher metric, as a distribution over its coordinates."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp

from kangaroo_sym.domains.line.law import Density
from kangaroo_sym.domains.line.supports.system import rename
from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.forms.shortening import factored
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.space import Space


def jeffreys_prior(
    metric: sp.ImmutableMatrix, coordinates: Sequence[sp.Symbol], known: Conditions
) -> Distribution:
    """`known` says where the coordinates range."""
    if (determinant := factored(metric.det())) == 0:
        raise InputError("there is no Jeffreys prior: the metric's determinant is 0.")
    volume = known.resolved(_root(determinant, known))
    clauses = sp.And.make_args(known.truth)
    try:
        space = Space({x.name: _range(x, [c for c in clauses if c.has(x)]) for x in coordinates})
        others = NOTHING & (clause for clause in clauses if not clause.has(*coordinates))
        law = Density(space, rename(volume, space), (), others)
        is_proper = law.has_total
    except UnsupportedError as error:
        raise UnsupportedError(f"Jeffreys's prior is proportional to {volume}, but {error}") from error
    if not is_proper:
        raise InputError(
            f"Jeffreys's prior is improper: it is proportional to {volume}, which has no finite integral."
        )
    return Distribution.of(law, space)


def _root(product: sp.Expr, known: Conditions) -> sp.Expr:
    """Positive factors get roots of their own, so that independent coordinates stay apart."""
    root, rest = sp.S.One, sp.S.One
    for factor in sp.Mul.make_args(product):
        base, power = factor.as_base_exp()
        if (side := known.sign(base)) in (1, -1) and (side == 1 or power.is_Integer):
            root, rest = root * (side * base) ** (power / 2), rest * sp.Integer(side) ** power
        else:
            rest *= factor
    return root * sp.sqrt(rest)


def _range(x: sp.Symbol, clauses: list[sp.Basic]) -> sp.Interval:
    """A single point that is left out has no mass."""
    low, high = sp.S.Zero if x.is_nonnegative else -sp.oo, sp.S.Zero if x.is_nonpositive else sp.oo
    for clause in clauses:
        slope = (gap := clause.lhs - clause.rhs).diff(x) if clause.is_Relational else sp.S.Zero
        if not slope.is_Rational or slope == 0 or clause.free_symbols != {x} or isinstance(clause, sp.Eq):
            raise UnsupportedError(f"its domain is not known to be a box: it has {clause}.")
        if not isinstance(clause, sp.Ne):
            end, is_low = -gap.subs(x, 0) / slope, bool(slope > 0) == isinstance(clause, sp.Gt | sp.Ge)
            low, high = (sp.Max(low, end), high) if is_low else (low, sp.Min(high, end))
    return sp.Interval.open(low, high)
