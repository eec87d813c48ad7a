"""The members `prior * exp(λ·F) / Z` of an exponential family, and the calculus of `log Z`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, Protocol

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.charts import Chart, Coordinates
from kangaroo_sym.domains.protocol import Dependence, Domain, Row, V
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.fraction import REMEDY
from kangaroo_sym.exact.forms.shortening import tidied
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.numeric.graphs import independent
from kangaroo_sym.numeric.tilting import Partition
from kangaroo_sym.probability.evaluation import derivatives
from kangaroo_sym.probability.finite_laws import FiniteLaw
from kangaroo_sym.probability.law import Axes, Law

Derivatives = tuple[
    Callable[..., list[np.ndarray]], list[np.ndarray | FiniteLaw]
]  # a formula, and its inputs


class Tilting(Domain[V], Protocol[V]):
    """A domain that has exponential families."""

    def part(self, axes: Axes) -> Tilting[V]: ...

    def tilted(self, feature: V, multiplier: sp.Expr) -> Tilting[V]: ...

    def members(self, features: Sequence[V]) -> Members[V]: ...


class Members(Lazy, Generic[V]):
    """A domain gives the partition function, the laws, and the way back from a law to its multipliers."""

    is_saturated = False  # a whole simplex, perhaps of cells that are lumped together
    has_cells = False  # then infinite multipliers name the members on its edge

    def __init__(self, domain: Tilting[V], features: Sequence[V]) -> None:
        self.domain, self.features, self.dimension = domain, features, len(features)

    @cached
    def identity(self) -> Identity:
        return fingerprint(self.domain.identity, self.features)

    @cached
    def symbols(self) -> set[sp.Symbol]:
        """Those that the features, the prior and the space hold."""
        return self.domain.parameters.union(*map(self.domain.parameters_in, self.features))

    @cached
    def parameters(self) -> Coordinates:
        return self._named("lambda")

    @cached
    def mean_parameters(self) -> Coordinates:
        return self._named("eta")

    def _named(self, letter: str) -> Coordinates:
        symbols = tuple(sp.Symbol(f"{letter}_{k + 1}") for k in range(self.dimension))
        for name in {symbol.name for symbol in symbols} & {symbol.name for symbol in self.symbols}:
            raise InputError(
                f"{name} is a coordinate of the family, so it cannot be one of your own symbols too."
            )
        return symbols

    @cached
    def dependencies(self) -> dict[int, Dependence]:
        """The features that are a constant plus a combination of earlier ones."""
        return self.domain.dependencies([Row(feature, fmpq(0)) for feature in self.features])

    @cached
    def blocks(self) -> list[list[int]]:
        """Groups of features that are independent of each other at every point."""
        scopes = list(map(self.domain.reads, self.features))
        groups = independent(len(self.domain.space.traits), scopes, self.ties(scopes))
        return sorted(members for _, members in groups if members)

    def ties(self, scopes: Sequence[Axes]) -> list[Axes]:
        """Groups of traits that the prior links."""
        return self.domain.ties

    def factor(self, block: Sequence[int]) -> Members[V]:
        """The family of one block of features. Its geometry is that of the block inside this family."""
        return self.domain.members([self.features[k] for k in block])

    @property
    def prior(self) -> object:
        """As a family shows it."""
        return self.domain.prior

    @property
    def partition(self) -> sp.Expr:
        raise NotImplementedError

    @property
    def generic_partition(self) -> sp.Expr:
        """The partition function in the form that is differentiated."""
        return self.partition

    @property
    def finite_where(self) -> sp.Basic:
        return sp.true

    @property
    def is_closed(self) -> bool:
        """Whether the metric has a formula that is worth searching for closed forms."""
        raise NotImplementedError

    def law(self, multipliers: Sequence[sp.Expr]) -> Law:
        raise NotImplementedError

    def check(self, multipliers: Sequence[sp.Expr]) -> Law | None:
        """Refuse multipliers at which Z is infinite. The law, if that had to be made."""
        return None

    def locate(self, law: Law, match: Callable[[], tuple[Law, Coordinates]]) -> Coordinates | None:
        """A law's multipliers, if it is in the family or on its edge. `match` finds the member with its means."""
        raise NotImplementedError

    def log_partition(self, multipliers: Coordinates, law: Law) -> sp.Expr:
        raise NotImplementedError

    def dual_potential(self, multipliers: Coordinates, law: Law) -> sp.Expr:
        """The negative entropy, relative to the prior."""
        terms = (a * b for a, b in zip(multipliers, self.means(law)) if a != 0)
        return tidied(sp.Add(*terms) - self.log_partition(multipliers, law))

    def means(self, law: Law) -> Coordinates:
        return tuple(self.domain.mean(law, feature) for feature in self.features)

    def derivatives(self, multipliers: Coordinates, law: Callable[[], Law], order: int) -> Derivatives:
        """The metric at a member, and its slopes if `order`."""
        raise NotImplementedError

    def chart(self, start: Coordinates, end: Coordinates) -> Chart | None:
        """For numerical geodesics. None if the metric's `formulas` are the better way."""
        raise NotImplementedError

    def variance(self) -> sp.Expr | None:
        """In one dimension, the metric in a form for the integrator."""
        return None

    def partition_ball(self) -> Partition | None:
        """In one dimension, Z as a ball. It serves where there is no `variance`."""
        return None

    def far(self, end: sp.Expr, bits: int) -> sp.Expr:
        """In one dimension, a multiplier that is less than `2**-bits` away from the infinite `end`."""
        raise NotImplementedError

    @cached
    def field(self) -> Field:
        return Field([self.generic_partition], self.parameters, order=3)

    def gradient(self) -> np.ndarray:
        z = self.field(self.generic_partition)
        scale = 1 / z
        return objects((z.diff(k) * scale).cancelled() for k in range(self.dimension))

    @cached
    def _cumulants(self) -> dict[int, np.ndarray]:
        return {}

    def cumulants(self, order: int) -> np.ndarray:
        """The derivatives of `log Z`, as `Fraction`s."""
        if order not in self._cumulants:
            if order == 1:
                result = self.gradient()
            else:
                lower = self.cumulants(order - 1)
                size = max((len(value.top) for value in lower.flat), default=0)
                limits.check(
                    size * lower.size * self.dimension, limits.FORMULA_TERMS, "terms in this tensor", REMEDY
                )
                result = derivatives(lower, self.dimension, is_symmetric=True)
            self._cumulants[order] = result
        return self._cumulants[order]

    @cached
    def formulas(self) -> list[np.ndarray]:
        """The metric and its slopes."""
        return [self.field.expressions(self.cumulants(order)) for order in (2, 3)]

    @property
    def divisor(self) -> sp.Expr | None:
        """Z in the factors that the metric has, if it is taken out when that is shown."""
        return None


def as_given(*derivatives: np.ndarray) -> list[np.ndarray]:
    """The formula of `Derivatives` whose inputs are they."""
    return list(derivatives)
