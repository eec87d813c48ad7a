"""How a finite distribution is laid out: two traits as a table with its margins, any other as rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym.display.style import Style
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.forms.shapes import size
from kangaroo_sym.exact.linear.scalars import expression
from kangaroo_sym.exact.numbers.algebraic import Root
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.traits import label

WIDEST_TABLE = 8  # columns; a wider table is shown as rows


def table_layout(
    law: Any,
    space: Space,
    style: Style,
    finish: Callable[[sp.Expr], sp.Expr],
    total: sp.Expr = sp.S.One,
    named: np.ndarray | None = None,
) -> str:
    """The cells of a finite law, or weights that sum to `total`.

    `named` has the cells in short names. Otherwise roots and piecewise formulas are too large for a cell, and go below.
    """
    notes: list[str] = []

    def value(cell: Any, index: tuple[int, ...] | None = None, margin: Any = None) -> str:
        cell = finish(expression(cell))
        if named is not None and not cell.is_Number and not cell.has(sp.Float) and (index or margin):
            if index is not None:
                return style(named[index]) + (
                    style.relation("=") + cell.as_digits(style.latex) if isinstance(cell, Root) else ""
                )
            if cell.free_symbols and size(short := presented(sp.Add(*named[margin]))) < size(cell):
                return style(short)
        if index is None or not (cell.has(Root, sp.Piecewise)):
            return cell.as_digits(style.latex) if isinstance(cell, Root) else style(cell)
        name = style(sp.Symbol(f"Q_{np.ravel_multi_index(index, space.shape) + 1}"))
        notes.append(name + style.relation("=") + style(cell))
        return cell.as_digits(style.latex) if isinstance(cell, Root) else name

    is_table = len(space.shape) == 2 and space.shape[1] <= WIDEST_TABLE
    grid = (_two_way if is_table else _rows)(law, space, style, value, total)
    return style.lines([grid, *notes])


def _two_way(law: Any, space: Space, style: Style, value: Callable[..., str], total: sp.Expr) -> str:
    down, across = space.traits
    right, bottom = law.marginal((0,)), law.marginal((1,))
    columns = range(len(across.values))
    rows = [[style(f"{down.name} \\ {across.name}"), *(style(label(v)) for v in across.values), ""]]
    for i in style.shown(len(down.values)):
        if i is None:
            rows.append([style("...")] * len(rows[0]))
        else:
            cells = [value(law.cell((i, j)), (i, j)) for j in columns]
            rows.append([style(label(down.values[i])), *cells, value(right.cell((i,)), margin=np.s_[i, :])])
    rows.append(["", *(value(bottom.cell((j,)), margin=np.s_[:, j]) for j in columns), value(total)])
    return style.grid(rows, margins=True)


def _rows(law: Any, space: Space, style: Style, value: Callable[..., str], total: sp.Expr) -> str:
    heading = "probability" if total == 1 else "weight"
    rows = cell_rows(space, style, [heading], lambda index: [value(law.cell(index), index)])
    return style.grid(rows, labels=len(space.names))


def cell_rows(
    space: Space, style: Style, headings: list[str], values: Callable[[tuple[int, ...]], list[str]]
) -> list[list[str]]:
    """A header, and for each cell that is shown its labels and its written `values`."""
    rows = [list(map(style, [*space.names, *headings]))]
    labels = [cache(lambda k, trait=trait: style(label(trait.values[k]))) for trait in space.traits]
    for cell in style.shown(math.prod(space.shape)):
        if cell is None:
            rows.append([style("...")] * len(rows[0]))
        else:
            index = tuple(map(int, np.unravel_index(cell, space.shape)))
            rows.append([*(written(k) for written, k in zip(labels, index)), *values(index)])
    return rows
