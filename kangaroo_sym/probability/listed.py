"""A product of small tables, as a law whose cells are listed only when they are asked for."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from typing import Any, cast

import numpy as np
from flint import arb

from kangaroo_sym.caching import cached
from kangaroo_sym.exact.numbers.balls import sp
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.finite_laws import FiniteLaw
from kangaroo_sym.probability.implicit import ImplicitLaw
from kangaroo_sym.probability.law import Axes, Law
from kangaroo_sym.probability.networks import Network
from kangaroo_sym.probability.splitting import SMALL, Split


class _OnATree(FiniteLaw):
    def __init__(self, network: Network) -> None:
        self.network, self.shape = network, tuple(network.sizes)
        self.identity = fingerprint("listed", network.identity)

    def _product_at(self, index: Axes, bits: int | None) -> Any:
        pairs = zip(self.network.tree.cliques, self.network.laws(bits)[0])
        with precision((bits or 0) + 16):
            return math.prod(table[tuple(index[axis] for axis in clique)] for clique, table in pairs)

    def _multiplied(self, bits: int | None, convert: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        tree, count = self.network.tree, len(self.shape)
        tables = (
            np.expand_dims(
                convert(table).transpose(np.argsort(clique)), [a for a in range(count) if a not in clique]
            )
            for clique, table in zip(tree.cliques[::-1], self.network.laws(bits)[0][::-1])
        )
        with precision((bits or 0) + 16), np.errstate(all="ignore"):
            return reduce(np.multiply, tables)

    @cached
    def support(self) -> np.ndarray:
        return self._multiplied(64, lambda table: ~(table == 0))

    def floats(self) -> np.ndarray:
        return self._multiplied(64, lambda table: table.astype(float))

    def mean(self, feature: Feature) -> sp.Expr:
        return (
            self.network.mean(feature)
            if feature.is_split and not feature.split.parameters
            else super().mean(feature)
        )

    def conditional_mean(self, feature: Feature, given: Feature) -> sp.Expr | None:
        if feature.is_split and given.is_split:
            return self.network.conditional_mean(feature, given)
        return super().conditional_mean(feature, given)

    def marginal(self, axes: Axes) -> FiniteLaw:
        is_small = math.prod(self.shape[axis] for axis in axes) <= SMALL
        return cast(FiniteLaw, self.network.marginal(axes)) if is_small else super().marginal(axes)

    def entropy(self, base: Any) -> sp.Expr:
        return self.network.entropy(base)

    def separates(self, first: Axes, second: Axes) -> bool:
        return self.network.separates(first, second)

    def screens(self, first: Axes, second: Axes, known: Axes) -> bool:
        return self.network.screens(first, second, known)


class ListedFractions(_OnATree):
    """`network` is a product of fractions."""

    @property
    def proved(self) -> bool:
        return True

    @cached
    def cells(self) -> np.ndarray:
        return self._multiplied(None, np.asarray)

    def cell(self, index: Axes) -> Any:
        return self._product_at(index, None)


class Listed(_OnATree, ImplicitLaw):
    """`network` has no closed form at hand. `by_cells` finds the same law from all the cells."""

    def __init__(self, network: Network, by_cells: Callable[[], Law]) -> None:
        super().__init__(network)
        self.by_cells = by_cells

    def compute_balls(self, bits: int) -> np.ndarray:
        return self._multiplied(bits, np.asarray)

    def cell_ball(self, index: Axes, bits: int) -> arb:
        return self._product_at(index, bits)

    def known_total(self, table: np.ndarray) -> Any:
        return self.network.fixed(Split.of(table, range(table.ndim))) if table.size <= SMALL else None

    def equations(self) -> tuple[sp.Basic, ...]:
        law = self.by_cells()
        return law.equations() if isinstance(law, ImplicitLaw) else ()

    def closed_form(self, degree: int) -> FiniteLaw:
        return cast(FiniteLaw, self.by_cells().closed_form(degree))
