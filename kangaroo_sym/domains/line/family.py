"""Exponential families of densities and series."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sympy as sp

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.choice import domain_of
from kangaroo_sym.domains.line.fitting.inversion import partition_functions
from kangaroo_sym.domains.line.growth import ends
from kangaroo_sym.domains.line.integrals.integration import integrate, quotient
from kangaroo_sym.domains.line.law import Density
from kangaroo_sym.domains.line.supports.shortening import neat
from kangaroo_sym.domains.line.supports.system import Decomposition, MomentSystem, rename
from kangaroo_sym.domains.line.supports.terms import ONE
from kangaroo_sym.domains.line.weights import weight_of
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.linear.scalars import expression
from kangaroo_sym.exact.parameters.conditions import NOTHING
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.space import Space


class ContinuousFamily(Lazy):
    """The densities `prior * exp(multipliers . features) / Z`. `prior` is text, a formula or a density."""

    def __init__(self, space: Space, features: Sequence[Feature], prior: Any = None) -> None:
        self.line = domain_of(space, prior, features)
        self.space = self.line.space
        self.features = [rename(feature.expression, self.space) for feature in features]
        self.prior = self.line.weight

    @cached
    def layout(self) -> Decomposition:
        return Decomposition(self.space, self.features, self.prior)

    @cached
    def system(self) -> MomentSystem:
        return MomentSystem(self.layout.system.regions, self.layout.system.base, tuple(self.layout.vectors))

    def partition_function(self, parameters: Sequence[Any]) -> sp.Expr:
        """Z in closed form. Failing that, an implicit number or, for symbols, an `Integral` or a `Sum`."""
        tilt = self.system.tilt(map(expression, parameters))
        totals = (integrate(parts, assuming=True).value for parts in self.system.parts(tilt))
        return sp.Mul(*(quotient(total, ONE) for total in totals))

    def domain(self, parameters: Sequence[Any]) -> sp.Basic:
        """The condition under which Z is finite."""
        thetas = list(map(expression, parameters))
        condition = ends.domain(self.system, thetas)
        return self._from_the_table(self.layout, thetas) if condition is None else condition

    def _from_the_table(self, layout: Decomposition, thetas: Sequence[sp.Expr]) -> sp.Basic:
        system = replace(layout.system, features=tuple(layout.vectors))
        if (totals := partition_functions(system, system.tilt(thetas))) is None:
            raise UnsupportedError("the multipliers at which Z is finite are not known for this family.")
        assumed = [neat(c) for total in totals for c in total.assumed]
        found = layout.conditions & assumed
        for total in totals:
            for need in total.positive:
                absent = layout.conditions.beyond(total.without(need))
                found &= [
                    neat(need) if absent.is_impossible else (NOTHING & [neat(need)]).truth | absent.truth
                ]
        for sign in assumed:  # the table takes one sign of an exponent for granted
            if not sign.has(*thetas) and not (opposite := layout.conditions & [-sign]).is_impossible:
                other = Decomposition(self.space, self.features, self.prior, opposite)
                return found.truth | self._from_the_table(other, thetas)
        return found.truth

    def law(self, multipliers: Sequence[Any]) -> Density:
        """The member with these multipliers, which may be formulas."""
        weight = weight_of(self.layout, list(map(expression, multipliers)))
        law = Density(self.space, weight, (), self.layout.conditions).normalised()
        return Density(self.space, weight, (), law.conditions) if law.conditions else law
