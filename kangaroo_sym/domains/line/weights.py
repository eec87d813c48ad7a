"""`prior * exp(multipliers . features)`, written as a textbook would."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from kangaroo_sym.domains.gaussian.quadratic import completed_square
from kangaroo_sym.domains.line.supports.system import Decomposition, blocks_of, on
from kangaroo_sym.domains.line.supports.terms import ONE, Terms, combined, power_form
from kangaroo_sym.exact.forms.shortening import shortened
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber


def weight_of(layout: Decomposition, multipliers: Sequence[sp.Expr]) -> sp.Expr:
    """The weight up to a constant factor: for each block, the shortest of a few ways to write it."""
    system = layout.system
    exponent = system.exponent(combined(zip(multipliers, layout.vectors)))
    factors = []
    for block, support, prior, shares in zip(
        blocks_of(system.regions), layout.supports, layout.priors, layout.shares
    ):
        stated = _varying(
            combined(zip(multipliers, (_summands(share, support.variables) for share in shares)))
        )
        forms = [prior * power_form(stated, support)]
        if replace(system.regions[block[0]], known=support.known) == support:
            terms = _varying(on(exponent, block[0]))
            square = completed_square(support, terms)
            is_implicit = any(value.has(ImplicitNumber) for value in terms.values())
            forms = [power_form(terms, support), *([] if is_implicit else forms)]
            forms = forms if square is None else [sp.exp(square), *forms]
        factors.append(min(forms, key=sp.count_ops))
    return sp.Mul(*factors)


def _summands(formula: sp.Expr, variables: Sequence[sp.Symbol]) -> Terms:
    parts = []
    for summand in sp.Add.make_args(formula):
        coefficient, term = summand.as_independent(*variables, as_Add=False)
        parts.append((coefficient, _summands(term, variables) if term.is_Add else {term: ONE}))
    return combined(parts)


def _varying(terms: Terms) -> Terms:
    return {term: shortened(coefficient) for term, coefficient in terms.items() if term != 1}
