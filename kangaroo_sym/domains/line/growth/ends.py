"""Whether an integral converges, which the fastest-growing terms at each end decide."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sympy as sp

from kangaroo_sym.domains.line.growth import asymptotics as at
from kangaroo_sym.domains.line.growth.charts import End, ends_of, is_regular
from kangaroo_sym.domains.line.growth.orders import (
    BOUNDED,
    DOUBLE_LOGARITHM,
    LOGARITHM,
    SLOWEST,
    Order,
    by_growth,
    compare,
)
from kangaroo_sym.domains.line.supports.pieces import Formulas, Piece, Support
from kangaroo_sym.domains.line.supports.system import MomentSystem, TermVector, on
from kangaroo_sym.domains.line.supports.terms import ONE, formula_of
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.parameters.conditions import NOTHING
from kangaroo_sym.exact.parameters.signs import NONNEGATIVE, Condition


@dataclass(frozen=True)
class Edge:
    """The integral to `x = place` converges if `row . (1, theta) < 0`, and diverges if that is above 0."""

    x: sp.Symbol
    region: int
    place: sp.Expr
    order: Order
    row: tuple[sp.Expr, ...]
    is_last: bool  # nothing else grows there, so the integral also diverges at 0

    @property
    def is_steep(self) -> bool:
        """Whether the means blow up on the way to the edge, so that no maximum can lie on it."""
        return compare(self.order, LOGARITHM) <= 0

    def slope(self, thetas: Sequence[sp.Expr]) -> sp.Expr:
        return sp.Add(self.row[0], *(a * theta for a, theta in zip(self.row[1:], thetas)))


def growth(end: End) -> list[tuple[Order, tuple[sp.Expr, ...]]] | None:
    """From the highest growing order down, each formula's coefficient in the limit.

    The list stops with an empty row where the limits tell nothing. It is None if that is at once.
    """
    if not end.expansions:
        return None
    orders = {order for expansion in end.expansions for order in expansion if compare(order, BOUNDED) > 0}
    rows: list[tuple[Order, tuple[sp.Expr, ...]]] = []
    for order in sorted(orders, key=by_growth, reverse=True):
        row = tuple(at.limit(expansion.get(order, sp.S.Zero)) for expansion in end.expansions)
        if None in row or all(sign(value) == 0 for value in row):
            return [*rows, (order, ())] if rows else None
        rows.append((order, row))
    return rows


def edges_of(system: MomentSystem) -> list[Edge]:
    """The conditions for convergence, as far as the leading terms give them."""
    edges = []
    for index, end in _ends(system):
        (x,) = system.regions[index].variables
        rows = growth(end)
        if rows == []:
            edges.append(
                Edge(x, index, end.place, LOGARITHM, (sp.S.Zero,) * len(end.expansions), is_last=True)
            )
        elif rows and compare(rows[0][0], LOGARITHM) >= 0:
            edges.append(Edge(x, index, end.place, *rows[0], is_last=len(rows) == 1))
    return edges


def _ends(system: MomentSystem) -> Iterator[tuple[int, End]]:
    for index, region in enumerate(system.regions):
        if isinstance(region, Piece):
            yield from ((index, end) for end in ends_of(region, system.formulas(index)))


def divergence(piece: Piece, exponent: sp.Expr, factor: sp.Expr) -> list[sp.Expr]:
    """For each end, what `factor * exp(exponent)` adds up to there: oo, -oo, or 0 for anything finite.

    Where that is not known, it is 1 or -1 if the integrand has that sign, and otherwise NaN.
    """
    return [_at_an_end(end) for end in ends_of(piece, (exponent, factor))]


def _at_an_end(end: End) -> sp.Expr:
    if not end.expansions:
        return sp.nan
    own, multiplier = end.expansions
    top = at.top_order(multiplier)
    leading = at.limit(multiplier[top]) if multiplier else None
    side = sp.nan if leading is None or sign(leading) == 0 else sp.Integer(sign(leading))
    ladder = _ladder(End(end.place, end.side, (at.expansion_sum(own, at.log_monomial(top)),), end.point), [])
    first = next((form for form in ladder if form is sp.nan or sign(form)), ONE)
    if first is not sp.nan and sign(first) < 0:
        return sp.S.Zero
    return side if first is sp.nan or SLOWEST in top.logarithm else side * sp.oo


def coefficient_at(system: MomentSystem, edge: Edge, vector: TermVector) -> sp.Expr:
    """The coefficient of an edge's monomial in a function. NaN if the function outgrows that."""
    piece = system.regions[edge.region]
    formulas = (*system.formulas(edge.region), formula_of(on(vector, edge.region)))
    (end,) = (end for end in ends_of(piece, formulas) if end.place == edge.place)
    if not end.expansions or compare(at.top_order(end.expansions[-1]), edge.order) > 0:
        return sp.nan
    value = at.limit(end.expansions[-1].get(edge.order, sp.S.Zero))
    return sp.nan if value is None else value


def _ladder(end: End, thetas: Sequence[sp.Expr]) -> list[sp.Expr]:
    """The integral to an end converges if the first of these that is not 0 is negative. NaN is unknown."""
    if (rows := growth(end)) is None:
        return [sp.nan]
    ladder: list[sp.Expr] = []
    for order, row in rows:
        side = compare(order, DOUBLE_LOGARITHM)
        if not row or side < 0:
            return [*ladder, sp.nan]
        # t^c is integrable for c < -1
        ladder.append(sp.Add(row[0], int(side == 0), *(a * b for a, b in zip(row[1:], thetas))))
    return ladder


def domain(system: MomentSystem, thetas: Sequence[sp.Expr]) -> sp.Basic | None:
    """The condition for convergence, if the ends decide it."""
    if system.has_symbolic_terms or not all(
        _is_regular(region, system.formulas(index)) for index, region in enumerate(system.regions)
    ):
        return None
    symbols = [sp.Dummy(f"theta_{k}") for k in range(len(thetas))]
    found = _descend([_ladder(end, symbols) for _, end in _ends(system)], [])
    return None if found is None else found.xreplace(dict(zip(symbols, thetas)))


def _is_regular(region: Support, formulas: Formulas) -> bool:
    if isinstance(region, Piece):
        return is_regular(region, formulas)
    return region.is_bounded and all(formula.is_polynomial(*region.variables) for formula in formulas)


def _descend(ladders: list[list[sp.Expr]], negative: list[sp.Expr]) -> sp.Basic | None:
    conditions = NOTHING & (-form for form in negative)
    if not ladders or conditions.is_impossible:
        return conditions.truth
    (first, *others) = ladders
    if not first:
        return sp.false
    form, *lower = first
    if form is sp.nan:
        return None
    if form.is_number and sign(form) == 0:
        return _descend([lower, *others], negative)
    inside = _descend(others, [*negative, form])
    if form.is_number or inside is None:
        return inside
    unknown = min(form.free_symbols, key=str)
    value = {unknown: sp.expand(unknown - form / form.diff(unknown))}
    on_edge = [[sp.expand(f.xreplace(value)) for f in forms] for forms in (negative, lower, *others)]
    rest = _descend(on_edge[1:], on_edge[0])
    if rest is None:
        return None
    if rest is sp.true and inside == (NOTHING & [-form]).truth:
        return Condition(-form, NONNEGATIVE).relation
    return inside | (sp.Eq(unknown, value[unknown]) & rest)
