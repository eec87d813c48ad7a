"""The part of a density in which finite traits go with others, or endless ones are coupled."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import sympy as sp

from kangaroo_sym.caching import cached
from kangaroo_sym.domains.line.factors import Factor, Normal, Single
from kangaroo_sym.domains.line.integrals.elimination import Goal, Part, reduced
from kangaroo_sym.domains.line.integrals.integration import integrate, quotient
from kangaroo_sym.domains.line.supports.cutting import smooth_pieces
from kangaroo_sym.domains.line.supports.pieces import Joint, Piece, Plane, Polytope, Support, event_of
from kangaroo_sym.domains.line.supports.system import is_zero
from kangaroo_sym.domains.line.supports.terms import ONE, formula_of, power_form
from kangaroo_sym.errors import UnsupportedError


class Joined(Factor):
    """Its regions are those over each cell of the finite traits."""

    support: Joint

    @cached
    def indicator(self) -> sp.Expr:
        if not any(is_zero(weight) for _, (weight,) in smooth_pieces(self.support, [self.weight])):
            return ONE
        events = (event_within(region, self.support) for region, _, _ in self.parts)
        return sp.Piecewise((1, sp.Or(*events)), (0, True))

    @property
    def log_weight(self) -> sp.Expr:
        return by_cases((formula_of(log), event_within(r, self.support)) for r, log, _ in self.parts)

    def expect(self, formula: sp.Expr) -> sp.Expr:
        return self._over(replace(self.support, known=self.conditions), formula)

    def marginal(self, kept: Sequence[sp.Symbol]) -> sp.Expr:
        if len(kept) == len(self.variables):
            return self.weight
        cases: dict[sp.Basic, list[sp.Expr]] = {}
        for part in self.parts:
            cell = tuple((x, code) for x, code in part[0].cell if x in kept)
            for weight, event in self._summed(part, kept):
                cases.setdefault(event_of(cell) & event, []).append(weight)
        return sp.Add(*(sp.Piecewise((sp.Add(*own), event), (0, True)) for event, own in cases.items()))

    def _summed(self, part: Part, kept: Sequence[sp.Symbol]) -> list[tuple[sp.Expr, sp.Basic]]:
        """The weight of one region on the endless traits that are kept, case by case."""
        region, log, _ = part
        own = [piece.x for piece in self.support.pieces if piece.x in kept]
        if not own:
            return [(quotient(integrate([part], self.conditions, assuming=True).value, ONE), sp.true)]
        if isinstance(region, Plane):
            region = Polytope(self.support.pieces)
        whole = (replace(region, known=self.conditions, cell=()), log, ONE)
        found = reduced(whole, Goal(len(own), own, is_confirmed=True))
        if self.conditions.beyond(found.assumed):
            raise UnsupportedError("the form of this marginal depends on parameters. Give them values.")
        return [(rest * power_form(log, r), event_within(r, self.support)) for r, log, rest in found.parts]


def by_cases(cases: Iterable[tuple[sp.Expr, sp.Basic]]) -> sp.Expr:
    """Values on disjoint events, the last of which is all the rest.

    Equal values are gathered here, since SymPy would multiply their events out.
    """
    events: dict[sp.Expr, list[sp.Basic]] = {}
    for value, event in cases:
        events.setdefault(value, []).append(event)
    del events[value]
    return sp.Piecewise(*((other, sp.Or(*own)) for other, own in events.items()), (value, True))


def event_within(region: Support, support: Joint) -> sp.Basic:
    """That the traits are in a region, without what holds on the whole support."""
    always = {part for piece in support.pieces for part in sp.And.make_args(piece.event)}
    return sp.And(*(part for part in sp.And.make_args(region.event) if part not in always))


def factor_of(support: Support, weight: sp.Expr) -> Factor:
    if isinstance(support, Piece):
        return Single(support, weight)
    return (Normal if isinstance(support, Plane) else Joined)(support, weight)
