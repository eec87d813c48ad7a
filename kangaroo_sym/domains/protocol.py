"""What the one solve asks of a kind of space: sums or integrals, linear algebra, and a certificate.

`V` is a compiled feature: a table on finitely many cells, and a formula for a density or a series.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import sympy as sp

from kangaroo_sym.domains.principles import Principle
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.linear.scalars import Scalar, expression, symbols_of
from kangaroo_sym.exact.numbers.identity import Identity
from kangaroo_sym.exact.parameters.signs import ParameterValues
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.law import Axes, Law
from kangaroo_sym.probability.space import Space

V = TypeVar("V", bound="Multiplies")
Direction = dict[int, Scalar]  # a combination of rows


class Multiplies(Protocol):
    def __mul__(self, other: Self, /) -> Self: ...


@dataclass(frozen=True, eq=False)
class Row(Generic[V]):
    """The mean of `feature` is equal to (`sense` 0), at least (1) or at most (-1) `target`."""

    feature: V
    target: Scalar
    sense: int = 0
    strict: bool = False
    origin: int = -1  # the position of the statement
    given: V | None = None  # the condition, which `feature` already includes

    def relation(self, mean: sp.Expr) -> sp.Basic:
        """The row as a SymPy relation, with `mean` written for its left side."""
        sign = {0: "==", 1: ">=", -1: "<="}[self.sense][: 1 if self.strict else 2]
        return sp.Rel(mean, expression(self.target), sign, evaluate=False)

    def tightened(self) -> Row[V]:
        return replace(self, sense=0, strict=False)

    def mapped(self, change: Callable[[V], V]) -> Row[V]:
        given = None if self.given is None else change(self.given)
        return replace(self, feature=change(self.feature), given=given)


class Contradiction(Exception):
    """The statements at `origins` cannot hold together, except perhaps where a formula in `unless` is 0."""

    def __init__(self, origins: Iterable[int], reason: str = "", unless: Sequence[sp.Expr] = ()) -> None:
        self.origins, self.reason, self.unless = set(origins), reason, unless


class NoValues(Contradiction):
    """The statements cannot hold for any values of the parameters."""


class NoFormula(UnsupportedError):
    """The optimum depends on parameters, and not in closed form."""


class Dependence(NamedTuple):
    """A feature is a constant plus a `combination` of earlier ones. Its target is `gap` above what that gives."""

    combination: Direction
    gap: Scalar


class Where(NamedTuple):
    """A condition on the parameters. It says nothing of the values at which one of `doubts` is 0."""

    holds: sp.Basic
    doubts: Sequence[sp.Expr] = ()


class Extreme(NamedTuple):
    """An end of the range of a mean, and a law that attains it on the traits that matter."""

    value: Scalar
    law: Law


@dataclass
class Fit:
    """An optimum, the multiplier of each statement, and the statements whose strict inequality it touches."""

    law: Law
    multipliers: Callable[[], dict[int, sp.Expr]]
    touched: list[int] = field(default_factory=list)


class Block(Protocol[V]):
    """The distributions that meet some rows. With parameters, all is said of generic values.

    Each method may raise Contradiction.
    """

    rows: Sequence[Row[V]]

    def check(self) -> None: ...

    def fit(self, principle: Principle) -> Fit: ...

    def allows(self, event: V) -> bool:
        """Whether one of them gives the event a positive probability."""

    def where(self, event: V | None = None) -> Where:
        """Where there is one, or else where one allows the event."""

    def necessary(self) -> sp.Basic:
        """A part of `where` that is quick to find."""


@dataclass
class Notation:
    """A problem as it goes on a blackboard. A place is one cell, or the whole support of a density."""

    unknowns: Sequence[sp.Expr]  # the probability of each place
    weights: Sequence[sp.Expr]
    features: Sequence[Sequence[sp.Expr]]  # for each row, its value at each place
    total: Callable[[Iterable[sp.Expr]], sp.Expr]  # the sum or the integral of a value for each place
    solution: Sequence[sp.Expr]
    support: Sequence[int]  # the places that are not forced to 0
    noun: str
    preface: str
    epilogue: Sequence[object] = ()


class Domain(Protocol[V]):
    """A space with a prior."""

    space: Space

    @property
    def prior(self) -> object:
        """As a problem shows it."""

    @property
    def identity(self) -> Identity: ...

    @property
    def parameters(self) -> set[sp.Symbol]:
        """Those of the prior and of the supports."""

    @property
    def ties(self) -> list[Axes]:
        """Groups of traits that the prior links."""

    def principle(self, source: object) -> Principle: ...

    def compile(self, feature: Feature) -> V: ...

    def reads(self, feature: V) -> Axes: ...

    def parameters_in(self, feature: V) -> set[sp.Symbol]: ...

    def at(self, values: ParameterValues, rows: Sequence[Row[V]]) -> tuple[Domain[V], list[Row[V]]]:
        """The domain and some rows at values of the parameters."""

    def part(self, axes: Axes) -> Domain[V]:
        """The domain of some traits that nothing ties to the others."""

    def restricted(self, feature: V, axes: Axes) -> V:
        """A feature, for the part that has the traits which it reads."""

    def product(self, laws: Sequence[tuple[Axes, Law]]) -> Law: ...

    def tilted(self, feature: V, multiplier: sp.Expr) -> Domain[V]:
        """With the prior multiplied by `exp(multiplier * feature)`."""

    def within(self, event: V) -> Domain[V]:
        """With the prior 0 outside an event."""

    def slope(self, feature: V, parameter: sp.Symbol) -> V:
        """The derivative of a feature."""

    def prior_slope(self, parameter: sp.Symbol, principle: Principle) -> V:
        """That of the logarithm of the prior, as a principle takes it."""

    def without_zeros(self) -> Domain[V] | None:
        """The domain with no prior, if the prior rules anything out."""

    def dependencies(self, rows: Sequence[Row[V]]) -> dict[int, Dependence]:
        """The equations that follow from earlier ones, by position."""

    def fixed_mean(self, rows: Sequence[Row[V]], feature: V) -> Scalar | None:
        """The mean of a feature, if the equations among the rows fix it."""

    def extremes(self, rows: Sequence[Row[V]], feature: V, given: V | None = None) -> list[Extreme] | None:
        """The least and the greatest mean, where inequalities are not strict. None if `given` is impossible."""

    def member(self, rows: Sequence[Row[V]]) -> Law:
        """Some exact law that meets the rows, where inequalities are not strict."""

    def block(self, rows: Sequence[Row[V]], assumptions: Sequence[sp.Basic]) -> Block[V]: ...

    def mean(self, law: Law, feature: V) -> sp.Expr: ...

    def objective(self, law: Law, principle: Principle) -> sp.Expr:
        """The value of the principle's function."""

    def notation(self, block: Block[V], law: Law, principle: Principle) -> Notation: ...

    def closed_partition(
        self, features: Sequence[V], multipliers: Sequence[sp.Symbol], law: Law
    ) -> tuple[sp.Expr, sp.Basic, list[sp.Expr]] | None:
        """Z, where it is finite, and any slopes of `log Z`, if they have a form that is shorter than the total."""


def parameters_of(domain: Domain[V], rows: Iterable[Row[V]]) -> set[sp.Symbol]:
    """The symbols in some rows."""
    return {s for row in rows for s in domain.parameters_in(row.feature) | symbols_of(row.target)}


def by_origin(multipliers: dict[int, sp.Expr], rows: Sequence[Row[V]]) -> dict[int, sp.Expr]:
    """Those of the statements, from those of their rows."""
    found: dict[int, sp.Expr] = {}
    for j, value in multipliers.items():
        found[rows[j].origin] = found.get(rows[j].origin, 0) + value
    return found


def own_symbol(name: str, taken: Iterable[sp.Symbol]) -> sp.Symbol:
    """A symbol for the package's own use, primed if one of the user's has its name."""
    names = {symbol.name for symbol in taken}
    while name in names:
        name += "'"
    return sp.Symbol(name)
