"""A report: results under headings, in whichever format is asked for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber, UnprovedDecimal, decimal
from kangaroo_sym.exact.numbers.balls import bare
from kangaroo_sym.exact.numbers.identity import is_proved
from kangaroo_sym.probability.distribution import Distribution

ZERO_PLACES = 300
_MOST_TERMS = 12  # of a number that a report still writes out


@dataclass
class Section:
    """JSON and Wolfram code give `value` under `key`. Text and LaTeX give what is `shown` under `title`.

    An empty key or title leaves the section out of those formats.
    """

    key: str
    title: str
    value: Any
    shown: Sequence[Any]


@dataclass
class Report:
    """`table` is the distribution that the report is about, if any, and `digits` those of its decimals."""

    title: str
    digits: int
    table: Distribution | None
    sections: list[Section] = field(default_factory=list)

    def add(self, key: str, title: str, value: Any, *shown: Any) -> None:
        self.sections.append(Section(key, title, value, shown or [value]))

    def text(self, most_cells: int | None = None) -> str:
        """The report as plain text, abridged if its table has more than `most_cells`."""
        is_long = (
            self.table is not None
            and most_cells is not None
            and most_cells < self.table.space.size < math.inf
        )
        style = Style(latex=False, screen=is_long)
        blocks = [self.title] if self.title else []
        for section in (section for section in self.sections if section.title):
            lines = style.lines([style.whole(part) for part in section.shown]).splitlines()
            blocks.append("\n".join([section.title, *(f"  {line}".rstrip() for line in lines)]))
        if is_long:
            blocks.append("Long lists are abridged. Write to a file with -o for the whole report.")
        return "\n\n".join(blocks)


@dataclass
class Named(Shown):
    """`name = value`, and then its decimal. An implicit or very long value gives only the decimal."""

    name: Any
    value: Any
    digits: int | None
    sign: str = "="

    def layout(self, style: Style) -> str:
        text = style(self.name).replace("**", "^")
        is_exact = not self.digits or is_readable(self.value)
        if is_exact:
            text += style.relation(self.sign) + _written(self.value, style)
        if self.digits and (rounded := decimals(self.value, self.digits)) != self.value:
            sign = "~" if is_exact or self.sign == "=" else self.sign
            text += style.relation(sign) + _written(rounded, style)
        return text


def _written(value: Any, style: Style) -> str:
    if style.latex or not isinstance(value, sp.Interval):
        return style(value)
    left, right = "(" if value.left_open else "[", ")" if value.right_open else "]"
    return f"{left}{style(value.start)}, {style(value.end)}{right}"


def is_readable(value: sp.Basic) -> bool:
    """Whether the exact form says more than the decimal does."""
    if value.free_symbols:
        return True
    value = bare(value)
    return (
        not value.has(ImplicitNumber) and len(value.args) <= _MOST_TERMS and len(value.atoms(sp.CRootOf)) <= 1
    )


def decimals(value: Any, digits: int) -> Any:
    """A number, or the numbers in a set, as proved decimals. Integers and formulas in symbols stay."""
    if isinstance(value, sp.Interval):
        ends = [decimals(end, digits) for end in (value.start, value.end)]
        return sp.Basic.__new__(sp.Interval, *ends, *value.args[2:])  # rounded ends may be equal
    if isinstance(value, sp.FiniteSet | sp.Union):
        return value.func(*(decimals(part, digits) for part in value.args), evaluate=False)
    if isinstance(value, sp.Expr) and value.is_number and not value.is_Integer:
        number = proved_decimal(value, digits)
        if number is None:
            return f"0 (to {ZERO_PLACES} decimal places{'' if is_proved(value) else ', unproved'})"
        return number if is_proved(value) else UnprovedDecimal(number)
    return value


def proved_decimal(value: sp.Expr, digits: int) -> sp.Expr | None:
    """`value` to `digits` digits, or None if all that can be proved is that it is 0 to `ZERO_PLACES`."""
    try:
        return decimal(value, digits)
    except PrecisionError:
        if abs(float(value)) > 10.0**-ZERO_PLACES:
            raise
        return None
