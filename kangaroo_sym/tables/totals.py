"""Rows that are not data: totals, which are checked and dropped, and strays such as a row of units."""

from __future__ import annotations

import re
from collections import defaultdict

import numpy as np
from flint import fmpq

from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.linear.scalars import expression
from kangaroo_sym.tables.sheet import Column
from kangaroo_sym.tables.values import folded, is_numeric, read_counts, rounding_units

_TOTAL = re.compile(r"\(?((grand|sub|row|col|column)[ _-]?)?(totals?|sums?)\)?:?|total .+|.+ total|σ|∑")
_PERHAPS_TOTAL = re.compile(r"\(?(all|overall|margin)\)?:?|all .+|")  # only where the sums bear it out
_FILLERS = ("", "-", "–", "—", "*", "all", "All")  # beside a label that says `Total`
_FLOAT_NOISE = 1e-9  # by which a total that was added up in floats may miss
_NO_ACCIDENT = 20  # a smaller count may equal the sum of the others by chance


def is_total(text: str) -> bool:
    return _TOTAL.fullmatch(folded(text)) is not None


def _may_be_total(text: str) -> bool:
    return is_total(text) or _PERHAPS_TOTAL.fullmatch(folded(text)) is not None


def total_rows(traits: list[Column], count: Column, has_decimal_point: bool) -> np.ndarray:
    """Which rows give a total or subtotal. Each must equal the sum of the rows that it stands for."""
    certain = np.array([column.where(is_total) for column in traits])
    certain |= certain.any(axis=0) & np.array([column.where(_FILLERS.__contains__) for column in traits])
    summed = certain | np.array([column.where(_may_be_total) & bool(column.texts[2:]) for column in traits])
    if not summed.any():
        return summed[0]
    stated = ~summed.any(axis=0) | count.where(bool)
    filled = count.only(stated)
    counts = np.full(len(stated), None)
    values = read_counts(filled, has_decimal_point)
    counts[stated] = values[filled.codes]
    slack = np.zeros(len(stated))
    if any(value.q > 1 for value in counts[stated & ~summed.any(axis=0)]):  # whole counts are not rounded
        sizes = np.array([float(min(value, fmpq(10**200))) for value in values])
        slack[stated] = (rounding_units(filled.texts, sizes) / 2 + sizes * _FLOAT_NOISE)[filled.codes]
    if _first_wrong_total(traits, summed, counts, slack) is not None:
        summed = certain  # so `All` is a category, and an empty label is a missing one
        if wrong := _first_wrong_total(traits, summed, counts, slack):
            row, expected = wrong
            labels = ", ".join(filter(None, (column.text(row) for column in traits)))
            raise InputError(
                f"{count.place(row)}: {labels!r} looks like a total, but it is {count.text(row)} and its "
                f"parts add up to {expression(expected)}. Correct it, or rename it if it is a category."
            )
    return summed.any(axis=0)


def _first_wrong_total(
    traits: list[Column], summed: np.ndarray, counts: np.ndarray, slack: np.ndarray
) -> tuple[int, fmpq] | None:
    """A row that is not the sum over the traits that `summed` marks in it, and that sum.

    Each count may be off by its `slack`, the rounding of its printed digits.
    """
    marked, stated = summed.any(axis=0), np.not_equal(counts, None)  # type: ignore[call-overload]
    codes = np.array([column.codes for column in traits])
    data = np.flatnonzero(~marked & stated)
    for pattern in np.unique(summed[:, marked], axis=1).T:
        keys = [tuple(key) for key in codes[~pattern].T.tolist()]
        sums: dict[tuple[int, ...], fmpq] = defaultdict(fmpq)
        slacks: dict[tuple[int, ...], float] = defaultdict(float)
        for row in data:
            sums[keys[row]] += counts[row]
            slacks[keys[row]] += slack[row]
        for row in np.flatnonzero((pattern == summed.T).all(axis=1) & stated):
            if abs(sums[keys[row]] - counts[row]) > fmpq(
                *float(slacks[keys[row]] + slack[row]).as_integer_ratio()
            ):
                return int(row), sums[keys[row]]
    return None


def refuse_unlabelled_total(traits: list[Column], cells: np.ndarray) -> None:
    """Refuse a last label, such as `Summe`, whose counts are everywhere the sums of the others'."""
    for axis, trait in enumerate(traits):
        *others, last = np.moveaxis(cells, axis, 0)
        if len(others) > 1 and np.sum(last) >= _NO_ACCIDENT and np.all(sum(others) == last):
            raise InputError(
                f"{trait.first(trait.texts[-1])}: the counts of {trait.texts[-1]!r} are the sums of the "
                "others. If it is a total, call it Total. Otherwise give the table's form= (--form)."
            )


def last_row_is_total(traits: list[Column]) -> bool:
    """Whether observations end in a row that says `Total`, where no other row does."""
    return any(is_total(c.text(-1)) and c.where(is_total).sum() == 1 for c in traits) and all(
        is_total(c.text(-1)) or c.text(-1) in _FILLERS or is_numeric(c.text(-1)) for c in traits
    )


def refuse_stray_rows(traits: list[Column]) -> None:
    """Refuse a row near the top or at the end whose labels occur nowhere else: units, a header, a note."""
    rows = len(traits[0].codes)
    if len(traits) < 2 or any(2 * len(column.texts) > rows for column in traits):
        return
    for row in [*range(min(4, rows)), rows - 1]:
        if all(np.count_nonzero(column.codes == column.codes[row]) == 1 for column in traits):
            labels = ", ".join(column.text(row) for column in traits)
            raise InputError(
                f"{traits[0].place(row)} shares no label with any other row: {labels[:80]!r}. Delete it or, "
                "if it is data, give the table's form with form= (--form)."
            )
