"""The derivation for a finite space, computed from the problem."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.domains.cells.optima.custom import read_principle
from kangaroo_sym.domains.cells.system import Row
from kangaroo_sym.domains.principles import ENTROPY, Principle, Q
from kangaroo_sym.errors import LimitError, UnsupportedError
from kangaroo_sym.exact.linear.scalars import entrywise, expression
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.inference.derivation import Step
from kangaroo_sym.inference.region import Region
from kangaroo_sym.solving.on_cells import FiniteSolver

REGION_SHOWN = 8  # free cells; the chain of a larger region is too long to read


class _Writer:
    """The problem's rows as SymPy expressions, and one method for each step."""

    def __init__(self, solver: FiniteSolver, principle: Principle, reduce: Callable[[], Region]) -> None:
        self.reduce, self.principle, system = reduce, principle, solver.system
        self.rows, self.cells = system.rows, solver.space.symbols
        self.dimension = solver.blocks.dimension
        limits.check(
            len(self.rows) * len(self.cells), limits.FORMULA_TERMS // 10, "terms are in this derivation"
        )
        self.matrix = [
            np.broadcast_to(entrywise(expression, row.table), system.shape).ravel() for row in self.rows
        ]
        self.weights = entrywise(expression, system.weights(sum_to_one=principle is not ENTROPY))
        self.support = np.flatnonzero(solver.blocks.support).tolist()
        self.values = solver.multipliers() if principle is ENTROPY else None
        self.solution, self.z, self.objective = (
            solver.distribution(principle),
            system.symbol("Z"),
            system.symbol("L"),
        )
        self.targets = {j: self._target(row) for j, row in enumerate(self.rows)}
        # One row for each statement: of a range, the end that is tight.
        chosen = {row.origin: j for j, row in enumerate(self.rows)}
        self.used = list(
            (chosen | {self.rows[j].origin: j for j, t in self.targets.items() if t is not None}).values()
        )
        self.symbols = {j: system.symbol(f"lambda_{self.rows[j].origin + 1}") for j in self.used}

    def _target(self, row: Row) -> sp.Expr | None:
        """The value that a row is held to, or None if it is slack."""
        target = expression(row.target)
        if not row.sense or self.solution.free_symbols:
            return target
        return None if sign(self.solution.finite_law("a derivation").total(row.table) - target) else target

    def total(self, j: int, cells: Any = None) -> sp.Expr:
        return sp.Add(
            *(self.matrix[j][i] * self.cells[i] for i in (self.support if cells is None else cells))
        )

    def equations(self) -> Step:
        lines: list[Any] = ["The cells are numbered with the last trait changing fastest. None is negative."]
        for j, row in [*list(enumerate(self.rows))[1:], (0, self.rows[0])]:
            lines.append(row.relation(self.total(j, range(len(self.cells)))))
        return Step("Equations", lines)

    def region(self) -> Step:
        dimension = self.dimension
        lines: list[Any] = [f"The statements leave {dimension} free cell{'s' * (dimension != 1)}."]
        try:
            lines += [self.reduce()] if dimension <= REGION_SHOWN else []
        except (UnsupportedError, LimitError) as error:
            lines.append(f"The region is not written out: {error}")
        zeros = sp.Tuple(*(cell for i, cell in enumerate(self.cells) if i not in self.support))
        return Step(
            "Feasible region",
            lines + ["These cells are forced to 0, and are left out below:", zeros] * bool(zeros),
        )

    def _term(self, i: int) -> sp.Expr:
        return self.weights[i] * self.principle.term.subs(Q, self.cells[i] / self.weights[i])

    @property
    def active(self) -> list[int]:
        return [j for j in self.used if self.targets[j] is not None]

    def lagrangian(self) -> Step:
        terms = [
            sp.Mul(self.symbols[j], gap, evaluate=False)
            for j in self.active
            if (gap := self.total(j) - self.targets[j]) != 0
        ]
        goal = "maximised" if self.principle.is_maximised else "minimised"
        lines: list[Any] = [f"The objective is {goal}, with one multiplier for each equation."]
        lines += [
            f"Statement {self.rows[j].origin + 1} holds with room to spare, so its multiplier is 0."
            for j in self.used
            if j not in self.active
        ]
        if self.solution.free_symbols and any(row.sense for row in self.rows):
            lines.append(
                "Each inequality is written as an equation at one end. Which end holds depends on the parameters; "
                "where neither does, its multiplier is 0 and its equation falls away."
            )
        return Step(
            "Lagrangian", [*lines, _equal(self.objective, sp.Add(*map(self._term, self.support), *terms))]
        )

    def _score(self, i: int, rows: list[int]) -> sp.Expr:
        return sp.Add(*(self.symbols[j] * self.matrix[j][i] for j in rows))

    def stationarity(self) -> Step:
        positive = [i for i in self.support if self.solution[i] != 0]
        lines: list[Any] = ["The derivative of L by each positive cell vanishes."]
        lines += [
            _equal(self._term(i).diff(self.cells[i]) + self._score(i, self.active), 0) for i in positive
        ]
        resting = [_equal(self.cells[i], 0) for i in self.support if i not in positive]
        return Step(
            "Stationarity", lines + (["The other cells rest on their bound:", *resting] if resting else [])
        )

    def _unnormalised(self, i: int) -> sp.Expr:
        return self.weights[i] * sp.exp(self._score(i, self.active[1:]))

    def partition_function(self) -> Step:
        z = self.z
        lines = ["So each cell is an exponential, and Z makes them sum to 1."]
        lines += [_equal(self.cells[i], self._unnormalised(i) / z) for i in self.support]
        lines += [
            _equal(z, sp.Add(*map(self._unnormalised, self.support))),
            _equal(self.symbols[0], 1 - sp.log(z)),
        ]
        return Step("Partition function", lines)

    def multipliers(self) -> Step:
        assert self.values is not None
        lines: list[Any] = [
            "The cells, put into the statements, fix the multipliers."
            if self.active[1:]
            else "There are none."
        ]
        for j in self.active[1:]:
            total = sp.Add(*(self.matrix[j][i] * self._unnormalised(i) for i in self.support))
            lines += [_equal(total / self.z, self.targets[j])] if total != 0 else []
        values = [_equal(self.symbols[j], self.values[self.rows[j].origin]) for j in self.used[1:]]
        if any(value.is_infinite for value in self.values):
            values.append("An infinite multiplier is what it takes to drive the forced cells to 0.")
        return Step("Multipliers", lines + values)


def finite_steps(solver: FiniteSolver, principle: Any, reduce: Callable[[], Region]) -> list[Step]:
    writer = _Writer(solver, read_principle(principle, solver.prior), reduce)
    steps = [writer.equations(), writer.region(), writer.lagrangian(), writer.stationarity()]
    if writer.principle is ENTROPY:
        steps += [writer.partition_function(), writer.multipliers()]
    return [*steps, Step("Solution", [writer.solution])]


def _equal(left: Any, right: Any) -> sp.Eq:
    return sp.Eq(left, right, evaluate=False)
