"""Statements about a density or a series, solved. `Problem` hands over every space that is not finite."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.errors import InfeasibleError, InputError, KangarooError, NoMaximumError
from kangaroo_sym.exact.numbers import trusted
from kangaroo_sym.exact.scalars import Scalar, expression, scalar
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.statements import Constraint, Statement
from kangaroo_sym.solving.continuous.equations import Equation, Solution, solve_at, solve_equations
from kangaroo_sym.solving.continuous.forms import as_condition, open_conditions, vanishes
from kangaroo_sym.solving.continuous.law import Density
from kangaroo_sym.solving.continuous.steps import Step, derivation
from kangaroo_sym.solving.continuous.system import Layout, Span, knowing, read_prior, rename
from kangaroo_sym.solving.continuous.terms import ONE
from kangaroo_sym.solving.symbolic.waiting import Waiting

INEQUALITIES = 8  # statements; a range is one


class _Side(NamedTuple):
    """One constraint, with the position of its statement."""

    owner: int
    equation: Equation
    constraint: Constraint


def fixed_mean(statements: Sequence[Statement], feature: Feature) -> Scalar | None:
    """The mean of `feature`, if the equations among the statements fix it."""
    fixing = [c for statement in statements for c in statement.constraints if c.sense == 0]
    space = knowing(feature.space, [c.feature for c in fixing], None)
    layout = Layout(
        space, [rename(f.expression, space) for f in (feature, *(c.feature for c in fixing))], ONE
    )
    vector, *known = layout.vectors
    mean = Span(layout.system.regions, known, [expression(c.target) for c in fixing]).mean(vector)
    return None if mean is None else scalar(mean)


class ContinuousSolver(Lazy):
    """The density or series of maximum entropy. `prior` is None, text, a formula or a density."""

    def __init__(self, space: Space, statements: Sequence[Statement], prior: Any = None) -> None:
        constraints = [(k, c) for k, statement in enumerate(statements) for c in statement.constraints]
        self.space = knowing(space, [c.feature for _, c in constraints], prior)
        self.statements, self.prior = statements, read_prior(self.space, prior)
        self.sides = [
            _Side(k, Equation(rename(c.feature.expression, self.space), expression(c.target)), c)
            for k, c in constraints
        ]
        self.prior_law: Density | None = getattr(prior, "law", None)
        assumptions = (statement.assumption for statement in statements if statement.assumption is not None)
        self.assumed = [part for assumption in assumptions for part in sp.And.make_args(assumption)]

    def law(self) -> Density:
        return self._solved[0].law

    def multipliers(self) -> tuple[sp.Expr, ...]:
        """One for each statement. It is 0 for an inequality that is slack, and for an assumption."""
        solution, active = self._solved
        values = {side.owner: value for side, value in zip(active, solution.multipliers)}
        return tuple(trusted(values.get(k, sp.S.Zero)) for k in range(len(self.statements)))

    def conditions(self) -> sp.Basic:
        """The values of the parameters for which the solution holds."""
        law = self.law()
        finite = (sp.Lt(sp.Abs(m), sp.oo, evaluate=False) for m in law.weight.atoms(Waiting))
        return sp.And(as_condition(law.positive), law.assumed, *finite)

    def steps(self) -> list[Step]:
        solution, active = self._solved
        slack = [
            s for k, s in enumerate(self.statements) if s.constraints and all(a.owner != k for a in active)
        ]
        return derivation(self.space, self.prior, {a.owner: a.equation for a in active}, slack, solution)

    @cached
    def _solved(self) -> tuple[Solution, list[_Side]]:
        law = self.prior_law
        if law and all(side.constraint.sense == 0 and side.equation in law.facts for side in self.sides):
            return Solution(law, (sp.S.Zero,) * len(self.sides)), self.sides
        try:
            solution, active = self._optimum(self.sides, self.prior)
        except InfeasibleError as error:
            raise self._conflict(error) from None
        solution.attained()
        if solution.law.parameters and not any(
            side.constraint.sense or side.constraint.given for side in self.sides
        ):
            solution.law.afresh = self._at
        for side in active:
            statement, given = self.statements[side.owner], side.constraint.given
            if side.constraint.strict:
                law = solution.law
                base = Density(self.space, self.prior)
                raise NoMaximumError(
                    f"there is no maximum: it would need equality in {statement}. Write <= or >= there.",
                    trusted(law.entropy(None) + law.expect(base.log_weight)),
                )
            if given is not None and solution.law.mean(given) == 0:
                raise InfeasibleError(f"the condition in {statement} has probability 0.", (statement.source,))
        return solution, active

    def _at(self, space: Space, values: dict[sp.Symbol, sp.Expr]) -> Density:
        """The solution at values of the parameters at which its general formula breaks down."""
        try:
            return solve_at(
                space, self.prior, [side.equation for side in self.sides], values, self.assumed
            ).law
        except InfeasibleError as error:
            needs = error if self.law().weight.has(Waiting) else f"The density needs {self.conditions()}."
            conflict = tuple(statement.source for statement in self.statements)
            raise InfeasibleError(f"at {values} the statements cannot hold. {needs}", conflict) from None

    def _optimum(
        self, sides: Sequence[_Side], prior: sp.Expr, is_tame: bool = False
    ) -> tuple[Solution, list[_Side]]:
        """The solution and the constraints that are active in it, by the Karush-Kuhn-Tucker conditions."""
        if not any(side.constraint.sense for side in sides):
            return solve_equations(self.space, prior, [side.equation for side in sides], self.assumed), list(
                sides
            )
        is_open, doubt = False, None
        pending, seen = _active_sets(sides), set()
        while (active := next(pending, None)) is not None:
            if (key := tuple(map(sides.index, active))) in seen:
                continue
            seen.add(key)
            try:
                solution = solve_equations(
                    self.space, prior, [side.equation for side in active], self.assumed
                )
                wrong = _violated(solution, active, [side for side in sides if side not in active])
                if solution.failure and (wrong or {s.owner for s in sides} != {s.owner for s in active}):
                    raise InputError("these inequalities are not supported: some of them lead to no maximum.")
                if not wrong:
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
            except KangarooError as error:
                doubt = doubt or error
        if doubt:
            raise doubt
        if not is_open or is_tame:
            raise InfeasibleError("No density meets all the inequalities.")
        self._optimum(sides, self._tame_prior(), is_tame=True)
        raise NoMaximumError(
            "there is no maximum: the entropy has no bound, as the inequalities let the mass spread out.",
            sp.oo,
        )

    def _tame_prior(self) -> sp.Expr:
        """A prior with the same zeros that has a finite integral, and every moment of a normal density."""
        zeros = Density(self.space, self.prior).zeros
        return zeros * sp.exp(-sp.Add(*(self.space.symbol(name) ** 2 for name in self.space.names)))

    def _conflict(self, error: InfeasibleError) -> InfeasibleError:
        """The error for statements that cannot hold together, once no one of them can be left out."""
        owners = list(dict.fromkeys(side.owner for side in self.sides))
        for owner in owners[::-1] if owners[1:] else ():
            try:
                self._optimum(
                    [side for side in self.sides if side.owner in owners and side.owner != owner], self.prior
                )
            except InfeasibleError as smaller:
                owners, error = [other for other in owners if other != owner], smaller
            except KangarooError:
                continue
        conflict = [self.statements[owner] for owner in owners]
        opening = "these statements cannot hold together" if conflict[1:] else "this statement cannot hold"
        lines = "".join(f"\n  {statement}" for statement in conflict)
        return InfeasibleError(
            f"{opening}:{lines}\n{error}", tuple(statement.source for statement in conflict)
        )


def _active_sets(sides: Sequence[_Side]) -> Iterator[list[_Side]]:
    """The equations with each choice of inequalities to hold as equations, the fewest first."""
    unequal = [side for side in sides if side.constraint.sense]
    owners = {side.owner for side in unequal}
    limits.check(len(owners), INEQUALITIES, "inequalities about a density")
    for count in range(len(owners) + 1):
        for chosen in itertools.combinations(unequal, count):
            if len({side.owner for side in chosen}) == count:
                yield [side for side in sides if side in chosen or not side.constraint.sense]


def _violated(solution: Solution, active: Sequence[_Side], slack: Sequence[_Side]) -> _Side | None:
    """An active inequality whose multiplier pushes the wrong way, or another that does not hold."""
    law, is_unknown = solution.law, solution.law.weight.has(Waiting)
    pushes = ((side, m) for side, m in zip(active, solution.multipliers) if side.constraint.sense)
    gaps = ((side, law.expect(side.equation.formula) - side.equation.mean) for side in slack)
    for side, value in () if is_unknown else itertools.chain(pushes, gaps):
        if value.is_infinite or not vanishes(value):
            left = open_conditions([side.constraint.sense * value], law.positive)
            if left is None:
                return side
            is_unknown = is_unknown or bool(left)
        elif side.constraint.strict and side in slack:
            return side
    if is_unknown:
        raise InputError("which inequalities are active depends on the parameters. Give them values.")
    return None
