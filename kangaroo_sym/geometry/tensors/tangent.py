"""The tangent space of a family at a point."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp

from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.forms.shortening import tidied
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.geometry.tensors.arrays import symmetric


class TangentSpace(Shown):
    """The vectors `e_r = F_r - E(F_r)`, as the columns of `basis`. For a density that is a row of formulas.

    Lengths and angles are those of the plain dot product over the cells, as in the paper, or with
    `fisher=True` those of the metric, which weights each cell by its probability.
    """

    def __init__(
        self, basis: sp.ImmutableMatrix, metric: Callable[[], sp.ImmutableMatrix], has_cells: bool
    ) -> None:
        self.basis, self._metric, self._has_cells = basis, metric, has_cells

    def lengths(self, fisher: bool = False) -> tuple[sp.Expr, ...]:
        return tuple(trusted(sp.sqrt(square)) for square in self._products(fisher).diagonal())

    def angles(self, fisher: bool = False) -> sp.ImmutableMatrix:
        """The angle between each two basis vectors, in radians."""
        products = self._products(fisher)
        if 0 in products.diagonal():
            raise InputError(
                f"basis vector {list(products.diagonal()).index(0) + 1} has length 0, and so no angles."
            )

        def angle(index: tuple[int, ...]) -> sp.Expr:
            i, j = index
            return (
                trusted(sp.acos(products[i, j] / sp.sqrt(products[i, i] * products[j, j])))
                if i != j
                else sp.S.Zero
            )

        return symmetric(products.rows, angle)

    def _products(self, fisher: bool) -> sp.ImmutableMatrix:
        if fisher:
            return self._metric()
        if not self._has_cells:
            raise InputError("the plain dot product needs finitely many cells. Ask with fisher=True.")
        return sp.ImmutableMatrix(self.basis.T * self.basis).applyfunc(lambda value: tidied(value))

    def layout(self, style: Style) -> str:
        names = [style(sp.Symbol(f"e_{r + 1}")) for r in range(self.basis.cols)]
        rows = [
            [style("...")] * len(names) if k is None else list(map(style, self.basis.row(k)))
            for k in style.shown(self.basis.rows)
        ]
        return style.grid([["", *names], *(["", *row] for row in rows)])
