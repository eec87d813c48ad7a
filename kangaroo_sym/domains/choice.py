"""The domain of a space. All that is above it is written once, for every kind."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp

from kangaroo_sym.domains.cells.domain import Cells
from kangaroo_sym.domains.members import Tilting
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.law import Law
from kangaroo_sym.probability.operators import symbols_in
from kangaroo_sym.probability.prior import as_prior
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.stats_variables import is_variable, weights_on


def domain_of(space: Space, prior: object = None, features: Iterable[Feature] = ()) -> Tilting:
    """`prior` is as a user gives it. The domain's space knows the symbols in that and in `features`."""
    if is_variable(prior):
        prior = weights_on(prior, space)
    if space.is_large:
        from kangaroo_sym.domains.cliques.domain import Cliques

        return Cliques(space, prior)
    if space.is_finite:
        weights = None if prior is None else as_prior(prior, space)
        return Cells(space if weights is None else space.knowing(weights.free_symbols), weights)
    from kangaroo_sym.domains.line.domain import Line

    passed = {feature.space.symbol(name) for feature in features for name in space.names} | symbols_in(prior)
    return Line(space.knowing(s for s in passed if s != sp.Symbol(s.name)), prior)


def _law_of_density(space: Space, formula: sp.Expr) -> Law:
    from kangaroo_sym.domains.line.known import known_density

    return known_density(space, formula)


Distribution.law_of_density = _law_of_density
