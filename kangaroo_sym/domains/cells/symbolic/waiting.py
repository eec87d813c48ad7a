"""An optimum on cells that has no explicit formula in the parameters."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym.caching import cached
from kangaroo_sym.display.style import Style
from kangaroo_sym.domains.cells.multipliers import defining_equations
from kangaroo_sym.domains.cells.shape import linear_equations
from kangaroo_sym.domains.cells.system import Span, TableRow
from kangaroo_sym.domains.principles import ENTROPY, Principle
from kangaroo_sym.domains.protocol import Domain, own_symbol
from kangaroo_sym.domains.waiting import Unsolved, Waiting, relation_layout
from kangaroo_sym.errors import LimitError
from kangaroo_sym.exact.forms.shortening import as_cell
from kangaroo_sym.exact.linear.scalars import exactly, expression, parameters_in
from kangaroo_sym.probability.finite_laws import FiniteLaw, Table, indicator
from kangaroo_sym.probability.law import Axes
from kangaroo_sym.probability.space import Space


class UnsolvedCells(Unsolved[np.ndarray]):
    """`span` holds the equations, on the cells that may be positive."""

    def __init__(self, domain: Domain[np.ndarray], span: Span, principle: Principle) -> None:
        super().__init__(domain, span.system.rows[1:], principle)
        self.span, self.system = span, span.system

    @cached
    def law(self) -> WaitingLaw:
        return WaitingLaw(self)

    @property
    def independent(self) -> list[TableRow]:
        return [self.system.rows[j] for j in self.span.independent[1:]]

    @cached
    def equations(self) -> tuple[sp.Basic, ...]:
        rows = self.system.rows
        if not any(row.sense for row in rows) and not self.principle.is_clipped:
            return defining_equations(self.span, self.principle)
        return tuple(row.relation(self.name(row.feature)) for row in rows)

    def name(self, subject: np.ndarray | int) -> sp.Expr:
        if isinstance(subject, int):
            return super().name(subject)
        values = np.broadcast_to(exactly(subject), self.system.shape).flat
        return sp.Add(
            *(expression(value) * sp.Symbol(f"Q_{i + 1}") for i, value in enumerate(values) if value)
        )

    def written(self, number: Waiting, style: Style) -> str:
        """A short system is shown with the number: for the entropy, that of the multipliers alone."""
        subject, span = number.subject, self.span
        if len(span.independent) * span.support.size > 64:
            at = ", ".join(map(style, number.values))
            return style.pick(
                f"Implicit({style(subject)} at {at})", rf"\left[{style(subject)}\right]_{{{at}}}"
            )
        equations, cells = number.equations, {}
        if self.principle is ENTROPY and own_symbol("Z", self.symbols) in (e.lhs for e in equations):
            count = len(span.independent) - 1
            z = {equations[count].lhs: equations[count].rhs}
            cells = {e.lhs: e.rhs.xreplace(z) for e in equations[count + 1 :]}
            equations = tuple(sp.Eq(e.lhs.xreplace(z), e.rhs, evaluate=False) for e in equations[:count])
        written = (relation_layout(equation, style) for equation in equations)
        where, value = style.pick(", ", r",\ ").join(written), style(subject.xreplace(cells))
        return style.pick(f"Implicit({value} where {where})", rf"\left[{value} \;\middle|\; {where}\right]")


class WaitingLaw(FiniteLaw):
    """What the equations fix is a formula, and every other mean waits."""

    def __init__(self, unsolved: UnsolvedCells) -> None:
        self.unsolved, self.span, self.identity = unsolved, unsolved.span, unsolved.identity
        self.shape = unsolved.system.shape
        self.support = self.span.support.reshape(self.shape)

    @property
    def parameters(self) -> set[sp.Symbol]:
        return set(self.unsolved.symbols)

    def cell(self, index: Axes) -> Any:
        if not self.support[index]:
            return fmpq(0)
        return as_cell(self.total(indicator(self.shape, tuple(range(len(self.shape))), index)))

    @cached
    def _linear(self) -> Span:
        system = self.span.system
        is_linear = not any(parameters_in(row.feature) for row in system.rows)
        return self.span if is_linear else linear_equations(system, self.span.support)

    def total(self, table: np.ndarray) -> sp.Expr:
        fixed = self._linear.fixed([table])[0]
        if fixed is not None:
            return expression(fixed)
        if parameters_in(table):
            return super().total(table)
        return self.unsolved.number(table)

    def ratio(self, table: np.ndarray, event: np.ndarray) -> sp.Expr | None:
        value = self.span.fixed_ratio(table, event)
        return None if value is None else expression(value)

    def marginal(self, axes: Axes) -> FiniteLaw:
        if axes == tuple(range(len(self.shape))):
            return self
        cells = np.empty([self.shape[axis] for axis in axes], dtype=object)
        for index in np.ndindex(cells.shape):
            cells[index] = self.total(indicator(self.shape, axes, index))
        return Table(cells)

    def layout(self, space: Space, style: Style, finish: Callable[[sp.Expr], sp.Expr]) -> str:
        """The cells by name, and their equations once."""
        table = super().layout(space, style, lambda c: c.xreplace({n: n.subject for n in c.atoms(Waiting)}))
        equations = self.unsolved.equations
        heading = style("at the optimum under" if equations[0].lhs.has(*space.symbols) else "where")
        shown = style.shown(len(equations))
        return style.lines(
            [
                table,
                heading,
                *(style("...") if k is None else relation_layout(equations[k], style) for k in shown),
            ]
        )

    def closed_form(self, degree: int) -> FiniteLaw:
        raise LimitError("there is no explicit formula in the parameters. Give them values with subs first.")
