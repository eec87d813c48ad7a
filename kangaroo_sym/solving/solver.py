"""The one solve: statements on any domain, to a distribution, its multipliers and its conditions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Generic, cast

import sympy as sp
from flint import fmpq

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.blocks import Blocks
from kangaroo_sym.domains.choice import domain_of
from kangaroo_sym.domains.principles import ENTROPY, Principle
from kangaroo_sym.domains.protocol import Contradiction, Domain, Fit, Row, V, parameters_of
from kangaroo_sym.domains.waiting.function import Question, Values
from kangaroo_sym.domains.waiting.solvable import Solvable, Trial
from kangaroo_sym.errors import InfeasibleError, InputError, NoMaximumError, UnsupportedError
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.linear.scalars import Scalar, scalar
from kangaroo_sym.exact.numbers.ball_numbers import decimal, trusted
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.exact.numbers.reading import read_number, rounding
from kangaroo_sym.exact.parameters.clauses import is_impossible, simplified
from kangaroo_sym.exact.parameters.conditions import NOTHING
from kangaroo_sym.exact.parameters.signs import ParameterValues, roots_of
from kangaroo_sym.language.nodes import Known, Moment, Number, compared
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.operators import Written
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.statements import Statement
from kangaroo_sym.solving.conflicts import conflict_error, infeasible
from kangaroo_sym.solving.feasibility import Feasibility
from kangaroo_sym.solving.rounding import reconciled

_SPECIAL = "these statements can hold only at special values of the parameters, if at all. Give them values."


def compiled(domain: Domain[V], statements: Sequence[Statement]) -> list[Row[V]]:
    """The standard form of some statements."""
    return [
        Row(
            domain.compile(c.feature),
            c.target,
            c.sense,
            c.strict,
            origin,
            None if c.given is None else domain.compile(c.given),
        )
        for origin, statement in enumerate(statements)
        for c in statement.constraints
    ]


def fixed_mean(
    statements: Sequence[Statement], feature: Feature, given: Feature | None = None
) -> Scalar | None:
    """The mean of `feature`, if the statements' equations fix it. A conditional one is a ratio, or is stated."""
    if given is not None:
        joint, chance = (fixed_mean(statements, one) for one in (feature * given, given))
        if joint is not None and chance:
            return fmpq(1) * joint / chance
        stated = (left + right * -1 for statement in statements for left, _, right in statement.sides)
        means = (
            -q.offset / q.terms[0].coefficient
            for q in stated
            if len(q.terms) == 1 and q.terms[0].given and q.terms[0].coefficient
        )
        return next((mean for mean in means if fixed_mean(statements, (feature - mean) * given) == 0), None)
    features = [feature, *(c.feature for statement in statements for c in statement.constraints)]
    domain = domain_of(cast(Space, feature.space), None, features)
    return domain.fixed_mean(compiled(domain, statements), domain.compile(feature))


