"""Statements on a finite space, compiled to a system and solved. Contradictions become users' errors here."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.cells.blocks import Blocks
from kangaroo_sym.domains.cells.system import Contradiction, Row, System
from kangaroo_sym.domains.principles import ENTROPY, Principle, Q
from kangaroo_sym.errors import InfeasibleError, InputError, NoMaximumError
from kangaroo_sym.exact.linear.scalars import Scalar, entrywise, expression, scalar
from kangaroo_sym.exact.numbers.ball_numbers import decimal, trusted
from kangaroo_sym.exact.numbers.reading import read_number, rounding
from kangaroo_sym.language.grammar import number
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.laws import FiniteLaw, Table
from kangaroo_sym.probability.operators import Written
from kangaroo_sym.probability.prior import Prior, weights_of
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.statements import Statement, event_key
from kangaroo_sym.probability.traits import Traits
from kangaroo_sym.solving import conflicts
from kangaroo_sym.solving.rounding import reconciled

if TYPE_CHECKING:
    from kangaroo_sym.domains.cells.symbolic.conditions import Given


def compile_system(
    space: Traits, statements: Sequence[Statement], prior: Distribution | None = None
) -> System:
    rows = [
        Row(c.feature.table, c.target, c.sense, c.strict, origin, c.given is not None)
        for origin, statement in enumerate(statements)
        for c in statement.constraints
    ]
    if prior is None:
        return System(space.shape, rows)
    weights = weights_of(prior)
    system = System(space.shape, rows, entrywise(scalar, weights.cells.ravel()))
    # The implicit cells of a distribution are of a size already, and their ratios would only be longer.
    return system if weights.is_implicit and not isinstance(prior, Prior) else system.standardised()


@quietly
def fixed_mean(statements: Sequence[Statement], feature: Feature) -> Scalar | None:
    """The mean of `feature`, if the statements' equations fix it."""
    return compile_system(feature.space, statements).equations().fixed([feature.table])[0]


