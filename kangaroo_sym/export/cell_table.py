"""The table in a report: a row for each cell, with its decimal beside its exact value."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import sympy as sp

from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.exact.linear.scalars import expression
from kangaroo_sym.export.report import decimals, is_readable
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.table_layout import cell_rows

_WIDEST_CELL = 40  # characters; a longer exact value goes below the table


@dataclass
class CellTable(Shown):
    """The probabilities of `p` or, beside the counts of some `observed` table, its counts."""

    p: Distribution
    digits: int
    observed: Distribution | None = None

    def value(self, p: Distribution, index: tuple[int, ...]) -> sp.Expr:
        cell = expression(p.finite_law("a table").cell(index))
        return cell if self.observed is None else cell * p.total

    def layout(self, style: Style) -> str:
        space, notes, law = self.p.space, [], self.p.finite_law("a table")
        naming = law.naming(law.names_in(space)) if self.observed is None else None
        named = None if naming is None else naming.shown_by(style)

        def row(index: tuple[int, ...]) -> list[str]:
            value = self.value(self.p, index)
            if self.observed is None:
                first = style(sp.Symbol(f"Q_{np.ravel_multi_index(index, space.shape) + 1}"))
            else:
                count = self.value(self.observed, index)
                first = style(count if count.q < 1000 else decimals(count, self.digits))
            if named is not None and not value.is_Rational:
                return [first, style(decimals(value, self.digits)), style(named[index])]
            exact = style(value) if not value.is_Integer and (value.is_Rational or is_readable(value)) else ""
            if len(exact) > _WIDEST_CELL and not value.is_Rational:
                if self.observed is None:
                    notes.append(first + style.relation("=") + exact)
                exact = ""
            return [first, style(decimals(value, self.digits)), exact]

        headings = ["cell", "probability"] if self.observed is None else ["observed", "fitted"]
        rows = cell_rows(space, style, [*headings, "exactly"], row)
        has_exact = any(row[-1] not in ("", "...") for row in rows[1:])
        grid = style.grid([row if has_exact else row[:-1] for row in rows], labels=len(space.names))
        return style.lines([grid, *notes])
