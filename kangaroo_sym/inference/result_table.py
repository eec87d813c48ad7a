"""Tables that hold exact values and show them rounded."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.errors import InputError, PrecisionError
from kangaroo_sym.exact.numbers.ball_numbers import decimal, marked
from kangaroo_sym.exact.numbers.identity import is_proved
from kangaroo_sym.language.suggestions import suggestion

LONGEST_TUPLE = 8  # a table with a longer one is turned, so that each entry of the tuple has a row
_SPARE_DIGITS = 20  # computed beyond those shown, so that the last one shown is rounded the right way


@dataclass(frozen=True)
class ResultColumn:
    """Values by row. They show to `places` decimals, or else to `digits` digits, or else exactly."""

    heading: Any
    values: Mapping[str, Any]
    digits: int | None = 4
    places: int | None = None

    def write(self, value: Any, style: Style) -> str:
        if isinstance(value, tuple):
            return "(" + style.pick(", ", r",\ ").join(self.write(part, style) for part in value) + ")"
        if self.digits is None or not value.is_number or value.is_Integer or value.is_infinite:
            return style(value)
        text = self._decimal(value, self.digits, style)
        return text if is_proved(value) else marked(text, style.latex)

    def _decimal(self, value: sp.Expr, digits: int, style: Style) -> str:
        try:
            number = self._rounded(value, digits)
        except PrecisionError:
            if not abs(float(value)) < 1e-300:
                raise
            return style.pick("~0", r"{\approx}\,0")
        if self.places is not None or -5 < number.adjusted() < digits:
            return f"{number:f}"
        leading, _, exponent = f"{number:e}".partition("e")
        return style.pick(f"{number:e}", rf"{leading} \cdot 10^{{{int(exponent)}}}")

    def _rounded(self, value: sp.Expr, digits: int) -> Decimal:
        def approximation(count: int) -> Decimal:
            return Decimal(str(decimal(value, min(count + _SPARE_DIGITS, limits.DIGITS))))

        if self.places is None:
            return Context(digits, ROUND_HALF_UP).plus(approximation(digits))
        digits = self.places + max(approximation(digits).adjusted(), 0) + 2
        rounding = Context(digits, ROUND_HALF_UP)
        return rounding.plus(rounding.quantize(approximation(digits), Decimal(f"1e-{self.places}")))


class ResultTable(Shown):
    """Exact values, read as `table[row, column]`. `round`, `evalf` and `exact` change only how they show."""

    def __init__(self, columns: Mapping[str, ResultColumn], corner: str = "model") -> None:
        self._columns, self._corner = dict(columns), corner
        self.columns = tuple(columns)
        self.rows = tuple(columns[self.columns[0]].values)

    def __getitem__(self, place: tuple[str, str]) -> Any:
        if not isinstance(place, tuple) or len(place) != 2:
            raise InputError("a value is read by its row and column, as in table[row, column].")
        return self._columns[_known(place[1], self.columns, "column")].values[
            _known(place[0], self.rows, "row")
        ]

    def round(self, places: int | None = None, /, **by_column: int) -> ResultTable:
        """The table shown to `places` decimals, or to the number given for a column by its name."""
        wanted = dict.fromkeys(self.columns, places or 0) if places is not None or not by_column else {}
        wanted |= {_known(name, self.columns, "column"): count for name, count in by_column.items()}
        for count in wanted.values():
            if not isinstance(count, int) or count < 0:
                raise InputError(f"places must be a whole number from 0 up, not {count!r}.")
            limits.check(count, limits.DIGITS, "places were asked for")
        return self._showing({name: {"digits": 4, "places": count} for name, count in wanted.items()})

    def evalf(self, digits: int = 15) -> ResultTable:
        """The table shown to `digits` significant digits."""
        digits = limits.check_digits(digits)
        return self._showing({name: {"digits": digits, "places": None} for name in self.columns})

    def exact(self) -> ResultTable:
        """The table shown as formulas."""
        return self._showing({name: {"digits": None} for name in self.columns})

    def _showing(self, changes: Mapping[str, dict[str, Any]]) -> ResultTable:
        table = copy.copy(self)
        table._columns = {name: replace(old, **changes.get(name, {})) for name, old in self._columns.items()}
        return table

    def layout(self, style: Style) -> str:
        columns = list(self._columns.values())
        if any(isinstance(v, tuple) and len(v) > LONGEST_TUPLE for c in columns for v in c.values.values()):
            return self._turned(style)
        header = [style(self._corner), *(style(column.heading) for column in columns)]
        body = [[style(row), *(c.write(c.values[row], style) for c in columns)] for row in self.rows]
        return style.grid([header, *body])

    def _turned(self, style: Style) -> str:
        grid = [[style(self._corner), *map(style, self.rows)]]
        for column in self._columns.values():
            values, heading = [column.values[row] for row in self.rows], style(column.heading)
            if not isinstance(values[0], tuple):
                grid.append([heading, *(column.write(value, style) for value in values)])
                continue
            for k in style.shown(len(values[0])):
                if k is None:
                    grid.append([style("...")] * len(grid[0]))
                else:
                    name = heading + style.pick(f"_{k + 1}", f"_{{{k + 1}}}")
                    grid.append([name, *(column.write(value[k], style) for value in values)])
        return style.grid(grid)


class PairTable(ResultTable):
    """A symmetric table, shown with a row for each pair."""

    def layout(self, style: Style) -> str:
        grid, pairs = (
            [[style("between"), style("and"), style(self._corner)]],
            list(itertools.combinations(self.rows, 2)),
        )
        for k in style.shown(len(pairs)):
            if k is None:
                grid.append([style("...")] * 3)
            else:
                a, b = pairs[k]
                grid.append([style(a), style(b), self._columns[b].write(self[a, b], style)])
        return style.grid(grid, labels=2)


def _known(name: str, names: tuple[str, ...], what: str) -> str:
    if name not in names:
        raise InputError(f"there is no {what} {name!r}. {suggestion(str(name), names)}")
    return name
