"""Statements about a density or a series, solved. `Problem` hands over every space that is not finite."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.cells.symbolic.waiting import Waiting
from kangaroo_sym.domains.line.equations import Equation, Solution, solve_equations
from kangaroo_sym.domains.line.integrals.table import substituted
from kangaroo_sym.domains.line.law import Density
from kangaroo_sym.domains.line.steps import Step, derivation
from kangaroo_sym.domains.line.supports.shortening import vanishing
from kangaroo_sym.domains.line.supports.system import (
    Decomposition,
    TermSpan,
    knowing,
    read_prior,
    rename,
    space_at,
)
from kangaroo_sym.domains.line.supports.terms import ONE, combined
from kangaroo_sym.errors import (
    InfeasibleError,
    KangarooError,
    LimitError,
    NoMaximumError,
    PrecisionError,
    UnsupportedError,
)
from kangaroo_sym.exact.linear.scalars import Scalar, expression, scalar
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.exact.parameters.signs import NONNEGATIVE, NULL, POSITIVE, Condition
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.statements import Constraint, Statement
from kangaroo_sym.solving.conflicts import cannot_hold, conflict_error, minimal
from kangaroo_sym.solving.rounding import ROUNDINGS

INEQUALITIES = 8  # statements; a range is one


class _Side(NamedTuple):
    """One constraint, with the position of its statement."""

    owner: int
    equation: Equation
    constraint: Constraint
    given: sp.Expr | None  # the indicator of its condition


def fixed_mean(statements: Sequence[Statement], feature: Feature) -> Scalar | None:
    """The mean of `feature`, if the equations among the statements fix it."""
    fixing = [c for statement in statements for c in statement.constraints if c.sense == 0]
    space = knowing(cast(Space, feature.space), [c.feature for c in fixing], None)
    layout = Decomposition(
        space, [rename(f.expression, space) for f in (feature, *(c.feature for c in fixing))], ONE
    )
    vector, *known = layout.vectors
    mean = TermSpan(layout.system.regions, known, [expression(c.target) for c in fixing]).mean(vector)
    return None if mean is None else scalar(mean)


class ContinuousSolver(Lazy):
    """The density or series of maximum entropy. `prior` is None, text, a formula or a density."""

    def __init__(self, space: Space, statements: Sequence[Statement], prior: Any = None) -> None:
        constraints = [(k, c) for k, statement in enumerate(statements) for c in statement.constraints]
        self.space = knowing(space, [c.feature for _, c in constraints], prior)
        self.statements, self.prior = statements, read_prior(self.space, prior)

        def own(feature: Feature) -> sp.Expr:
            return rename(feature.expression, self.space)

        self.sides = [
            _Side(k, Equation(own(c.feature), expression(c.target)), c, c.given and own(c.given))
            for k, c in constraints
        ]
        self.prior_law: Density | None = getattr(prior, "law", None)
        self.assumed = {
            k: NOTHING & [s.assumption] for k, s in enumerate(statements) if s.assumption is not None
        }
        self.known = NOTHING if self.prior_law is None else self.prior_law.conditions
        if any(statement.rounding for statement in statements):
            self.sides = self._reconciled()

    def _reconciled(self) -> list[_Side]:
        """The sides, with rounded targets moved where they follow from others up to their rounding."""
        sides = sorted(self.sides, key=lambda side: self.statements[side.owner].rounding > 0)
        sides = [side for side in sides if side.constraint.sense == 0]
        layout = Decomposition(self.space, [side.equation.formula for side in sides], self.prior)
        span = TermSpan(layout.system.regions, layout.vectors, [side.equation.mean for side in sides])
        moved = {}
        for index, excess in span.clashes.items():
            side, weights = sides[index], span.coordinates(layout.vectors[index])
            formula, mean = side.equation
            size = abs(mean) + sum(abs(weight * other.equation.mean) for weight, other in zip(weights, sides))
            slack = ROUNDINGS * sp.Rational(self.statements[side.owner].rounding) * size
            if (room := slack - abs(excess)).is_number and sign(room) >= 0:
                moved[side.owner] = side._replace(equation=Equation(formula, mean - excess))
        return [moved.get(side.owner, side) for side in self.sides]

    def _known(self, owners: Container[int] | None = None) -> Conditions:
        """What the prior and some of the statements, or all, say of the parameters."""
        stated = (c for k, own in self.assumed.items() if owners is None or k in owners for c in own)
        return self.known & stated

    def law(self) -> Density:
        return self._solved[0].law

    def multipliers(self) -> tuple[sp.Expr, ...]:
        """One for each statement. It is 0 for an inequality that is slack, and for an assumption."""
        solution, active = self._solved
        values = {side.owner: value for side, value in zip(active, solution.multipliers)}
        return tuple(trusted(values.get(k, sp.S.Zero)) for k in range(len(self.statements)))

    def conditions(self) -> sp.Basic:
        """The values of the parameters for which the solution holds."""
        try:
            return self.law().valid_where
        except InfeasibleError:
            return sp.false

    def steps(self) -> list[Step]:
        solution, active = self._solved
        slack = [
            s for k, s in enumerate(self.statements) if s.constraints and all(a.owner != k for a in active)
        ]
        return derivation(self.space, self.prior, {a.owner: a.equation for a in active}, slack, solution)

    @cached
    def _solved(self) -> tuple[Solution, list[_Side]]:
        law = self.prior_law
        is_met = law and all(side.constraint.sense == 0 and side.equation in law.facts for side in self.sides)
        if law and is_met and not self.assumed:
            return Solution(law, (sp.S.Zero,) * len(self.sides)), self.sides
        try:
            solution, active = self._optimum(self.sides, self.prior, self._known())
        except InfeasibleError as error:
            raise self._conflict(error) from None
        law = solution.attained().law
        if law.parameters:
            law.afresh = self._at
        for side in active:
            statement = self.statements[side.owner]
            if side.constraint.strict:
                raise NoMaximumError(
                    f"there is no maximum: it would need equality in {statement}. Write <= or >= there.",
                    trusted(law.entropy(None) + law.expect(Density(self.space, self.prior).log_weight)),
                )
            if side.given is not None and law.expect(side.given) == 0 and self._is_possible(side.given):
                if any(s.equation.formula.free_symbols - set(law.variables) for s in active):
                    raise UnsupportedError(
                        f"{statement} can hold only at special values of the parameters. Give them values."
                    )
                raise InfeasibleError(f"the condition in {statement} has probability 0.", (statement.source,))
        return solution, active

    def _is_possible(self, event: sp.Expr) -> bool:
        """Whether the statements that have no condition leave room for an event."""
        plain = [side for side in self.sides if side.given is None]
        return bool(self._optimum(plain, self._tame_prior(), self._known())[0].law.expect(event) != 0)

    def _at(self, values: dict[sp.Symbol, sp.Expr]) -> Density:
        """The solution at values of the parameters at which its general formula is not known to hold."""
        put, solver = partial(substituted, values), copy.copy(self)
        try:
            solver.space, solver.known = space_at(self.space, values), NOTHING
            solver.assumed = {owner: conditions.at(put) for owner, conditions in self.assumed.items()}
            solver.sides = [
                side._replace(
                    equation=side.equation.at(values), given=None if side.given is None else put(side.given)
                )
                for side in self.sides
            ]
            solver.prior_law = self.prior_law and self.prior_law.subs(values)
            solver.prior = (
                solver.prior_law.weight / solver.prior_law.total if solver.prior_law else put(self.prior)
            )
            return solver.law()
        except InfeasibleError as error:
            needs = "" if self.law().weight.has(Waiting) else f" The density needs {self.conditions()}."
            conflict = error.conflict or tuple(statement.source for statement in self.statements)
            raise InfeasibleError(f"at {values} {error}{needs}", conflict) from None

    def _optimum(
        self, sides: Sequence[_Side], prior: sp.Expr, known: Conditions, is_tame: bool = False
    ) -> tuple[Solution, list[_Side]]:
        """The solution and the constraints that are active in it, by the Karush-Kuhn-Tucker conditions."""
        if not any(side.constraint.sense for side in sides):
            return solve_equations(self.space, prior, [side.equation for side in sides], known), list(sides)
        if self._has_parameters:
            sides, known = self._implied(sides, prior, known)
        is_open, doubt = False, None
        pending, seen = _active_sets(sides), set()
        while (active := next(pending, None)) is not None:
            if (key := tuple(map(sides.index, active))) in seen:
                continue
            seen.add(key)
            try:
                solution = solve_equations(self.space, prior, [side.equation for side in active], known)
                wrong, holding = _violated(solution, active, [side for side in sides if side not in active])
                if solution.failure and (wrong or {s.owner for s in sides} != {s.owner for s in active}):
                    raise UnsupportedError(
                        "these inequalities are not supported: some of them lead to no maximum."
                    )
                if not wrong:
                    if doubt and any(part.signs == NULL for part in known.beyond(holding).parts):
                        continue  # these are active together only where one choice gives way to another
                    if any(
                        s.constraint.strict and m.is_infinite for s, m in zip(active, solution.multipliers)
                    ):
                        raise InfeasibleError("No density meets a strict inequality.")
                    if (law := solution.law).conditions.beyond(holding):
                        solution = replace(solution, law=Density(law.space, law.weight, law.facts, holding))
                    return solution, active
                others = [side for side in active if side.owner != wrong.owner]
                swapped = [
                    side for side in sides if side in others or (side is wrong and wrong not in active)
                ]
                pending = itertools.chain([swapped], pending)
            except InfeasibleError:
                if not any(side.constraint.sense for side in active):
                    raise
            except NoMaximumError:
                is_open = True
            except (UnsupportedError, PrecisionError, LimitError) as error:
                doubt = doubt or error
        if doubt:
            raise doubt
        if not is_open or is_tame:
            raise InfeasibleError("No density meets all the inequalities.")
        self._optimum(sides, self._tame_prior(), known, is_tame=True)
        raise NoMaximumError(
            "there is no maximum: the entropy has no bound, as the inequalities let the mass spread out.",
            sp.oo,
        )

    @property
    def _has_parameters(self) -> bool:
        return any(side.equation.mean.free_symbols for side in self.sides)

    def _implied(
        self, sides: Sequence[_Side], prior: sp.Expr, known: Conditions
    ) -> tuple[list[_Side], Conditions]:
        """The sides without inequalities on means that the equations fix. Those are about the parameters."""
        layout = Decomposition(self.space, [side.equation.formula for side in sides], prior, known)
        equal = [k for k, side in enumerate(sides) if not side.constraint.sense]
        means = [sides[k].equation.mean for k in equal]
        span = TermSpan(layout.system.regions, [layout.vectors[k] for k in equal], means)
        unequal, settled = [k for k in range(len(sides)) if k not in equal], set()
        for group in [*zip(unequal), *itertools.combinations(unequal, 2)]:
            senses = {k: sp.Integer(sides[k].constraint.sense) for k in group}
            mean = span.mean(combined((sense, layout.vectors[k]) for k, sense in senses.items()))
            if mean is not None:
                gap = mean - sp.Add(*(sense * sides[k].equation.mean for k, sense in senses.items()))
                is_strict = any(sides[k].constraint.strict for k in group)
                known &= [Condition(gap, POSITIVE if is_strict else NONNEGATIVE)]
                settled |= set(group) if len(group) == 1 else set()
        if known.is_impossible:
            raise InfeasibleError("No density meets all the inequalities.")
        return [side for k, side in enumerate(sides) if k not in settled], known

    def _tame_prior(self) -> sp.Expr:
        """A prior with the same zeros that has a finite integral, and every moment of a normal density."""
        zeros = Density(self.space, self.prior).zeros
        return zeros * sp.exp(-sp.Add(*(self.space.symbol(name) ** 2 for name in self.space.names)))

    def _conflict(self, error: InfeasibleError) -> InfeasibleError:
        """The error for statements that cannot hold together, once no one of them can be left out."""
        reasons = [error]

        def refute(owners: list[int]) -> set[int] | None:
            try:
                self._optimum([s for s in self.sides if s.owner in owners], self.prior, self._known(owners))
            except InfeasibleError as reason:
                reasons.append(reason)
                return set(owners)
            except KangarooError:
                pass
            return None

        owners = {side.owner for side in self.sides} | self.assumed.keys()
        conflict = [self.statements[k] for k in (minimal(owners, refute) if len(owners) > 1 else owners)]
        return conflict_error(cannot_hold(conflict), conflict, [str(reasons[-1])])


def _active_sets(sides: Sequence[_Side]) -> Iterator[list[_Side]]:
    """The equations with each choice of inequalities to hold as equations, the fewest first."""
    unequal = [side for side in sides if side.constraint.sense]
    owners = {side.owner for side in unequal}
    limits.check(len(owners), INEQUALITIES, "inequalities about a density")
    for count in range(len(owners) + 1):
        for chosen in itertools.combinations(unequal, count):
            if len({side.owner for side in chosen}) == count:
                yield [side for side in sides if side in chosen or not side.constraint.sense]


def _violated(
    solution: Solution, active: Sequence[_Side], slack: Sequence[_Side]
) -> tuple[_Side | None, Conditions]:
    """An active inequality whose multiplier pushes the wrong way, or another that does not hold.

    If there is none, that is so under the conditions that come with it.
    """
    law, is_unknown = solution.law, solution.law.weight.has(Waiting)
    known = law.conditions
    pushes = ((side, m) for side, m in zip(active, solution.multipliers) if side.constraint.sense)
    gaps = ((side, law.expect(side.equation.formula) - side.equation.mean) for side in slack)
    for side, value in () if is_unknown else itertools.chain(pushes, gaps):
        is_strict = side.constraint.strict and side in slack
        level = None if value.is_infinite or value.has(sp.Piecewise) else vanishing(value, known)
        signs = NULL if level == known else known.signs(side.constraint.sense * value)
        if not signs & (POSITIVE if is_strict else NONNEGATIVE):
            return side, known
        if not signs <= (POSITIVE if is_strict else NONNEGATIVE):
            if level is None or is_strict:
                is_unknown = True
            else:
                known = level
    if is_unknown:
        raise UnsupportedError("which inequalities are active depends on the parameters. Give them values.")
    return None, known
