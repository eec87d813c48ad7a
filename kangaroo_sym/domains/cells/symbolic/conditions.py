"""The values of the parameters at which a problem on finitely many cells is possible."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.domains.cells.shape import linear_equations
from kangaroo_sym.domains.cells.symbolic.blocks import SymbolicBlocks
from kangaroo_sym.domains.cells.symbolic.clauses import is_impossible, simplified
from kangaroo_sym.domains.cells.system import Contradiction, Row, System
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.linear.scalars import entrywise, expression, is_rational, parameters_in
from kangaroo_sym.exact.parameters.signs import real_where

VANISHING_CASES = 256  # ways in which the weights of a symbolic prior can be 0


@dataclass
class Given:
    """The `event` of some conditional statements, and their positions."""

    event: np.ndarray
    origins: set[int]


def conditions(system: System, assumptions: Sequence[sp.Basic], givens: Sequence[Given]) -> sp.Basic:
    parts = [*assumptions, _admissible(system), _holds(system, givens)]
    for zeros, narrower in prior_zeros(system, assumptions):
        parts.append(sp.Or(*(sp.Ne(zero, 0) for zero in zeros), _holds(narrower, givens)))
    return simplified(sp.And(*parts))


def _admissible(system: System) -> sp.Basic:
    """That the numbers in the statements are real, and that no weight of the prior is negative."""
    tables = [system.targets(range(len(system.rows))), *(row.table for row in system.rows)]
    weights = set() if system.prior is None else set(map(expression, system.prior))
    formulas = {expression(value) for table in tables if not is_rational(table) for value in table.flat}
    real = (need.relation for need in real_where(sp.Tuple(*(formulas | weights))))
    return sp.And(*real, *(w >= 0 for w in weights if w.free_symbols))


def prior_zeros(system: System, assumptions: Sequence[sp.Basic]) -> Iterator[tuple[list[sp.Expr], System]]:
    """Each set of factors of a symbolic prior that may be 0 at once, smallest first, and the system there."""
    if system.prior is None or not parameters_in(system.prior):
        return
    factors = entrywise(_vanishing_factors, system.prior)
    known = simplified(sp.And(*assumptions, _admissible(system)))
    candidates = list(sp.ordered(set().union(*factors)))
    cases: list[list[int]] = [[]]
    for case in cases:  # which grows
        for k in range(case[-1] + 1 if case else 0, len(candidates)):
            zeros = [candidates[i] for i in (*case, k)]
            if not is_impossible([known, *(sp.Eq(zero, 0) for zero in zeros)]):
                limits.check(
                    len(cases), VANISHING_CASES, "or more sets of the prior's cells can be 0 together"
                )
                cases.append([*case, k])
                allowed = system.allowed & [own.isdisjoint(zeros) for own in factors]
                yield zeros, system.with_rows(system.rows[1:], allowed)


def _vanishing_factors(weight: object) -> set[sp.Expr]:
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(sp.factor(expression(weight))))
    return {base for base, exponent in powers if base.free_symbols and not exponent.is_negative}


def _holds(system: System, givens: Sequence[Given]) -> sp.Basic:
    """A conditional statement needs its event to be possible, unless the other statements rule that event out."""
    parts = [_feasible(system)]
    for given in givens:
        others = system.with_rows(row for row in system.rows[1:] if row.origin not in given.origins)
        if (
            parts[0] is sp.false
            or linear_equations(others, system.allowed).fixed([given.event])[0] is not None
        ):
            continue
        occurs = Row(given.event, fmpq(0), 1, strict=True)
        try:
            ruled_out = sp.Not(_feasible(others.with_rows([*others.rows[1:], occurs])))
        except UnsupportedError:  # the answer is then claimed only where the event occurs
            ruled_out = sp.false
        parts.append(sp.Or(_feasible(system.with_rows([*system.rows[1:], occurs])), ruled_out))
    return sp.And(*parts)


def _feasible(system: System) -> sp.Basic:
    if not system.allowed.any():
        return sp.false
    try:
        return SymbolicBlocks(system, ()).conditions()
    except Contradiction:
        return sp.false
