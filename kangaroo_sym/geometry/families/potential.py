"""A family that is known by its `log Z` alone."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import NoReturn

import numpy as np

from kangaroo_sym.caching import cached
from kangaroo_sym.domains.charts import Coordinates
from kangaroo_sym.domains.members import Derivatives, Members, as_given
from kangaroo_sym.domains.protocol import own_symbol
from kangaroo_sym.errors import InfeasibleError, InputError
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.generators import kinks
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.forms.shortening import tidied
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.exact.numbers.balls import sp
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.exact.parameters.conditions import NOTHING
from kangaroo_sym.exact.parameters.signs import real_where
from kangaroo_sym.geometry.families.inverse import Map
from kangaroo_sym.geometry.families.model import Model, Point
from kangaroo_sym.geometry.geodesics.choice import exponential_map, shortest
from kangaroo_sym.geometry.geodesics.formula import Formula
from kangaroo_sym.geometry.geodesics.routes import Route
from kangaroo_sym.geometry.region import Region
from kangaroo_sym.geometry.written import Written, values_at
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.evaluation import arrays_at
from kangaroo_sym.probability.law import Law

_NO_SPACE = "a family that is given by its potential has no space, features or distributions."


class _Cumulants(Members[sp.Expr]):
    """The derivatives of a potential."""

    is_closed = True

    def __init__(self, psi: sp.Expr, coordinates: Coordinates) -> None:
        self.psi, self.coordinates, self.dimension = psi, coordinates, len(coordinates)

    @cached
    def domain(self) -> NoReturn:  # type: ignore[override]
        raise InputError(_NO_SPACE)

    @cached
    def identity(self) -> Identity:
        return fingerprint(self.psi, self.coordinates)

    @cached
    def symbols(self) -> set[sp.Symbol]:
        return self.psi.free_symbols - set(self.coordinates)

    @cached
    def parameters(self) -> Coordinates:
        return self.coordinates

    @cached
    def mean_parameters(self) -> Coordinates:
        return tuple(own_symbol(f"eta_{k + 1}", self.psi.free_symbols) for k in range(self.dimension))

    @cached
    def blocks(self) -> list[list[int]]:
        return [list(range(self.dimension))]

    @property
    def partition(self) -> sp.Expr:
        return sp.exp(self.psi)

    @cached
    def field(self) -> Field:
        return Field([self.psi], self.coordinates, order=3)

    def gradient(self) -> np.ndarray:
        return objects(map(self.field(self.psi).diff, range(self.dimension)))

    def law(self, multipliers: Sequence[sp.Expr]) -> Law:
        raise InputError(_NO_SPACE)

    def derivatives(self, multipliers: Coordinates, law: Callable[[], Law], order: int) -> Derivatives:
        return as_given, [
            values_at(array, self.coordinates, multipliers) for array in self.formulas[: 1 + bool(order)]
        ]


class Potential(Model):
    """Its Hessian need not be positive definite."""

    has_laws = False
    _waves = ()

    def __init__(self, psi: sp.Expr, symbols: Coordinates) -> None:
        for symbol in (symbol for symbol in symbols if not psi.has(symbol)):
            raise InputError(f"the potential does not depend on {symbol}.")
        self.members, self.features, self.dimension = _Cumulants(psi, symbols), (), len(symbols)
        self.psi, self.known = psi, NOTHING & real_where(psi)
        if self.known.is_impossible:
            raise InputError(f"the potential {psi} is nowhere real.")

    @property
    def finite_where(self) -> sp.Basic:
        return self.known.truth

    def require_independent(self) -> None:
        """A singular Hessian is found where it is inverted."""

    def point_at(self, multipliers: Coordinates) -> Point:
        Region(self.known).require(self.parameters, multipliers)
        return Point(self, multipliers)

    def point_of(self, p: Distribution) -> Point:
        raise InputError(_NO_SPACE)

    def potential(self, point: Point | None) -> sp.Expr:
        return self.psi if point is None else self._at([self.psi], point)[0]

    def means(self, point: Point) -> Coordinates:
        if 0 in self._at(list(kinks(self.psi)), point):
            raise InputError(f"the potential is not smooth at {point.coordinates}.")
        return tuple(map(presented, self._at(self.symbolic_means, point)))

    def _at(self, formulas: Sequence[sp.Expr], point: Point) -> Coordinates:
        if (values := arrays_at(objects(formulas), dict(zip(self.parameters, point.coordinates)))) is None:
            raise InputError(f"the potential is not real, finite and smooth at {point.coordinates}.")
        return tuple(values)

    def dual_potential(self, point: Point | None) -> sp.Expr:
        if point is None:
            return super().dual_potential(None)
        means = self.members.mean_parameters if point is self.point_in_means else self.means(point)
        return tidied(sp.Add(*map(operator.mul, point.coordinates, means)) - self.potential(point))

    @cached
    def _gradient(self) -> Map:
        return Map(self.symbolic_means, self.parameters, self.known)

    def match(self, means: Sequence[sp.Expr]) -> tuple[None, Coordinates]:
        if (found := self._gradient.preimage(tuple(means))) is None:
            raise InfeasibleError(f"no point of the family has the means {tuple(means)}.")
        return None, found

    @cached
    def _written(self) -> Written:
        return Written(Formula(sp.ImmutableMatrix(self.members.formulas[0]), self.parameters, self.known))

    def route(self, a: Point, b: Point, alpha: sp.Expr) -> Route:
        if alpha != 0:
            return super().route(a, b, alpha)
        for point in (a, b):
            self._written.check(point.coordinates)
        return shortest(self._written, a.coordinates, b.coordinates)

    def shot(self, start: Point, vector: Coordinates) -> Coordinates:
        self._written.check(start.coordinates)
        return exponential_map(self._written, start.coordinates, vector)
