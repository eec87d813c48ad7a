"""The tight range of a probability, a mean or a linear combination of them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.formulas import tidy
from kangaroo_sym.exact.numbers import trusted
from kangaroo_sym.exact.scalars import Scalar, exactly, expression, parameters_in
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.laws import Product, Table
from kangaroo_sym.probability.operators import tree_of
from kangaroo_sym.probability.statements import Quantity, blaming, with_cells
from kangaroo_sym.solving.blocks import Block
from kangaroo_sym.solving.finite import FiniteSolver, fixed_mean
from kangaroo_sym.solving.principles import ENTROPY
from kangaroo_sym.solving.programs import Extreme, linked_block, mean_range
from kangaroo_sym.solving.shape import Shape, linearised
from kangaroo_sym.solving.system import Contradiction, Row, restricted


@dataclass
class Objective:
    """`offset + E(table | given) / divisor`, with a positive divisor."""

    table: np.ndarray
    given: Feature | None
    offset: Scalar
    divisor: Scalar

    @classmethod
    def read(cls, source: Any, solver: FiniteSolver) -> Objective:
        with blaming(source):
            quantity = Quantity.read(
                with_cells(tree_of(source), solver.space, source),
                solver.space,
                lambda f: fixed_mean(solver.statements, f),
            )
            if not quantity.terms:
                raise InputError("a quantity needs P(...) or E(...), as in P(a | b) or E(x).")
            conditions = quantity.conditions
            if conditions == [None] or (len(conditions) == 1 and not solver.system.parameters):
                return cls(quantity.feature.table, conditions[0], quantity.offset, fmpq(1))
            return cls._unconditional(quantity, solver)

    @classmethod
    def _unconditional(cls, quantity: Quantity, solver: FiniteSolver) -> Objective:
        """Conditional means are linear where the statements fix the probabilities of their conditions."""
        span = (linearised(solver.system) or solver.system).equations()
        parts = []
        for term in quantity.terms:
            chance = fmpq(1) if term.given is None else span.fixed([term.given.table])[0]
            if chance is None:
                raise InputError(
                    f"this is not linear in the cells, unless the statements fix P({term.given})."
                )
            if not chance:
                raise InputError(f"the condition {term.given} is impossible: its probability is 0.")
            feature = term.feature if term.given is None else term.feature * term.given
            parts.append((exactly(feature.table) * term.coefficient, chance))
        divisor = parts[0][1] if len(quantity.conditions) == 1 else fmpq(1)
        return cls(
            reduce(np.add, (table * (divisor / chance) for table, chance in parts)),
            None,
            quantity.offset,
            divisor,
        )

    def value(self, mean: Any) -> sp.Expr:
        return trusted(expression(self.offset) + expression(mean) / expression(self.divisor))


@quietly
def bounds(solver: FiniteSolver, source: Any) -> sp.Set:
    objective = Objective.read(source, solver)
    if solver.system.parameters or parameters_in(objective.table):
        return _symbolic_bounds(solver, objective)
    ends = _ends(solver, objective)
    low, high = (objective.value(end.value) for end in ends)
    if not ends[0].value - ends[1].value:
        return sp.FiniteSet(low)
    is_open = [_attaining(solver, objective, end) is None for end in ends] if _has_strict(solver) else []
    return sp.Interval(low, high, *is_open)


@quietly
def extremes(solver: FiniteSolver, source: Any) -> tuple[Distribution, Distribution]:
    objective = Objective.read(source, solver)
    if solver.system.parameters or parameters_in(objective.table):
        raise InputError(
            "which table attains a bound depends on the parameters. State numbers in their place."
        )
    tables = []
    for end in _ends(solver, objective):
        if _has_strict(solver):
            law = _attaining(solver, objective, end)
            if law is None:
                raise InputError(
                    f"no table attains {objective.value(end.value)}: a strict inequality rules it out."
                )
        else:
            axes = linked_block(solver.system, objective.table, objective.given and objective.given.table)[0]
            others = [(own, block.law(ENTROPY)) for own, block in solver.blocks.parts if own[0] not in axes]
            law = Product.of([(axes, Table(end.cells)), *others])
        tables.append(Distribution.of(law, solver.space))
    return tables[0], tables[1]


def _has_strict(solver: FiniteSolver) -> bool:
    return any(row.strict for row in solver.system.rows)


def _ends(solver: FiniteSolver, objective: Objective) -> list[Extreme]:
    system, given = solver.system, objective.given and objective.given.table
    has_conditions = any(c.given for statement in solver.statements for c in statement.constraints)
    # Otherwise the linear program itself shows whether there is a feasible table.
    if has_conditions or _has_strict(solver) or len(solver.blocks.parts) > 1:
        solver.check()
    with solver.explained():
        ends = mean_range(system, objective.table, given)
    if ends is None:
        solver.check()
        raise InputError(
            f"the condition {objective.given} is impossible: the statements force its probability to 0."
        )
    return ends


def _attaining(solver: FiniteSolver, objective: Objective, end: Extreme) -> Any:
    """A law that attains an end and keeps to the strict inequalities, if there is one."""
    gap = exactly(objective.table) - end.value
    rows = [Row(gap, fmpq(0))]
    if objective.given is not None:
        event = objective.given.table
        rows = [Row(np.where(event, gap, 0), fmpq(0)), Row(event, fmpq(0), 1, strict=True)]
    system = solver.system.with_rows([*solver.system.rows[1:], *rows])
    try:
        return Table(Block(system).interior_point())
    except Contradiction:
        return None


def _symbolic_bounds(solver: FiniteSolver, objective: Objective) -> sp.Set:
    solver.check()
    table, offset = objective.table, fmpq(0)
    if parameters_in(table):
        moved = linearised(solver.system.with_rows([*solver.system.rows[1:], Row(table, fmpq(0), 1)]))
        if moved is None:
            raise InputError("a parameter in the quantity multiplies a probability that no statement gives.")
        table, offset = moved.rows[-1].table, -moved.rows[-1].target
    axes, part = linked_block(solver.system, table)
    shape = Shape(
        part, sp.symbols(f"q:{len(part.allowed)}", cls=sp.Dummy), solver.assumptions, restricted(table, axes)
    )
    unknown = shape.first_cell - 1

    def value(mean: sp.Expr) -> sp.Expr:
        return expression(tidy(objective.value(mean + expression(offset))))

    if unknown not in shape.polyhedron.free:
        return sp.FiniteSet(value(shape.value(unknown)))
    found = shape.bounded(unknown)
    low = sp.Max(*(value(bound) for bound, _ in found.lower), evaluate=False)
    high = sp.Min(*(value(bound) for bound, _ in found.upper), evaluate=False)
    is_open = [
        sp.true if all(strict for _, strict in side) else sp.false for side in (found.lower, found.upper)
    ]
    return sp.Basic.__new__(
        sp.Interval, low, high, *is_open
    )  # SymPy would compare the ends, at length and in vain
