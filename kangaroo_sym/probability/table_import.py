"""Contingency tables from files and DataFrames. Every form becomes labelled rows, which are then counted."""

from __future__ import annotations

import itertools
import math
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.errors import InputError
from kangaroo_sym.probability import table_totals as totals
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.table_forms import Layout, choose_layout
from kangaroo_sym.probability.table_sheet import Column, FrameSheet, Sheet, TextSheet, coded
from kangaroo_sym.probability.table_values import MISSING, read_counts, read_values, refuse_slips

MISSING_RULES = ("drop", "keep")


def read_table(
    source: Any,
    *,
    count: str | None = None,
    traits: Sequence[str] | None = None,
    form: str | None = None,
    missing: str | None = None,
) -> Distribution:
    """The relative frequencies in a CSV or TSV file, an open file or a DataFrame. The sum is kept as `total`.

    The `form` is "counts" (labels and a `count` column), "observations" (a row each) or "crosstab"; it is
    needed only where the table could be read in two ways. `traits` picks columns, or names the rows and
    columns of a cross-tabulation. Rows with a `missing` label are refused, unless it says "drop" or "keep".

    >>> from io import StringIO
    >>> table = read_table(StringIO("hand/eyes,blue,green\\nright,3,6\\nleft,1,2"))
    >>> table.probabilities, table.total
    ((1/4, 1/2, 1/12, 1/6), 12)
    """
    if missing is not None and missing not in MISSING_RULES:
        raise InputError(f"missing must be 'drop' or 'keep', not {missing!r}.")
    names = None if traits is None else [traits] if isinstance(traits, str) else list(traits)

    def read(sheet: Sheet) -> Distribution:
        layout = choose_layout(sheet, form, count, names)
        columns, counts = _labelled_rows(sheet, layout, names)
        columns, counts = _data_rows(columns, counts, missing, sheet.has_decimal_point)
        if form is None:
            totals.refuse_stray_rows(columns)
        space, cells = _tabulated(columns, counts, sheet.has_decimal_point)
        # Where each cell has its row, a slip in a label would have left a gap.
        is_complete = counts is not None and len(counts.codes) == cells.size
        if names is None and not (is_complete and columns[1:]):
            for column in columns:
                refuse_slips(column)
        if form is None and counts is not None:
            totals.refuse_unlabelled_total(columns, cells)
        return Distribution.from_counts(cells, space)

    if hasattr(source, "iloc"):
        return read(FrameSheet(source, keep_index=form == "crosstab"))
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "encoding"):
        raise InputError(f"read_table takes a path, an open text file or a DataFrame, not {source!r:.60}.")
    try:
        if not isinstance(source, str | os.PathLike):
            return read(TextSheet(source))
        with open(os.path.expanduser(source), encoding="utf-8", errors="surrogateescape", newline="") as file:
            return read(TextSheet(file))
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read {str(source)[:200]!r}: {getattr(error, 'strerror', error)}.") from None


def _labelled_rows(
    sheet: Sheet, layout: Layout, names: list[str] | None
) -> tuple[list[Column], Column | None]:
    """A column for each trait, and one of counts unless each row counts once."""

    def check(sizes: list[int]) -> None:
        cells = (
            sizes[0] * (len(sizes) - 1)
            if layout.form == "crosstab"
            else math.prod(sizes[: len(layout.traits)])
        )
        limits.check(cells, limits.CELLS, "cells", "Name fewer columns with traits= (--traits).")

    columns = sheet.read(layout.traits + ([] if layout.count is None else [layout.count]), check)
    if layout.form == "crosstab":
        return _melted(columns[0], columns[1:], names or _crosstab_names(columns[0].name, sheet.spanning))
    columns[0].name = columns[0].name or "value"
    return (columns, None) if layout.count is None else (columns[:-1], columns[-1])


def _crosstab_names(corner: str, spanning: str) -> list[str]:
    down, *across = re.split(r"\s*\\\s*" if "\\" in corner or spanning else r"\s*/\s*", corner, maxsplit=1)
    return [down or "row", "".join(across) or spanning or "column"]


def _melted(labels: Column, body: list[Column], names: list[str]) -> tuple[list[Column], Column]:
    """A cross-tabulation with one row for each of its cells."""
    if len(names) != 2:
        raise InputError(
            "a cross-tabulation has two traits: name that of its rows, then that of its columns."
        )
    headings = [column.name for column in body]
    if len(labels.texts) < len(labels.codes):
        row = next(k for k, code in enumerate(labels.codes) if code in labels.codes[:k])
        raise InputError(f"{labels.place(row)}: the row {labels.text(row)!r} appears twice.")
    if len(set(headings)) < len(headings):
        twice = max(headings, key=headings.count)
        raise InputError(f"the header above {labels.place(0)} has {twice!r} twice. Name each column once.")
    texts, codes = coded(
        itertools.chain.from_iterable(zip(*(np.array(c.texts, object)[c.codes] for c in body)))
    )

    def place(cell: int) -> str:
        return labels.place(cell // len(body))

    def cell_place(cell: int) -> str:
        return f"{place(cell)}, under {headings[cell % len(body)]!r}"

    down = Column(names[0], labels.texts, np.repeat(labels.codes, len(body)), place, True)
    across = Column(names[1], headings, np.tile(np.arange(len(body)), len(labels.codes)), cell_place, True)
    return [down, across], Column("", texts, codes, cell_place)


def _data_rows(
    traits: list[Column], counts: Column | None, missing: str | None, has_decimal_point: bool
) -> tuple[list[Column], Column | None]:
    """The rows without totals, and with missing labels dealt with."""
    kept = np.ones(len(traits[0].codes), dtype=bool)
    if counts is None:
        kept[-1] = not totals.last_row_is_total(traits)
    else:
        kept = ~totals.total_rows(traits, counts, has_decimal_point)
    for column in traits:
        gaps = column.where(MISSING.__contains__) & kept
        if missing == "drop":
            kept &= ~gaps
        elif missing == "keep" and "" in column.texts:
            column.texts[column.texts.index("")] = "(empty)"
        elif missing is None and gaps.any():
            row = int(gaps.argmax())
            raise InputError(
                f"{column.place(row)}: {column.name!r} is {column.text(row) or 'empty'}. Fill it in, or say "
                "missing='drop' to leave such rows out or missing='keep' to count it as a value (--missing)."
            )
    if not kept.any():
        raise InputError("the table has no complete row of data.")
    return [column.only(kept) for column in traits], counts and counts.only(kept)


def _tabulated(
    traits: list[Column], counts: Column | None, has_decimal_point: bool
) -> tuple[Space, np.ndarray]:
    values, positions = zip(*(read_values(column, sort=counts is None) for column in traits))
    if len({column.name for column in traits}) < len(traits):
        raise InputError("each trait needs a name of its own.")
    space = Space({column.name: own for column, own in zip(traits, values)})
    cell_of_row, size = np.ravel_multi_index(positions, space.shape), math.prod(space.shape)
    if counts is None:
        return space, np.bincount(cell_of_row, minlength=size).reshape(space.shape)
    cells = np.full(size, fmpq(0))
    np.add.at(cells, cell_of_row, read_counts(counts, has_decimal_point)[counts.codes])
    return space, cells.reshape(space.shape)
