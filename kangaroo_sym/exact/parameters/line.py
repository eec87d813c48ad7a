"""Rational relations in a single parameter, decided by their real roots."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import sympy as sp
from sympy.core.relational import Relational

from kangaroo_sym.exact.linear.scalars import scalar
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.parameters.signs import RELATIONS

Clause = tuple[Relational, ...]  # one of these must hold


def on_the_line(clauses: Sequence[Clause], x: sp.Symbol) -> list[Clause]:
    """A clause for each stretch of the line on which `clauses` fail. No sign changes between adjacent roots."""
    quotients = {
        one: [sp.Poly(part, x) for part in sp.together(one.lhs - one.rhs).as_numer_denom()]
        for clause in clauses
        for one in clause
    }
    factors = {f for pair in quotients.values() for part in pair for f, _ in part.factor_list()[1]}
    factor_of = {root: factor for factor in factors for root in factor.real_roots()}
    roots = sorted(factor_of, key=scalar)

    def holds_at(point: sp.Expr) -> bool:
        def side(part: sp.Poly) -> int:
            is_root = point in factor_of and part.rem(factor_of[point]).is_zero
            return 0 if is_root else sign(part.as_expr().xreplace({x: point}))

        signs = {one: (side(top), side(bottom)) for one, (top, bottom) in quotients.items()}
        return all(
            any(signs[one][1] and signs[one][0] * signs[one][1] in RELATIONS[type(one)] for one in clause)
            for clause in clauses
        )

    # The stretches are the roots and the gaps between them, each as its two ends.
    ends = [-sp.oo, *(root for root in roots for _ in range(2)), sp.oo]
    found: list[Clause] = []
    for holds, run in itertools.groupby(itertools.pairwise(ends), lambda pair: holds_at(_between(*pair))):
        stretches = list(run)
        (low, second), (last, high) = stretches[0], stretches[-1]
        if not holds and low == high:
            found.append((sp.Ne(x, low, evaluate=False),))
        elif not holds:
            below = [(sp.Lt if low == second else sp.Le)(x, low, evaluate=False)] if low.is_finite else []
            above = [(sp.Gt if last == high else sp.Ge)(x, high, evaluate=False)] if high.is_finite else []
            found.append((*below, *above))
    return found


def _between(low: sp.Expr, high: sp.Expr) -> sp.Expr:
    if low.is_finite and high.is_finite:
        return low if low == high else (low + high) / 2
    return low + 1 if low.is_finite else high - 1 if high.is_finite else sp.S.Zero
