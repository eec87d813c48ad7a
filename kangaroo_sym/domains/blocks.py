"""Rows on a domain, as blocks that share no trait. The entropy is the one principle that keeps them independent."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Generic, NamedTuple

import sympy as sp

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.principles import ENTROPY, Principle
from kangaroo_sym.domains.protocol import Block, Domain, Fit, NoValues, Row, V, Where, parameters_of
from kangaroo_sym.errors import NoMaximumError
from kangaroo_sym.exact.parameters.clauses import is_impossible
from kangaroo_sym.numeric.graphs import independent
from kangaroo_sym.probability.law import Axes


class Part(NamedTuple, Generic[V]):
    axes: Axes
    block: Block[V]


class Blocks(Lazy, Generic[V]):
    """A `Block` that is a product. `assumptions` are about the parameters, and the traits `joined` stay together."""

    def __init__(
        self,
        domain: Domain[V],
        rows: Sequence[Row[V]],
        assumptions: Sequence[sp.Basic] = (),
        joined: Axes = (),
    ) -> None:
        self.domain, self.rows, self.assumptions, self.joined = domain, rows, assumptions, joined

    @cached
    def whole(self) -> Block[V]:
        return self.domain.block(self.rows, self.assumptions)

    @cached
    def parts(self) -> list[Part[V]]:
        domain, rows = self.domain, self.rows
        conditions = [domain.reads(row.given) for row in rows if row.given is not None]
        scopes = [domain.reads(row.feature) for row in rows]
        groups = independent(len(domain.space.traits), scopes, [*domain.ties, *conditions, self.joined])
        if len(groups) == 1:
            return [Part(groups[0][0], self.whole)]
        parts = []
        for axes, members in groups:
            own = [rows[j].mapped(partial(domain.restricted, axes=axes)) for j in members]
            parts.append(Part(axes, domain.part(axes).block(own, self.assumptions)))
        return parts

    def check(self) -> None:
        for part in self.parts:
            part.block.check()
        if self._share_parameters and self._has_no_values:
            raise NoValues(row.origin for row in self.rows)

    @cached
    def _share_parameters(self) -> bool:
        if len(self.parts) == 1:
            return False
        own = [parameters_of(self.domain, part.block.rows) for part in self.parts]
        shared = [*own, self.domain.parameters]
        return bool(self.assumptions) or sum(map(len, shared)) > len(set().union(*shared))

    @cached
    def _has_no_values(self) -> bool:
        return is_impossible([self.necessary(), *self.assumptions])

    def fit(self, principle: Principle) -> Fit:
        if principle is not ENTROPY or len(self.parts) == 1:
            return self.whole.fit(principle)
        try:
            fits = [part.block.fit(principle) for part in self.parts]
        except NoMaximumError as error:
            if error.supremum is sp.oo:
                raise
            return self.whole.fit(principle)  # whose error has the supremum of all the blocks
        return Fit(
            self.domain.product([(part.axes, fit.law) for part, fit in zip(self.parts, fits)]),
            lambda: {origin: value for fit in fits for origin, value in fit.multipliers().items()},
            [origin for fit in fits for origin in fit.touched],
        )

    def allows(self, event: V) -> bool:
        block, own = self._holding(event)
        return block.allows(own)

    def where(self, event: V | None = None) -> Where:
        if event is not None:
            block, own = self._holding(event)
            return block.where(own)
        found = [part.block.where() for part in self.parts]
        return Where(sp.And(*(one.holds for one in found)), [doubt for one in found for doubt in one.doubts])

    def necessary(self) -> sp.Basic:
        return sp.And(*(part.block.necessary() for part in self.parts))

    def _holding(self, event: V) -> tuple[Block[V], V]:
        read = set(self.domain.reads(event))
        axes, block = next(part for part in self.parts if read <= set(part.axes))
        return block, self.domain.restricted(event, axes)
