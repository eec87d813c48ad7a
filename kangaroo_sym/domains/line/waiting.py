"""Multipliers with no formula in the parameters. They are solved for once those have values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cmp_to_key, partial

import sympy as sp
from sympy.logic.boolalg import BooleanFunction
from sympy.printing.latex import LatexPrinter
from sympy.printing.pretty.pretty import PrettyPrinter
from sympy.printing.str import StrPrinter

from kangaroo_sym.caching import cached
from kangaroo_sym.domains.line.equations import Equations
from kangaroo_sym.domains.line.growth.charts import ends_of
from kangaroo_sym.domains.line.integrals.integration import mean_equations
from kangaroo_sym.domains.line.law import Density
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.domains.line.supports.requirements import extreme_values
from kangaroo_sym.domains.line.supports.system import Decomposition, MomentSystem, blocks_of
from kangaroo_sym.domains.line.supports.zeros import order
from kangaroo_sym.domains.line.weights import weight_of
from kangaroo_sym.domains.principles import ENTROPY
from kangaroo_sym.domains.protocol import Domain, NoValues, Row
from kangaroo_sym.domains.waiting import Question, Unsolved, Waiting
from kangaroo_sym.errors import InfeasibleError, NoMaximumError, UnsupportedError
from kangaroo_sym.exact.linear.scalars import expression
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.exact.parameters.signs import Condition, Signs


class UnsolvedDensity(Unsolved[sp.Expr]):
    """`face` holds the equations among the rows."""

    def __init__(self, domain: Domain[sp.Expr], rows: Sequence[Row[sp.Expr]], face: Equations) -> None:
        super().__init__(domain, rows, ENTROPY)
        self.face = face
        self._equal = [row for row in rows if not row.sense]
        self._free = [*self.independent, *(row for row in rows if row.sense)]

    @property
    def independent(self) -> list[Row[sp.Expr]]:
        return [row for k, row in enumerate(self._equal) if k not in self.face.span.clashes]

    @cached
    def _layout(self) -> Decomposition:
        return Decomposition(
            self.face.space, [row.feature for row in self._free], self.face.prior, self.face.known
        )

    def _shares(self, multiplier: Callable[[int], sp.Expr]) -> list[sp.Expr]:
        """Each row's part of its statement's multiplier. The sign of that tells which end of a range is active."""
        shares = []
        for row in self._free:
            value = multiplier(row.origin)
            if other := next((r for r in self._free if r.origin == row.origin and r is not row), None):
                is_alike = other.feature == row.feature
                value = value * int(row.sense > 0) if is_alike else (value + row.sense * abs(value)) / 2
            shares.append(value)
        return shares

    @cached
    def equations(self) -> tuple[sp.Basic, ...]:
        layout, targets = self._layout, tuple(expression(row.target) for row in self._free)
        system = replace(layout.system, features=tuple(layout.vectors), targets=targets)
        means = mean_equations(system, self._shares(self.name))
        return tuple(row.relation(mean.lhs) for row, mean in zip(self._free, means))

    @cached
    def law(self) -> Density:
        face, shares = self.face, self._shares(self.number)
        known = self._layout.conditions & _solvable_where(
            face.system, len(self._equal) == len(self.rows), self.number(self._free[0].origin)
        )
        if known.is_impossible:
            raise NoValues(row.origin for row in self.rows)
        law = Density(face.space, weight_of(self._layout, shares), face.equations, known)
        if not law.has_total:
            raise UnsupportedError(
                "any maximum has infinite multipliers, and no formula. Give the parameters values."
            )
        return law

    def multipliers(self) -> dict[int, sp.Expr]:
        infinite = {self._equal[k].origin: value for k, value in self.face.runaway.items()}
        return {row.origin: self.number(row.origin) for row in self._free} | infinite


def _solvable_where(system: MomentSystem, is_whole: bool, multiplier: sp.Expr) -> Conditions:
    """Where multipliers with no formula exist. For one bounded feature, that is inside its range.

    `system` has the equations, which may not be the whole problem.
    """
    pieces = [(r, system.formulas(k)) for k, r in enumerate(system.regions) if isinstance(r, Piece)]
    is_single = len(system.features) == len(blocks_of(system.regions)) == 1 and not system.has_symbolic_terms
    if (
        is_whole
        and is_single
        and pieces
        and not any(piece.discrete or ends_of(piece, own) for piece, own in pieces)
    ):
        with suppress(UnsupportedError):
            values = [value for piece, (_, f) in pieces for value, _ in extreme_values(f, piece)]
            low, *_, high = sorted(values, key=cmp_to_key(partial(order, pieces[0][0])))
            return NOTHING & [system.targets[0] - low, high - system.targets[0]]
    known = NOTHING
    for j, target in enumerate(system.targets) if len(pieces) == len(system.regions) else ():
        signs = Signs().union(*(piece.signs_of(own[j + 1]) for piece, own in pieces))
        if sum(signs):  # a mean has the sign of its feature
            known &= [Condition(target, signs)]
    return known & [Solvable(multiplier)]


class Solvable(BooleanFunction):
    """That the equations for a multiplier have a solution. It is true or false once the parameters have values."""

    def __new__(cls, first: sp.Basic, *values: sp.Expr) -> sp.Basic:
        question, *given = (
            (first, *values) if isinstance(first, Question) else (first.question, *first.values)
        )
        if sp.Tuple(*given).free_symbols:
            return sp.Basic.__new__(cls, question, *given)
        try:
            Waiting(question, *given)
        except (InfeasibleError, NoMaximumError):
            return sp.false
        return sp.true

    def _sympystr(self, printer: StrPrinter) -> str:
        return f"Solvable({', '.join(map(printer._print, self.args[1:]))})"

    def _latex(self, printer: LatexPrinter) -> str:
        return printer._print(sp.Function("Solvable")(*self.args[1:]))

    def _pretty(self, printer: PrettyPrinter) -> object:
        return printer._print(sp.Function("Solvable")(*self.args[1:]))
