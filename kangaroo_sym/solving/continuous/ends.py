"""Whether an integral converges, which the fastest-growing terms at each end decide."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sympy as sp

from kangaroo_sym.exact.balls import sign
from kangaroo_sym.solving.continuous import asymptotics as at
from kangaroo_sym.solving.continuous.charts import End, ends_of
from kangaroo_sym.solving.continuous.forms import as_condition, open_conditions
from kangaroo_sym.solving.continuous.pieces import Piece
from kangaroo_sym.solving.continuous.system import System


@dataclass(frozen=True)
class Edge:
    """The integral to `x = place` converges if `row . (1, theta) < 0`, and diverges if that is above 0."""

    x: sp.Symbol
    place: sp.Expr
    order: at.Order
    row: tuple[sp.Expr, ...]
    is_last: bool  # nothing else grows there, so the integral also diverges at 0

    @property
    def is_steep(self) -> bool:
        """Whether the means blow up on the way to the edge, so that no maximum can lie on it."""
        return at.compare(self.order, at.LOGARITHM) <= 0

    def slope(self, thetas: Sequence[sp.Expr]) -> sp.Expr:
        return sp.Add(self.row[0], *(a * theta for a, theta in zip(self.row[1:], thetas)))


def growth(end: End) -> list[tuple[at.Order, tuple[sp.Expr, ...]]] | None:
    """From the highest growing order down, each formula's coefficient in the limit.

    The list stops with an empty row where the limits tell nothing. It is None if that is at once.
    """
    if not end.expansions:
        return None
    orders = {
        order for expansion in end.expansions for order in expansion if at.compare(order, at.CONSTANT) > 0
    }
    rows: list[tuple[at.Order, tuple[sp.Expr, ...]]] = []
    for order in sorted(orders, key=at.by_growth, reverse=True):
        row = tuple(at.limit(expansion.get(order, sp.S.Zero)) for expansion in end.expansions)
        if None in row or all(sign(value) == 0 for value in row):
            return [*rows, (order, ())] if rows else None
        rows.append((order, row))
    return rows


def edges_of(system: System) -> list[Edge]:
    """The conditions for convergence, as far as the leading terms give them."""
    edges = []
    for x, end in _ends(system):
        rows = growth(end)
        if rows == []:
            edges.append(Edge(x, end.place, at.LOGARITHM, (sp.S.Zero,) * len(end.expansions), is_last=True))
        elif rows and at.compare(rows[0][0], at.LOGARITHM) >= 0:
            edges.append(Edge(x, end.place, *rows[0], is_last=len(rows) == 1))
    return edges


def has_proofs(system: System) -> bool:
    """Whether every end has expansions, from which the tails are proved."""
    return all(end.expansions for _, end in _ends(system))


def _ends(system: System) -> Iterator[tuple[sp.Symbol, End]]:
    for index, region in enumerate(system.regions):
        if isinstance(region, Piece):
            yield from ((region.x, end) for end in ends_of(region, system.formulas(index)))


def divergence(piece: Piece, exponent: sp.Expr, factor: sp.Expr) -> list[sp.Expr]:
    """For each end at which `factor * exp(exponent)` is proved not integrable: oo or -oo."""
    values = []
    for end in (end for end in ends_of(piece, (exponent, factor)) if end.expansions):
        own, multiplier = end.expansions
        top = at.top_order(multiplier)
        leading = at.limit(multiplier[top]) if multiplier else sp.S.Zero
        if leading is None or sign(leading) == 0 or top[3] != 0:
            continue
        rows = growth(End(end.place, end.side, (at.total(own, at.log_monomial(top)),), end.point))
        if rows is not None and (not rows or sign(rows[0][1][0]) > 0):
            values.append(sign(leading) * sp.oo)
    return values


def domain(system: System, thetas: Sequence[sp.Expr]) -> sp.Basic | None:
    """The condition for convergence. At each end, the first coefficient that is not 0 must be negative."""
    ladders = []
    for _, end in _ends(system):
        if (rows := growth(end)) is None:
            return None
        ladder = []
        for order, row in itertools.takewhile(lambda entry: entry[1], rows):
            if (side := at.compare(order, at.DOUBLE_LOGARITHM)) >= 0:  # t^c is integrable for c < -1
                ladder.append(sp.Add(row[0], int(side == 0), *(a * b for a, b in zip(row[1:], thetas))))
        ladders.append(ladder)
    return _descend(ladders, [])


def _descend(ladders: list[list[sp.Expr]], negative: list[sp.Expr]) -> sp.Basic:
    if not ladders:
        return as_condition(open_conditions(-form for form in negative))
    (first, *others) = ladders
    if not first:
        return sp.false
    form, *lower = first
    if form == 0:
        return _descend([lower, *others], negative)
    inside = (
        _descend(others, [*negative, form])
        if open_conditions(-f for f in [*negative, form]) is not None
        else sp.false
    )
    if form.is_number:
        return inside
    unknown = min(form.free_symbols, key=str)
    value = {unknown: sp.expand(unknown - form / form.diff(unknown))}
    on_edge = [[sp.expand(f.xreplace(value)) for f in forms] for forms in (negative, lower, *others)]
    return inside | (sp.Eq(unknown, value[unknown]) & _descend(on_edge[1:], on_edge[0]))
