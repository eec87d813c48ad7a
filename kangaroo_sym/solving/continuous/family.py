"""Exponential families of densities and series."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import sympy as sp

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.scalars import expression
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.space import Space
from kangaroo_sym.solving.continuous import ends
from kangaroo_sym.solving.continuous.equations import Equation, solve_equations
from kangaroo_sym.solving.continuous.forms import as_condition, neat, open_conditions
from kangaroo_sym.solving.continuous.integration import integrate, quotient
from kangaroo_sym.solving.continuous.inversion import partition_functions
from kangaroo_sym.solving.continuous.law import Density
from kangaroo_sym.solving.continuous.pieces import Plane
from kangaroo_sym.solving.continuous.system import Layout, System, knowing, read_prior, rename
from kangaroo_sym.solving.continuous.terms import ONE
from kangaroo_sym.solving.continuous.weights import weight_of


class ContinuousFamily(Lazy):
    """The densities `prior * exp(multipliers . features) / Z`. `prior` is text, a formula or a density."""

    def __init__(self, space: Space, features: Sequence[Feature], prior: Any = None) -> None:
        self.space = knowing(space, features, prior)
        self.features = [rename(feature.expression, self.space) for feature in features]
        self.prior = read_prior(self.space, prior)

    @cached
    def layout(self) -> Layout:
        return Layout(self.space, self.features, self.prior)

    @cached
    def system(self) -> System:
        return System(self.layout.system.regions, self.layout.system.base, tuple(self.layout.vectors))

    def partition_function(self, parameters: Sequence[Any]) -> sp.Expr:
        """Z in closed form. Failing that, an implicit number or, for symbols, an `Integral` or a `Sum`."""
        tilt = self.system.tilt(map(expression, parameters))
        return sp.Mul(*(quotient(integrate(parts).value, ONE) for parts in self.system.parts(tilt)))

    def domain(self, parameters: Sequence[Any]) -> sp.Basic:
        """The condition under which Z is finite."""
        system, thetas = self.system, list(map(expression, parameters))
        if not (system.has_symbolic_terms or any(isinstance(region, Plane) for region in system.regions)):
            symbols = [sp.Dummy(f"theta_{k}") for k in range(len(thetas))]
            if (condition := ends.domain(system, symbols)) is not None:
                return condition.xreplace(dict(zip(symbols, thetas)))
        if (totals := partition_functions(system, system.tilt(thetas))) is None:
            raise InputError("the multipliers at which Z is finite are not known for this family.")
        return as_condition(open_conditions(neat(c) for total in totals for c in total.positive))

    def law(self, multipliers: Sequence[Any]) -> Density:
        """The member with these multipliers, which may be formulas."""
        law = Density(self.space, weight_of(self.layout, list(map(expression, multipliers)))).normalised()
        positive = open_conditions(c for block in law.blocks for c in block.normaliser[1])
        return Density(self.space, law.weight, (), positive) if positive else law

    def multipliers(self, means: Sequence[Any]) -> tuple[sp.Expr, ...]:
        """The multipliers of the member with these means."""
        return self.match(means)[1]

    def match(self, means: Sequence[Any]) -> tuple[Density, tuple[sp.Expr, ...]]:
        """The member with these means, which it knows exactly, and its multipliers."""
        equations = [Equation(feature, expression(mean)) for feature, mean in zip(self.features, means)]
        solution = solve_equations(self.space, self.prior, equations).attained()
        return solution.law, solution.multipliers
