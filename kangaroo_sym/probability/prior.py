"""Priors on finitely many cells. A prior is a measure: any non-negative weights that are not all 0."""

from __future__ import annotations

from typing import Any

import sympy as sp

from kangaroo_sym.caching import cached
from kangaroo_sym.display.style import Style
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.linear.scalars import expression
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.probability import cells as reading
from kangaroo_sym.probability.distribution import Distribution, as_distribution
from kangaroo_sym.probability.finite_laws import FiniteLaw, Table
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.table_layout import table_layout


class Prior(Distribution):
    """Weights, and the distribution to which they are proportional.

    That is worked out only when asked for, since each of its cells is as long as the sum of all the weights.
    """

    def __init__(self, values: Any, space: Space) -> None:
        cells, _, self.space = reading.read_cells(values, space)
        self.weights = Table(cells)
        if not self.weights.support.any():
            raise InputError("the weights are all 0.")

    @cached
    def law(self) -> Table:  # type: ignore[override]
        return Table(reading.rescaled(self.weights.cells, reading.total(self.weights.cells)))

    @cached
    def total(self) -> sp.Expr:
        return expression(reading.total(self.weights.cells))

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set(self.weights.parameters)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Distribution) or self.space != other.space:
            return False
        return bool((self.weights.cells == weights_of(other).cells).all())

    __hash__ = Distribution.__hash__

    def layout(self, style: Style) -> str:
        return table_layout(self.weights, self.space, style, trusted, self.total)


def as_prior(prior: Any, space: Space) -> Distribution:
    """A distribution, a weight for each cell, or a formula in the traits that gives those."""
    try:
        if isinstance(prior, Prior) and prior.space != space:
            prior = prior.weights.cells if prior.space.is_anonymous else prior
        if isinstance(prior, Distribution):
            return as_distribution(prior, space)
        return Prior(space.vector(prior) if isinstance(prior, str | sp.Expr) else prior, space)
    except InputError as error:
        raise type(error)(f"in the prior: {error}") from None


def weights_of(prior: Distribution) -> FiniteLaw:
    """The prior's cells at their own scale."""
    return prior.weights if isinstance(prior, Prior) else prior.finite_law("a prior")