class FiniteSolver(Lazy):
    """`values` are those already given to parameters."""

    def __init__(
        self,
        space: Space,
        statements: Sequence[Statement],
        prior: Distribution | None,
        values: tuple[dict[sp.Symbol, sp.Expr], ...] = (),
    ) -> None:
        self.space, self.statements, self.prior, self.values = space, statements, prior, values

    @property
    def system(self) -> System:
        return self._case[0] if self._case else self._stated

    @property
    def assumptions(self) -> list[sp.Basic]:
        """What the statements say of the parameters alone, or can hold only with."""
        return [*self._assumed, *(self._case[1] if self._case else ())]

    @cached
    @quietly
    def _case(self) -> tuple[System, tuple[sp.Basic, ...]] | None:
        if not self._stated.parameters:
            return self._stated, ()
        from kangaroo_sym.domains.cells.symbolic.special import possible_case

        return possible_case(self._stated, self._assumed, self._given_tables)

    @cached
    @quietly
    def _stated(self) -> System:
        system = compile_system(self.space, self.statements, self.prior)
        for values in self.values:
            system = system.subs(values)
        errors = [statement.rounding for statement in self.statements]
        return reconciled(system, errors) if any(errors) and not system.parameters else system

    @cached
    def _assumed(self) -> list[sp.Basic]:
        found = []
        for statement in self.statements:
            if (assumption := statement.assumption) is not None:
                for values in self.values:
                    assumption = assumption.subs(values, simultaneous=True)
                if assumption is sp.false:
                    raise conflicts.conflict_error("this statement does not hold", [statement], [])
                found.append(assumption)
        return found

    @cached
    def blocks(self) -> Any:
        return self._split(self.system)

    @cached
    def _normalised_blocks(self) -> Any:
        prior = self.system.prior
        return self.blocks if prior is None else self._split(self.system.in_units_of(prior.sum()))

    def _split(self, system: System) -> Any:
        if not system.parameters:
            return Blocks(system)
        from kangaroo_sym.domains.cells.symbolic.blocks import SymbolicBlocks

        return SymbolicBlocks(system, self.assumptions)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a contradiction into an InfeasibleError."""
        with np.errstate(all="ignore"):
            _ = self.assumptions
            try:
                yield
            except Contradiction as contradiction:
                raise conflicts.infeasible(self.system, self.statements, contradiction) from None

    def check(self) -> None:
        """Raise InfeasibleError unless some table satisfies the statements."""
        with self.explained():
            self.blocks.check()
            if self._case is None:
                self._refuse_all_values()
            self._check_conditions()
            if self.system.parameters and not self._is_possible:
                self._refuse_all_values()

    @cached
    def _is_possible(self) -> bool:
        return bool(self.blocks.is_possible())

    def _refuse_all_values(self) -> None:
        def refute(origins: list[int]) -> set[int] | None:
            assumed = [
                s.assumption for s in (self.statements[k] for k in origins) if s.assumption is not None
            ]
            blocks = type(self.blocks)(conflicts.only(self.system, origins), assumed)
            return None if blocks.is_possible() else set(origins)

        conflict = [self.statements[k] for k in conflicts.minimal(set(range(len(self.statements))), refute)]
        raise conflicts.conflict_error(
            "these statements cannot hold for any values of the parameters", conflict, []
        )

    def conditions(self) -> sp.Basic:
        from kangaroo_sym.domains.cells.symbolic.clauses import simplified
        from kangaroo_sym.domains.cells.symbolic.conditions import conditions

        try:
            if not self.system.parameters or self._case is None:
                self.check()
                return simplified(sp.And(*self.assumptions))
            with self.explained():
                return conditions(self.system, self.assumptions, self._given_tables)
        except InfeasibleError:
            return sp.false

    @cached
    def _givens(self) -> list[tuple[Feature, set[int]]]:
        """Each event that some statements are conditional on, and their positions."""
        found: dict[Any, tuple[Feature, set[int]]] = {}
        for origin, statement in enumerate(self.statements):
            for given in (c.given for c in statement.constraints if c.given is not None):
                found.setdefault(event_key(given), (given, set()))[1].add(origin)
        return list(found.values())

    @property
    def _given_tables(self) -> list[Given]:
        from kangaroo_sym.domains.cells.symbolic.conditions import Given

        return [Given(given.table, own) for given, own in self._givens]

    def _check_conditions(self) -> None:
        """`P(a | b) = c` holds trivially where `P(b) = 0`. That may be known, but it may not be the way out."""
        support = self.blocks.support if self._givens else None
        numeric = {row.origin for row in self.system.rows[1:] if not row.is_symbolic}
        for given, own in self._givens:

            def refute(origins: Any, event: np.ndarray = given.table) -> set[int] | None:
                return (
                    None
                    if (Blocks(conflicts.only(self.system, origins)).support & event).any()
                    else set(origins)
                )

            if not (support & given.table).any() and refute(numeric - own) is None:
                is_ruled_out_at_times = any(
                    row.is_symbolic and row.origin not in own for row in self.system.rows
                )
                if is_ruled_out_at_times and self.conditions() is not sp.false:
                    continue
                conflict = [self.statements[k] for k in conflicts.minimal(numeric, refute)]
                advice = f"It would take P({given}) = 0, where nothing given {given} has a meaning."
                raise conflicts.conflict_error(conflicts.cannot_hold(conflict), conflict, [advice])

    def distribution(self, principle: Principle) -> Distribution:
        self.check()
        with self.explained():
            blocks = self.blocks if principle.is_scale_free else self._normalised_blocks
            law, touched = blocks.law(principle), blocks.touched(principle)
        if touched:
            supremum = self.objective(law, principle)
            raise NoMaximumError(
                f"the objective approaches {decimal(supremum, 12)} only as {self.statements[touched[0]]} "
                "becomes an equation. Write <= or >= to allow that.",
                supremum,
            )
        result = Distribution.of(law, self.space)
        result.origin_parameters = frozenset(self.parameters)
        if result.origin_parameters:
            result.origin = _Again(self, principle)
        return result

    @property
    def parameters(self) -> set[sp.Symbol]:
        return self._stated.parameters.union(*(assumption.free_symbols for assumption in self._assumed))

    def objective(self, law: FiniteLaw, principle: Principle) -> sp.Expr:
        """The value of the principle's function. Only the entropy takes the prior at its own scale."""
        weights = self.system.weights(sum_to_one=principle is not ENTROPY)
        if principle is ENTROPY and not law.parameters:
            return trusted(
                law.entropy(None)
                if self.prior is None
                else -law.mean_log(law, Table(weights.reshape(law.shape)), None)
            )
        pairs = zip(
            *(
                entrywise(expression, part)[self.blocks.support.ravel()]
                for part in (law.cells.ravel(), weights)
            )
        )
        term = principle.term
        return trusted(
            sp.Add(*(w * (term.subs(Q, q / w) if q != 0 else sp.limit(term, Q, 0)) for q, w in pairs))
        )

    def multipliers(self) -> tuple[sp.Expr, ...]:
        self.distribution(ENTROPY)
        with self.explained():
            found = self.blocks.multipliers()
        return tuple(trusted(found.get(origin, sp.S.Zero)) for origin in range(len(self.statements)))


class _Again:
    """Solves a problem with values for its parameters. That is right on the boundary too, where a formula is 0/0."""

    def __init__(self, solver: FiniteSolver, principle: Principle) -> None:
        self.solver, self.principle = solver, principle

    def __call__(self, values: dict[sp.Symbol, sp.Expr]) -> Distribution:
        solver = self.solver
        return FiniteSolver(
            solver.space, solver.statements, solver.prior, (*solver.values, values)
        ).distribution(self.principle)


def match_means(
    space: Space, features: Sequence[Feature], means: Sequence[Any], prior: Distribution | None = None
) -> tuple[FiniteLaw, tuple[sp.Expr, ...]]:
    """The member of an exponential family, or of its closure, with the given means; and its multipliers."""
    if len(means) != len(features):
        raise InputError(f"{len(means)} means were given for {len(features)} features.")
    statements = []
    for feature, mean in zip(features, means):
        tree = ("compare", ("=",), ("E", ("feature", feature), None), number(scalar(read_number(mean))))
        statement = Statement(Written(tree), tree, space, lambda _: None)
        statement.rounding = rounding(mean)
        statements.append(statement)
    solver = FiniteSolver(space, statements, prior)
    return solver.distribution(ENTROPY).finite_law("matching means"), solver.multipliers()
