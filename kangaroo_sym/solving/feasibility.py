"""Whether statements can hold, and where.

`P(a | b) = c` holds trivially where `P(b) = 0`. The other statements may say that, but it may not be the way out.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, cast

import sympy as sp
from sympy.core.relational import Relational

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.blocks import Blocks
from kangaroo_sym.domains.protocol import Contradiction, NoValues, V, Where
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.parameters.clauses import is_impossible
from kangaroo_sym.exact.parameters.signs import vanishing_factors
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.statements import Statement


class EmptyCondition(Contradiction):
    """The statements hold only if `event`, which the statements at `own` are given, is impossible."""

    def __init__(
        self, origins: Iterable[int], event: Feature, own: set[int], unless: Sequence[sp.Expr]
    ) -> None:
        super().__init__(
            origins, f"It would take P({event}) = 0, where nothing given {event} has a meaning.", unless
        )
        self.event, self.own = event, own


class Feasibility(Lazy, Generic[V]):
    """`assumed` is what the statements say of the parameters alone, by statement."""

    def __init__(
        self, blocks: Blocks[V], statements: Sequence[Statement], assumed: dict[int, sp.Basic]
    ) -> None:
        self.blocks, self.domain, self.statements, self.assumed = blocks, blocks.domain, statements, assumed

    @property
    def origins(self) -> set[int]:
        return set(range(len(self.statements)))

    def only(self, origins: Iterable[int], event: Feature | None = None) -> Blocks[V]:
        """Some of the statements, ready to be asked about an event."""
        chosen = set(origins)
        rows = [row for row in self.blocks.rows if row.origin in chosen]
        assumptions = [a for origin, a in self.assumed.items() if origin in chosen or origin < 0]
        return Blocks(self.domain, rows, assumptions, () if event is None else event.axes)

    @cached
    def _givens(self) -> list[tuple[Feature, set[int]]]:
        """Each event that some statements are conditional on, and their positions."""
        found: dict[Hashable, tuple[Feature, set[int]]] = {}
        for origin, statement in enumerate(self.statements):
            for given in (c.given for c in statement.constraints if c.given is not None):
                found.setdefault(given.key, (given, set()))[1].add(origin)
        return list(found.values())

    def allows(self, origins: Iterable[int], event: Feature) -> bool:
        return self.only(origins, event).allows(self._compiled(event))

    def _compiled(self, event: Feature) -> V:
        """As the rows have it, which may have been given values."""
        pairs = zip((c for statement in self.statements for c in statement.constraints), self.blocks.rows)
        return cast(V, next(row.given for constraint, row in pairs if constraint.given is event))

    def check(self) -> None:
        """Raises Contradiction unless the statements hold for some generic values of the parameters."""
        self.blocks.check()
        if self.assumed and is_impossible(self.assumed.values()):
            raise NoValues(self.assumed)
        for event, own in self._givens:
            if not self.blocks.allows(self._compiled(event)) and self.allows(self.origins - own, event):
                holds, doubts = self._meaningful(event, own, self.blocks.necessary())
                if is_impossible([holds, self.blocks.necessary(), *self.assumed.values()]):
                    raise EmptyCondition(self.origins, event, own, doubts)

    def where(self) -> Where:
        self.blocks.check()
        holds, doubts = self.blocks.where()
        found = [self._meaningful(event, own, holds) for event, own in self._givens]
        return Where(
            sp.And(holds, *(one.holds for one in found)), [*doubts, *(d for one in found for d in one.doubts)]
        )

    def _meaningful(self, event: Feature, own: set[int], feasible: sp.Basic) -> Where:
        """Where the event can occur, or the other statements rule it out. `feasible` is known to hold."""
        others, compiled = self.only(self.origins - own, event), self._compiled(event)
        if self.domain.fixed_mean(others.rows, compiled) is not None:
            return Where(sp.true)
        occurs = self.blocks.where(compiled)
        if is_impossible([feasible, ~occurs.holds]):
            return Where(sp.true, [] if occurs.holds is sp.true else occurs.doubts)
        try:
            possible = others.where(compiled)
        except UnsupportedError:  # what is left may be a few edges, on which there are fewer parameters
            edges = [one.lhs - one.rhs for one in occurs.holds.atoms(Relational)]
            edges = [edge for edge in edges if not is_impossible([feasible, ~occurs.holds, sp.Eq(edge, 0)])]
            if not is_impossible([feasible, ~occurs.holds, *(sp.Ne(edge, 0) for edge in edges)]):
                raise
            possible = Where(sp.true, [factor for edge in edges for factor in vanishing_factors(edge)])
        return Where(occurs.holds | ~possible.holds, [*occurs.doubts, *possible.doubts])
