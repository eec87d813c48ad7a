"""A principle as a user names or writes it."""

from __future__ import annotations

import sympy as sp

from kangaroo_sym.domains.principles import NAMED, Principle
from kangaroo_sym.errors import InputError
from kangaroo_sym.language.suggestions import suggestion
from kangaroo_sym.probability.distribution import Distribution


def read_principle(principle: object, prior: Distribution | None) -> Principle:
    if isinstance(principle, str):
        if principle not in NAMED:
            raise InputError(f"there is no principle {principle!r}. {suggestion(principle, NAMED)}")
        return NAMED[principle]
    if not (
        isinstance(principle, sp.Lambda)
        and len(principle.variables) == 1
        and isinstance(principle.expr, sp.Expr)
    ):
        raise InputError(f"a principle is one of {', '.join(NAMED)}, or a SymPy Lambda of one cell.")
    from kangaroo_sym.domains.custom_principle import custom_principle

    return custom_principle(principle, prior)
