"""Independent blocks in a space that is too large to list. What a small block knows exactly stays exact."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from kangaroo_sym.exact.linear.scalars import entrywise, expression, is_rational
from kangaroo_sym.exact.numbers.balls import sp
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.numeric.junction import Tables
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.finite_laws import FiniteLaw
from kangaroo_sym.probability.law import Axes, Law
from kangaroo_sym.probability.networks import Network, require_no_parameters
from kangaroo_sym.probability.products import Product
from kangaroo_sym.probability.splitting import SMALL, Split, Term
from kangaroo_sym.probability.traits import is_listed

_Laws = Sequence[tuple[Axes, FiniteLaw | Network]]


class Forest(Network):
    """Each block is a law over some traits, in ascending order."""

    def __init__(self, sizes: Sequence[int], blocks: _Laws) -> None:
        self.blocks, self.owners = blocks, {axis: k for k, (axes, _) in enumerate(blocks) for axis in axes}
        scopes = [
            scope
            for axes, law in blocks
            for scope in (
                [axes] if isinstance(law, FiniteLaw) else (tuple(axes[k] for k in own) for own in law.scopes)
            )
        ]
        if all(_is_rational(law) for _, law in blocks):
            super().__init__(sizes, scopes, _tables(blocks, None))
        else:
            name = fingerprint([(axes, law.identity) for axes, law in blocks])
            super().__init__(sizes, scopes, partial(_tables, blocks), name)

    @property
    def parameters(self) -> set[sp.Symbol]:
        return set().union(*(law.parameters for _, law in self.blocks))

    def _owner(self, axes: Iterable[int]) -> int | None:
        first, *others = {self.owners[axis] for axis in axes} or {0}
        return None if others else first

    def _own(self, k: int, feature: Split) -> Any:
        axes, law = self.blocks[k]
        return feature.on(axes).table(len(axes)) if isinstance(law, FiniteLaw) else feature.on(axes)

    def total(self, feature: Split) -> sp.Expr:
        groups: dict[int | None, list[Term]] = {}
        for term in feature.terms:
            groups.setdefault(self._owner(axis for scope, _ in term for axis in scope), []).append(term)
        means = [self._across(Split((term,))) for term in groups.pop(None, [])]
        for k, terms in cast(dict[int, list[Term]], groups).items():
            means.append(self.blocks[k][1].total(self._own(k, Split(tuple(terms)))))
        return sp.Add(*means)

    def _across(self, feature: Split) -> sp.Expr:
        """The mean of one term."""
        if not callable(self.tables) or math.prod(self.sizes[axis] for axis in feature.axes) > SMALL:
            return super().total(feature)
        return cast(FiniteLaw, self.marginal(feature.axes)).total(
            feature.on(feature.axes).table(len(feature.axes))
        )

    def conditional_total(self, feature: Split, given: Split) -> sp.Expr | None:
        k = self._owner(feature.axes + given.axes)
        if k is None:
            return super().conditional_total(feature, given)
        return self.blocks[k][1].conditional_total(self._own(k, feature), self._own(k, given))

    def covariance(self, f: Feature, g: Feature) -> sp.Expr:
        is_small = all(isinstance(self.blocks[self.owners[axis]][1], FiniteLaw) for axis in f.axes + g.axes)
        is_short = len(f.split.terms) * len(g.split.terms) <= SMALL
        return Law.covariance(self, f, g) if is_small and is_short else super().covariance(f, g)

    def marginal(self, axes: Axes) -> Law:
        kept: dict[int, list[int]] = {}
        for place, axis in enumerate(axes):
            kept.setdefault(self.owners[axis], []).append(place)
        blocks: list[Any] = [
            (
                tuple(places),
                self.blocks[k][1].marginal(tuple(self.blocks[k][0].index(axes[i]) for i in places)),
            )
            for k, places in kept.items()
        ]
        sizes = [self.sizes[axis] for axis in axes]
        return Product.of(blocks) if is_listed(sizes) else Forest(sizes, blocks)

    def given(self, event: Feature) -> Network:
        read = {self.owners[axis] for axis in event.axes}
        axes = tuple(sorted(axis for k in read for axis in self.blocks[k][0]))
        if not 1 < math.prod(self.sizes[axis] for axis in axes) <= SMALL:
            return super().given(event)
        own = Feature(event.space, event.tree, True)
        own.table = event.split.on(axes).table(len(axes))
        joined = cast(FiniteLaw, self.marginal(axes)).given(own)
        return Forest(
            self.sizes, [(axes, joined), *(block for k, block in enumerate(self.blocks) if k not in read)]
        )

    def entropy(self, base: Any) -> sp.Expr:
        return sp.Add(*(law.entropy(base) for _, law in self.blocks))

    def closed_form(self, degree: int) -> Forest:
        return Forest(self.sizes, [(axes, cast(Any, law.closed_form(degree))) for axes, law in self.blocks])

    def named_factors(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        found: dict[str, np.ndarray] = {}
        for axes, law in self.blocks:
            own = [names[axis] for axis in axes]
            if isinstance(law, Network):
                found |= law.named_factors(own)
            else:
                found[", ".join(own)] = entrywise(expression, law.cells).reshape(-1, law.shape[-1])
        return found


def _is_rational(law: FiniteLaw | Network) -> bool:
    return (
        not callable(law.tables)
        if isinstance(law, Network)
        else not law.is_implicit and is_rational(law.cells)
    )


def _tables(blocks: _Laws, bits: int | None) -> Tables:
    tables = []
    for _, law in blocks:
        require_no_parameters(law)
        if isinstance(law, Network):
            tables += [table for _, table in law.weights(bits)]
        else:
            tables.append(law.cells if bits is None else law.balls(bits))
    return tables