class Solver(Lazy, Generic[V]):
    """`stated` are the statements' rows. `assumed` is what they say of the parameters alone, by statement."""

    def __init__(
        self,
        domain: Domain[V],
        statements: Sequence[Statement],
        stated: Sequence[Row[V]],
        assumed: dict[int, sp.Basic],
    ) -> None:
        self.domain, self.statements, self.stated, self.assumed = domain, statements, stated, assumed

    @classmethod
    def of(cls, domain: Domain[V], statements: Sequence[Statement]) -> Solver[V]:
        assumed = {k: s.assumption for k, s in enumerate(statements) if s.assumption is not None}
        return cls(domain, statements, compiled(domain, statements), assumed)

    def at(self, values: ParameterValues) -> Solver[V]:
        domain, rows = self.domain.at(values, self.stated)
        assumed = {k: assumption.subs(values, simultaneous=True) for k, assumption in self.assumed.items()}
        return Solver(domain, self.statements, rows, assumed)

    @cached
    def parameters(self) -> set[sp.Symbol]:
        assumed = sp.Tuple(*self.assumed.values()).free_symbols
        return self.domain.parameters | parameters_of(self.domain, self.stated) | assumed

    @cached
    def blocks(self) -> Blocks[V]:
        for origin in (k for k, assumption in self.assumed.items() if assumption is sp.false):
            raise conflict_error("this statement does not hold", [self.statements[origin]], [])
        rounding, assumptions = [s.rounding for s in self.statements], list(self.assumed.values())
        if any(rounding):
            return reconciled(self.domain, self.stated, rounding, assumptions)
        return Blocks(self.domain, self.stated, assumptions)

    @cached
    def _feasibility(self) -> Feasibility[V]:
        return Feasibility(self.blocks, self.statements, self.assumed)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a contradiction into an InfeasibleError."""
        try:
            yield
        except Contradiction as contradiction:
            raise infeasible(self._feasibility, contradiction) from None

    @cached
    def feasible(self) -> Solver[V]:
        """This solver, once its statements are known to be possible. Raises InfeasibleError.

        All formulas are for generic values. `P(a | b) = s` and `P(~a | b) = t` then empty `b`, and can hold only
        where `s + t = 1`. For such statements this is the solver at the special values.
        """
        with self.explained():
            return self._case()

    def _case(self) -> Solver[V]:
        try:
            self._feasibility.check()
        except Contradiction as contradiction:
            cases, is_complete = self._special(contradiction.unless)
            possible = []
            for _, solver in cases:
                with suppress(Contradiction, InfeasibleError):
                    possible.append(solver._case())
            for widest in possible:
                if all(widest._covers(other) for other in possible):
                    return widest
            if possible or not is_complete:
                raise UnsupportedError(_SPECIAL) from None
            raise
        return self

    def _special(self, pivots: Iterable[sp.Expr]) -> tuple[list[tuple[sp.Eq, Solver[V]]], bool]:
        """The solver at each value that makes a pivot 0, and whether those are all such values."""
        cases, is_complete = [], True
        given = {equation.lhs for equation in self._equations}
        for pivot in sp.ordered({pivot for pivot in pivots if not pivot.has(*given)}):
            if (point := next(roots_of(pivot), None)) is None:
                is_complete = is_complete and is_impossible([sp.Eq(pivot, 0), *self.assumed.values()])
                continue
            with suppress(InfeasibleError):
                solver, equation = self.at(point), sp.Eq(*point.popitem(), evaluate=False)
                solver.assumed = solver.assumed | {min([0, *solver.assumed]) - 1: equation}
                cases += [] if sp.false in solver.assumed.values() else [(equation, solver)]
        return cases, is_complete

    def _covers(self, other: Solver[V]) -> bool:
        return all(is_impossible([*other._equations, equation.negated]) for equation in self._equations)

    @property
    def _equations(self) -> list[sp.Eq]:
        """Those that make this a special case."""
        return [equation for origin, equation in self.assumed.items() if origin < 0]

    def conditions(self) -> sp.Basic:
        """The values of the parameters for which the solution holds."""
        try:
            return simplified(self._conditions())
        except InfeasibleError:
            return sp.false
        except NoMaximumError:
            self.fit(ENTROPY)  # whose error has the supremum of all the blocks
            raise

    def _conditions(self) -> sp.Basic:
        try:
            holds, doubts = self._feasibility.where()
        except Contradiction as contradiction:
            holds, doubts = sp.false, contradiction.unless
        if doubts and is_impossible([holds]):
            with suppress(Contradiction, UnsupportedError):
                if (widest := self._case()) is not self:
                    return widest._conditions()
        cases, is_complete = self._special(doubts)
        unknown = sp.Or(*(sp.Eq(doubt, 0) for doubt in doubts if next(roots_of(doubt), None) is None))
        special = {equation: solver.conditions() for equation, solver in cases}
        possible = [equation for equation, there in special.items() if there is not sp.false]
        if not is_complete and not possible and is_impossible([holds]):
            raise UnsupportedError(_SPECIAL)
        return sp.And(
            *self.assumed.values(),
            sp.Or(holds, sp.false if is_complete else unknown, *possible),
            sp.true if is_complete else sp.Or(sp.to_nnf(~unknown), self._solvable),
            *(sp.Or(equation.negated, there.subs(equation, True)) for equation, there in special.items()),
        )

    @property
    def _solvable(self) -> sp.Basic:
        symbols = sorted(self.parameters, key=str)
        rows = [(row.feature, row.target, row.sense, row.strict, row.given) for row in self.stated]
        identity = fingerprint(self.domain.identity, rows, list(self.assumed.values()))
        return Solvable(Trial(identity, partial(self._is_possible, symbols)), *symbols)

    def _is_possible(self, symbols: Sequence[sp.Symbol], values: Values) -> bool:
        try:
            return self.at(dict(zip(symbols, values))).conditions() is sp.true
        except InfeasibleError:
            return False

    def fit(self, principle: Principle) -> Fit:
        case = self.feasible
        with case.explained():
            fit = case.blocks.fit(principle)
        if fit.touched:
            supremum = trusted(case.domain.objective(fit.law, principle))
            value = decimal(supremum, 12) if supremum.is_number else supremum
            raise NoMaximumError(
                f"the objective approaches {value} only as {self.statements[fit.touched[0]]} "
                "becomes an equation. Write <= or >= to allow that.",
                supremum,
            )
        return fit

    def distribution(self, principle: Principle) -> Distribution:
        result = Distribution.of(self.fit(principle).law, self.feasible.domain.space)
        if self.parameters:
            result.assumptions = self._assumptions
            result.origin, result.origin_parameters = (
                partial(self._again, principle),
                frozenset(self.parameters),
            )
        return result

    @property
    def _assumptions(self) -> tuple[sp.Basic, ...]:
        """What is stated of the parameters alone and, if anything is, what the other statements plainly ask."""
        return (*self.assumed.values(), self.feasible.blocks.necessary()) if self.assumed else ()

    def _again(self, principle: Principle, values: ParameterValues) -> Distribution:
        """Solving again is right on the boundary too, where a formula is 0/0."""
        try:
            return self.at(values).distribution(principle)
        except InfeasibleError as error:
            message = str(error) if str(values) in str(error) else f"at {values} {error}"
            if (needs := self.fit(principle).law.valid_where) is not sp.true and not needs.has(
                Question, Trial
            ):
                message += f" The solution needs {needs}."
            raise InfeasibleError(
                message, error.conflict or tuple(s.source for s in self.statements)
            ) from None

    def multipliers(self) -> tuple[sp.Expr, ...]:
        """One for each statement. It is 0 for an inequality that is slack, and for an assumption."""
        found, known = self.fit(ENTROPY).multipliers(), NOTHING & self._assumptions
        return tuple(
            trusted(presented(found.get(origin, sp.S.Zero), known)) for origin in range(len(self.statements))
        )


def match_means(domain: Domain[V], features: Sequence[Feature], means: Sequence[object]) -> Solver[V]:
    """For the member of an exponential family, or of its closure, that has the given means."""
    if len(means) != len(features):
        raise InputError(f"{len(means)} means were given for {len(features)} features.")
    statements = []
    for feature, mean in zip(features, means):
        tree = compared(
            Moment("E", parts=(Known(feature, parts=(feature.tree,)),)),
            "=",
            Number(scalar(read_number(mean))),
        )
        statement = Statement(Written(tree), tree, domain.space, lambda *_: None)
        statement.rounding = rounding(mean)
        statements.append(statement)
    return Solver.of(domain, statements)
