"""Statements that can hold only at special values of their parameters, at which some of them become dependent.

`P(a | b) = s` and `P(~a | b) = t` are independent for most values, and then they empty `b`. All formulas are for such
generic values, so the special ones are put in first.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import sympy as sp

from kangaroo_sym.domains.cells.symbolic.blocks import SymbolicBlock
from kangaroo_sym.domains.cells.symbolic.conditions import Given, conditions
from kangaroo_sym.domains.cells.system import Contradiction, System
from kangaroo_sym.errors import InfeasibleError, LimitError, UnsupportedError
from kangaroo_sym.exact.linear.scalars import exactly, expression, parameters_in
from kangaroo_sym.exact.linear.systems import Echelon
from kangaroo_sym.exact.parameters.signs import roots_of

_REFUSAL = "these statements can hold only at special values of the parameters. Give them values."


class Case(NamedTuple):
    """A system, once these equations between its parameters have been put in."""

    system: System
    equations: tuple[sp.Basic, ...] = ()


def possible_case(system: System, assumptions: Sequence[sp.Basic], givens: Sequence[Given]) -> Case | None:
    """The system itself, unless it is impossible for generic values. None if it is so for the special ones too."""
    if not any(parameters_in(row.table) for row in system.rows):
        return Case(system)
    if givens and not _is_emptied(system, givens):
        return Case(system)
    return _search(system, assumptions, givens)


def _search(system: System, assumptions: Sequence[sp.Basic], givens: Sequence[Given]) -> Case | None:
    if _may_hold(system, assumptions, givens):
        return Case(system)
    cases = []
    for point in _special_values(system):
        try:
            narrower = system.subs(point)
        except InfeasibleError:
            continue
        if case := _search(narrower, [assumption.subs(point) for assumption in assumptions], givens):
            equations = (*(sp.Eq(*pair) for pair in point.items()), *case.equations)
            cases.append(Case(case.system, equations))
    for widest in cases:
        if all(_implies(case, widest) for case in cases):
            return widest
    if cases:
        raise UnsupportedError(_REFUSAL)
    return None


def _implies(case: Case, other: Case) -> bool:
    values = [equation.args for equation in case.equations]
    return all(sp.expand((equation.lhs - equation.rhs).subs(values)) == 0 for equation in other.equations)


def _is_emptied(system: System, givens: Sequence[Given]) -> bool:
    """Whether, for generic values, the equations empty an event only with the statements that are given it."""

    def empties(rows: System, given: Given) -> bool:
        return bool(rows.equations(_room(rows)).fixed([given.event])[0] == 0)

    return any(
        empties(system, given)
        and not empties(system.with_rows(r for r in system.rows[1:] if r.origin not in given.origins), given)
        for given in givens
    )


def _room(system: System) -> np.ndarray:
    """The cells that the rows without parameters leave, or all if those conflict."""
    try:
        return SymbolicBlock(system).numeric.support.ravel()
    except Contradiction:
        return system.allowed


def _may_hold(system: System, assumptions: Sequence[sp.Basic], givens: Sequence[Given]) -> bool:
    if _is_emptied(system, givens):
        return False
    try:
        return conditions(system, assumptions, givens) is not sp.false
    except (UnsupportedError, LimitError):
        return True


def _special_values(system: System) -> Iterator[dict[sp.Symbol, sp.Expr]]:
    """Values of single parameters, among which are all those that make a pivot of the equations 0."""
    echelon, factors, room = Echelon(), set[sp.Expr](), _room(system)
    for row in (row for row in system.rows if not row.sense):
        values = np.broadcast_to(exactly(row.table), system.shape).ravel()[room]
        rest, target = echelon.reduce({k: value for k, value in enumerate(values) if value}, row.target)
        if rest:
            top = sp.numer(sp.factor(expression(rest[max(rest)])))
            factors |= {part.as_base_exp()[0] for part in sp.Mul.make_args(top) if part.free_symbols}
            echelon.add(rest, target)
    for factor in sp.ordered(factors):
        if not (points := list(roots_of(factor))):
            raise UnsupportedError(_REFUSAL)
        yield from points
