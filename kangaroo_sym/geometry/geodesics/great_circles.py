"""Geodesics of a whole simplex, in the multipliers of a saturated family or in coordinates linear in the cells."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import partial

import numpy as np
import sympy as sp

from kangaroo_sym.domains.cells.family import CellMembers
from kangaroo_sym.domains.charts import Coordinates
from kangaroo_sym.exact.forms.normal_form import normal
from kangaroo_sym.exact.linear.scalars import entrywise, expression, objects
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.parameters.signs import decided, is_linear, vanishing_factors
from kangaroo_sym.geometry.geodesics.routes import Route
from kangaroo_sym.geometry.simplex import Geodesic, geodesic
from kangaroo_sym.probability.finite_laws import FiniteLaw
from kangaroo_sym.probability.implicit import ImplicitLaw
from kangaroo_sym.probability.law import Law

_WRITTEN_DIMENSION = 15


class GreatCircle(Route):
    """`on_edge` gives the multipliers of a law that has cells at 0."""

    def __init__(
        self,
        family: CellMembers,
        start: Coordinates,
        end: Coordinates,
        arc: Geodesic,
        on_edge: Callable[[Law], Coordinates],
    ) -> None:
        super().__init__(start, end)
        self.family, self.arc, self.on_edge = family, arc, on_edge

    @property
    def length(self) -> sp.Expr:
        """With symbols, it is written in the changes of the multipliers. Those of the cells would cancel."""
        ends = sp.Tuple(*self.start, *self.end)
        if not ends.free_symbols or ends.has(sp.oo, -sp.oo, sp.log) or len(self.start) > _WRITTEN_DIMENSION:
            return 2 * self.arc.angle
        values, weights = (entrywise(expression, part) for part in self.family.columns)
        a, b, change = (objects(vector) @ values for vector in (self.start, self.end, self.change))
        roots = [weight * sp.exp((first + last) / 2) for weight, first, last in zip(weights, a, b)]
        # By Lagrange's identity, the sine's square is a sum over pairs of cells.
        pairs = itertools.combinations(zip(roots, change), 2)
        square = sp.Add(*(4 * r * s * sp.sinh((c - d) / 4) ** 2 for (r, c), (s, d) in pairs))
        return 2 * sp.atan(sp.sqrt(square) / sp.Add(*roots))

    def law(self, t: sp.Expr) -> FiniteLaw:
        return self.arc.law_at(t)

    def inside(self, t: sp.Expr) -> Coordinates:
        law = self.law(t)
        if (law.support == self.family.support).all():
            # Where the arc offers a cell as a long formula too, its implicit number is far quicker.
            return self.family.log_ratios(
                partial(ImplicitLaw.cell, law) if isinstance(law, ImplicitLaw) else law.cell
            )
        return self.on_edge(law)

    def velocity(self) -> Coordinates:
        """Up to a constant, `log p` changes at the rate `2 * sqrt(q / p) * angle / sin(angle)`."""
        (p, q), angle = self.arc.laws, trusted(self.arc.angle)
        places, inverse = self.family.frame
        roots = [sp.sqrt(expression(q.cell(place)) / expression(p.cell(place))) for place in places]
        sums = (
            sp.Add(*(expression(weight) * root for weight, root in zip(row, roots))) for row in inverse[1:]
        )
        return tuple(2 * angle / sp.sin(angle) * total for total in sums)


class _AffineCircle(Route):
    """The coordinates are `back` times the cells, and the metric is `size` times Fisher's."""

    def __init__(
        self, start: Coordinates, end: Coordinates, arc: Geodesic, back: np.ndarray, size: sp.Expr
    ) -> None:
        super().__init__(start, end)
        self.arc, self.back, self.size = arc, back, size

    @property
    def length(self) -> sp.Expr:
        return 2 * sp.sqrt(self.size) * self.arc.angle

    def inside(self, t: sp.Expr) -> Coordinates:
        return tuple(self.back @ entrywise(expression, self.arc.law_at(t).cells))


def affine_circle(
    metric: sp.ImmutableMatrix, symbols: Coordinates, a: Coordinates, b: Coordinates
) -> Route | None:
    """For a multiple of `sum(dp**2 / p)`. Each cell `p` is then a multiple of a factor of the denominators."""
    poles = {
        f for entry in metric for f in vanishing_factors(sp.denom(sp.together(entry))) if f.has(*symbols)
    }
    poles = {pole.as_poly(*symbols).monic().as_expr() if is_linear(pole) else pole for pole in poles}
    if len(poles) != len(symbols) + 1 or not all(
        is_linear(pole) and pole.free_symbols <= {*symbols} for pole in poles
    ):
        return None
    rows = sp.Matrix([[*map(pole.diff, symbols), pole.as_coeff_Add()[0]] for pole in sp.ordered(poles)])
    if not rows.det() or 0 in (scales := rows.inv()[-1, :]):
        return None
    rows = sp.diag(*scales) * rows  # so that the cells sum to 1
    cells, slopes = rows * sp.Matrix([*symbols, 1]), rows[:, :-1]
    fisher = slopes.T * sp.diag(*(1 / cell for cell in cells)) * slopes
    size = normal(metric[0] / fisher[0])
    if size.has(*symbols) or decided(size) == -1 or any(normal(gap) != 0 for gap in metric - size * fisher):
        return None
    ends = [list(rows * sp.Matrix([*point, 1])) for point in (a, b)]
    if any(decided(cell) == -1 for end in ends for cell in end):
        return None
    return _AffineCircle(a, b, geodesic(*ends), np.array(rows.inv()[:-1, :]), size)
