"""Multipliers with no formula in the parameters. They are solved for once those have values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cmp_to_key, partial
from typing import Protocol, cast

import numpy as np
import sympy as sp

from kangaroo_sym.caching import cached
from kangaroo_sym.domains.line.equations import Equations
from kangaroo_sym.domains.line.grids import grids_of
from kangaroo_sym.domains.line.growth.charts import ends_of
from kangaroo_sym.domains.line.integrals.integration import closed_total, unevaluated
from kangaroo_sym.domains.line.law import Density
from kangaroo_sym.domains.line.limits_at_ends import limit_at
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.domains.line.supports.requirements import extreme_values
from kangaroo_sym.domains.line.supports.system import (
    Decomposition,
    Equation,
    MomentSystem,
    blocks_of,
    weighted_pieces,
)
from kangaroo_sym.domains.line.supports.terms import ONE, combined, formula_of, power_form
from kangaroo_sym.domains.line.supports.zeros import order
from kangaroo_sym.domains.principles import ENTROPY
from kangaroo_sym.domains.protocol import Domain, NoValues, Row
from kangaroo_sym.domains.waiting.floats import Grid, Points, tabulated
from kangaroo_sym.domains.waiting.function import Values, Waiting
from kangaroo_sym.domains.waiting.solvable import Solvable, Trial
from kangaroo_sym.domains.waiting.subjects import Multiplier, Partition, Subject, features_of
from kangaroo_sym.domains.waiting.unsolved import Unsolved
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.forms.shortening import shortened
from kangaroo_sym.exact.linear.scalars import expression
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.exact.parameters.signs import Condition, Signs


class Weighted(Protocol):
    """A domain whose prior is a formula."""

    @property
    def weight(self) -> sp.Expr: ...


class UnsolvedDensity(Unsolved[sp.Expr]):
    """`face` holds the equations among the rows."""

    def __init__(self, domain: Domain[sp.Expr], rows: Sequence[Row[sp.Expr]], face: Equations) -> None:
        super().__init__(
            domain.within(face.prior / cast(Weighted, domain).weight) if face.runaway else domain,
            rows,
            ENTROPY,
        )
        self.face, self._equal = face, [row for row in rows if not row.sense]
        self.variables = tuple(map(face.space.symbol, face.space.names))

    @property
    def independent(self) -> list[Row[sp.Expr]]:
        return [row for k, row in enumerate(self._equal) if k not in self.face.span.clashes]

    def _weight(self, multiplier: Callable[[Multiplier], sp.Expr]) -> sp.Expr:
        terms = combined((y, {row.feature: ONE}) for y, row in zip(self.shares(multiplier), self.free))
        return self.face.prior * power_form(terms, self._layout.supports[0])

    @cached
    def _in_unknowns(self) -> Density:
        return Density(self.face.space, self._weight(self.name), (), self.face.known)

    def _total(self, feature: sp.Expr) -> sp.Expr:
        """The integral of a feature times the weight: in closed form, but for single multipliers, or left standing."""
        blocks = self._in_unknowns.blocks
        if len(blocks) > 1:
            return self._in_unknowns.integral(feature) * sp.Mul(*(block.total for block in blocks))
        parts = [
            (r, log, formula_of(own))
            for r, log, (own,) in weighted_pieces(blocks[0].support, blocks[0].weight, [feature])
        ]
        closed = closed_total(parts)
        is_stated = feature == 1 or any(feature == row.feature for row in self.rows)
        if closed and not is_stated and blocks[0].conditions.beyond(closed.positive):
            closed = None  # it would look finite where the mean is not
        if (
            closed
            and not closed.value.has(sp.Derivative, sp.meijerg)
            and not self.face.known.beyond(closed.assumed)
        ):
            return shortened(closed.value)
        return sp.Add(*(unevaluated(*part) for part in parts if part[2] != 0))

    @cached
    def _means(self) -> dict[sp.Expr, sp.Expr]:
        return {}

    def mean_in_unknowns(self, feature: sp.Expr) -> sp.Expr:
        if feature not in self._means:
            self._means[feature] = self._total(feature) / self.name(Partition())
        return self._means[feature]

    def definitions(self) -> tuple[sp.Expr, Sequence[sp.Basic]]:
        return self._total(ONE), [row.relation(self.mean_in_unknowns(row.feature)) for row in self.free]

    @cached
    def equations(self) -> tuple[sp.Basic, ...]:
        z, relations = self.definitions()
        return *relations, sp.Eq(self.name(Partition()), z, evaluate=False)

    @cached
    def law(self) -> Density:
        face, known = self.face, self._layout.conditions
        if self.free:
            solvable = Solvable(Trial(self.identity, self._has_multipliers), *self.symbols)
            known &= _solvable_where(face.system, len(self._equal) == len(self.rows), solvable)
        if known.is_impossible:
            raise NoValues(row.origin for row in self.rows)
        if not Density(face.space, self._weight(self.number), (), known).has_total:
            raise UnsupportedError(
                "any maximum has infinite multipliers, and no formula. Give the parameters values."
            )
        return Density(face.space, self._weight(self.number), face.equations, known, [self])

    def _has_multipliers(self, values: Values) -> bool:
        return self.value_or_nan(Multiplier(self.free[0].origin), values) is not sp.nan

    @property
    def log_prior(self) -> sp.Expr:
        return Density(self.face.space, self.face.prior).log_weight

    def multipliers(self) -> dict[int, sp.Expr]:
        infinite = {self._equal[k].origin: value for k, value in self.face.runaway.items()}
        return {row.origin: self.number(Multiplier(row.origin)) for row in self.free} | infinite

    @cached
    def _layout(self) -> Decomposition:
        return Decomposition(
            self.face.space, [row.feature for row in self.free], self.face.prior, self.face.known
        )

    def of_another(self, domain: Domain[sp.Expr], rows: Sequence[Row[sp.Expr]]) -> UnsolvedDensity:
        equations = [Equation(row.feature, expression(row.target)) for row in rows if not row.sense]
        return UnsolvedDensity(
            domain, rows, Equations(self.face.space, cast(Weighted, domain).weight, equations, NOTHING)
        )

    def grids(self, subject: Subject) -> Iterator[Grid]:
        if not any(gap != 0 for gap in self.face.span.clashes.values()):
            formulas = (*(row.feature for row in self.free), *features_of(subject))
            yield from grids_of(self.face.space, self.face.prior, formulas, self.face.known)

    def is_ruled_out(self, points: Points) -> np.ndarray:
        ruled_out = super().is_ruled_out(points)
        for part in self.law.conditions.parts:
            if not part.formula.has(Waiting):
                ruled_out = ruled_out | ~np.isin(
                    np.sign(tabulated([part.formula], points)[0]), list(part.signs)
                )
        return ruled_out

    def at_an_end(self, subject: Subject, values: Values) -> sp.Expr | None:
        rows = self.moving_rows(self.symbols)
        if not rows or len(self.rows) > 1 or rows[0].sense:
            return None
        target = expression(rows[0].target).xreplace(dict(zip(self.symbols, values)))
        return limit_at(subject, replace(self._layout.system, features=tuple(self._layout.vectors)), target)


def _solvable_where(system: MomentSystem, is_whole: bool, solvable: sp.Basic) -> Conditions:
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
    return known & [solvable]
