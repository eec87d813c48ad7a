"""The tight range of a probability, a mean or a linear combination of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, cast

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym.domains.cells.domain import Cells, system_of
from kangaroo_sym.domains.cells.linear_programs import linked_block
from kangaroo_sym.domains.cells.shape import Shape, linearised
from kangaroo_sym.domains.cells.symbolic.tables import prior_zeros
from kangaroo_sym.domains.cells.system import System, restricted
from kangaroo_sym.domains.principles import ENTROPY
from kangaroo_sym.domains.protocol import Contradiction, Extreme, Row, parameters_of
from kangaroo_sym.errors import InfeasibleError, InputError, LimitError, UnsupportedError
from kangaroo_sym.exact.forms.shortening import tidied
from kangaroo_sym.exact.linear.scalars import Scalar, expression, parameters_in
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.inference.ranges import VaryingInterval
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.law import Law
from kangaroo_sym.probability.operators import tree_of
from kangaroo_sym.probability.statements import Quantity, blaming, with_cells
from kangaroo_sym.solving.solver import Solver, fixed_mean


@dataclass
class Objective:
    """`offset + E(feature | given) / divisor`, with a positive divisor."""

    feature: Feature
    given: Feature | None
    offset: Scalar
    divisor: Scalar

    @classmethod
    def read(cls, source: Any, solver: Solver[np.ndarray]) -> Objective:
        with blaming(source):
            quantity = Quantity.read(
                with_cells(tree_of(source), solver.domain.space, source),
                solver.domain.space,
                partial(fixed_mean, solver.statements),
            )
            if not quantity.terms:
                raise InputError("a quantity needs P(...) or E(...), as in P(a | b) or E(x).")
            conditions = quantity.conditions
            if conditions == [None] or (len(conditions) == 1 and not _has_parameters(solver)):
                return cls(quantity.feature, conditions[0], quantity.offset, fmpq(1))
            return cls._unconditional(quantity, solver)

    @classmethod
    def _unconditional(cls, quantity: Quantity, solver: Solver[np.ndarray]) -> Objective:
        """Conditional means are linear where the statements fix the probabilities of their conditions."""
        parts = []
        for term in quantity.terms:
            chance = (
                fmpq(1)
                if term.given is None
                else solver.domain.fixed_mean(solver.blocks.rows, solver.domain.compile(term.given))
            )
            if chance is None:
                raise UnsupportedError(
                    f"this is not linear in the cells, unless the statements fix P({term.given})."
                )
            if not chance:
                raise InputError(f"the condition {term.given} is impossible: its probability is 0.")
            feature = term.feature if term.given is None else term.feature * term.given
            parts.append((feature * term.coefficient, chance))
        divisor = parts[0][1] if len(quantity.conditions) == 1 else fmpq(1)
        return cls(
            Feature.sum([feature * (divisor / chance) for feature, chance in parts]),
            None,
            quantity.offset,
            divisor,
        )

    def value(self, mean: Any) -> sp.Expr:
        return trusted(expression(self.offset) + expression(mean) / expression(self.divisor))


@quietly
def bounds(solver: Solver[np.ndarray], source: Any) -> sp.Set:
    solver = solver.feasible if solver.parameters else solver
    objective = Objective.read(source, solver)
    if _has_parameters(solver, objective.feature):
        solver = solver.feasible
        return _symbolic_bounds(solver, objective)
    ends = _ends(solver, objective)
    low, high = (objective.value(end.value) for end in ends)
    if not ends[0].value - ends[1].value:
        return sp.FiniteSet(low)
    is_open = [_attaining(solver, objective, end) is None for end in ends] if _has_strict(solver) else []
    return sp.Interval(low, high, *is_open)


@quietly
def extremes(solver: Solver[np.ndarray], source: Any) -> tuple[Distribution, Distribution]:
    objective = Objective.read(source, solver)
    if _has_parameters(solver, objective.feature):
        raise UnsupportedError(
            "which table attains a bound depends on the parameters. State numbers in their place."
        )
    found = []
    for end in _ends(solver, objective):
        if _has_strict(solver):
            law = _attaining(solver, objective, end)
            if law is None:
                raise InputError(
                    f"no table attains {objective.value(end.value)}: a strict inequality rules it out."
                )
        elif solver.domain.space.is_large or len(solver.blocks.parts) == 1:
            law = end.law
        else:
            tables = (None if one is None else one.table for one in (objective.feature, objective.given))
            axes = linked_block(system_of(solver.blocks), *tables)[0]
            others = [
                (own, block.fit(ENTROPY).law) for own, block in solver.blocks.parts if own[0] not in axes
            ]
            law = solver.domain.product([(axes, end.law), *others])
        found.append(Distribution.of(law, solver.domain.space))
    return found[0], found[1]


def _has_strict(solver: Solver[np.ndarray]) -> bool:
    return any(row.strict for row in solver.blocks.rows)


def _ends(solver: Solver[np.ndarray], objective: Objective) -> list[Extreme]:
    given = None if objective.given is None else solver.domain.compile(objective.given)
    has_conditions = any(c.given for statement in solver.statements for c in statement.constraints)
    # Otherwise the linear program itself shows whether there is a feasible table.
    if has_conditions or _has_strict(solver) or len(solver.blocks.parts) > 1:
        _ = solver.feasible
    with solver.explained():
        ends = solver.domain.extremes(solver.blocks.rows, solver.domain.compile(objective.feature), given)
    if ends is None:
        _ = solver.feasible
        raise InputError(
            f"the condition {objective.given} is impossible: the statements force its probability to 0."
        )
    return ends


def _has_parameters(solver: Solver[np.ndarray], *features: Feature) -> bool:
    domain = solver.domain
    rows = [*solver.blocks.rows, *(Row(domain.compile(feature), fmpq(0)) for feature in features)]
    return bool(domain.parameters or parameters_of(domain, rows))


class _Polytope(Protocol):
    def interior(self, rows: Sequence[Row[Any]]) -> Law: ...


def _attaining(solver: Solver[np.ndarray], objective: Objective, end: Extreme) -> Law | None:
    """A law that attains an end and keeps to the strict inequalities, if there is one."""
    gap, given, domain = objective.feature - end.value, objective.given, solver.domain
    rows = [Row(domain.compile(gap if given is None else gap * given), fmpq(0))]
    if given is not None:
        rows.append(Row(domain.compile(given), fmpq(0), 1, strict=True))
    try:
        return cast(_Polytope, domain).interior([*solver.blocks.rows, *rows])
    except Contradiction:
        return None


def _symbolic_bounds(solver: Solver[np.ndarray], objective: Objective) -> sp.Set:
    if not isinstance(solver.domain, Cells):
        raise LimitError("bounds with parameters need a small space.")
    table, offset = objective.feature.table, fmpq(0)
    if parameters_in(table):
        moved = linearised(system_of(solver.blocks).with_rows([*solver.blocks.rows, Row(table, fmpq(0), 1)]))
        if moved is None:
            raise UnsupportedError(
                "a parameter in the quantity multiplies a probability that no statement gives."
            )
        table, offset = moved.rows[-1].feature, -moved.rows[-1].target

    def value(mean: sp.Expr) -> sp.Expr:
        return tidied(objective.value(mean + expression(offset)))

    ends = _symbolic_ends(system_of(solver.blocks), solver.blocks.assumptions, table, value)
    if ends is None:
        raise InfeasibleError("the statements cannot hold for any values of the parameters.")
    for zeros, narrower in prior_zeros(system_of(solver.blocks), solver.blocks.assumptions):
        if (there := _symbolic_ends(narrower, solver.blocks.assumptions, table, value)) is not None:
            case = sp.And(*(sp.Eq(zero, 0) for zero in zeros))
            ends = [_either(case, special, usual) for special, usual in zip(there, ends)]
    return sp.FiniteSet(ends[0]) if ends[0] == ends[1] else VaryingInterval(*ends)


def _either(case: sp.Basic, special: sp.Basic, usual: sp.Basic) -> sp.Basic:
    if isinstance(usual, sp.Expr):
        return sp.Piecewise((special, case), (usual, True))
    return usual if special == usual else sp.Or(sp.And(case, special), sp.And(sp.Not(case), usual))


def _symbolic_ends(
    system: System, assumptions: Sequence[sp.Basic], table: np.ndarray, value: Callable[[sp.Expr], sp.Expr]
) -> list[sp.Basic] | None:
    """The ends of the range of a mean's `value`, and when each is open. None if no table is feasible."""
    axes, part = linked_block(system, table)
    if not part.allowed.any():
        return None
    shape = Shape(
        part, sp.symbols(f"q:{len(part.allowed)}", cls=sp.Dummy), assumptions, restricted(table, axes)
    )
    unknown = shape.first_cell - 1
    if shape.polyhedron.is_empty:
        return None
    if unknown not in shape.polyhedron.free:
        return [value(shape.value(unknown))] * 2 + [sp.false] * 2
    facets = shape.bounds(unknown)
    exact = shape.bounds(unknown, shape.polyhedron.projected_bounds(shape.first_cell))
    return [
        sp.Max(*(value(bound) for bound, _ in facets[0]), evaluate=False),
        sp.Min(*(value(bound) for bound, _ in facets[1]), evaluate=False),
        _is_open(exact[0], sp.Ge),
        _is_open(exact[1], sp.Le),
    ]


def _is_open(side: list[tuple[sp.Expr, bool]], reaches: Callable[[sp.Expr, sp.Expr], sp.Basic]) -> sp.Basic:
    """An end is open where a strict bound is as tight as every weak one."""
    weak = [bound for bound, strict in side if not strict]
    return sp.Or(*(sp.And(*(reaches(bound, other) for other in weak)) for bound, strict in side if strict))
