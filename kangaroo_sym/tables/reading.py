"""Contingency tables from files and DataFrames. Every form becomes labelled rows, which are then counted."""

from __future__ import annotations

import itertools
import math
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.errors import InputError, LimitError
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.space import Space
from kangaroo_sym.tables import totals
from kangaroo_sym.tables.layouts import SheetLayout, choose_layout, margin_layout
from kangaroo_sym.tables.sheet import Column, FrameSheet, Sheet, TextSheet, coded
from kangaroo_sym.tables.values import MISSING, read_counts, read_values, refuse_slips, require_whole

MISSING_RULES = ("drop", "keep")
_OPTION = re.compile(r"\(--[a-z]+\)|form=")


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
        columns, counts = _data_rows(sheet, columns, counts, missing, layout.is_shares)
        if form is None:
            totals.refuse_stray_rows(columns)
        space, cells = _tabulated(columns, counts, sheet.has_decimal_point)
        # Where each cell has its row, a slip in a label would have left a gap.
        is_complete = counts is not None and len(counts.codes) == cells.size
        if names is None and not (is_complete and len(columns) > 1):
            for column in columns:
                refuse_slips(column)
        if form is None and counts is not None:
            totals.refuse_unlabelled_total(columns, cells)
        return _distribution(cells, space, layout.is_shares)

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


def read_margin(lines: Iterable[str], traits: Sequence[str]) -> Distribution:
    """A known margin of a sample that has `traits`. Its `total` is 1 if it gives shares, under any name."""
    try:
        sheet = TextSheet(lines)
        layout = margin_layout(sheet, traits)
        columns, counts = _data_rows(sheet, *_labelled_rows(sheet, layout, None), None, layout.is_shares)
        space, cells = _tabulated(columns, counts, sheet.has_decimal_point)
        is_fractions = counts is not None and 0 < cells.max() < 1
        if counts is not None and is_fractions:
            require_whole(counts, sheet.has_decimal_point)
    except (InputError, LimitError) as error:
        # The options that a refusal suggests apply to the sample alone.
        cause = [part for part in re.split(r"(?<=\.) (?=[A-Z])", str(error)) if not _OPTION.search(part)]
        advice = "A margin has columns named as the sample's traits, and one of counts or shares."
        raise type(error)(" ".join([*cause, advice])) from None
    return _distribution(cells, space, layout.is_shares or is_fractions)


def _distribution(cells: np.ndarray, space: Space, is_shares: bool) -> Distribution:
    p = Distribution.from_counts(cells, space)
    if is_shares:
        p.total = sp.S.One
    return p


def _labelled_rows(
    sheet: Sheet, layout: SheetLayout, names: list[str] | None
) -> tuple[list[Column], Column | None]:
    """A column for each trait, and one of counts unless each row counts once."""
    is_crosstab = layout.form == "crosstab"
    down = layout.labels if is_crosstab else len(layout.traits)

    def check(sizes: list[int]) -> None:
        cells = math.prod(sizes[:down]) * (len(sizes) - down if is_crosstab else 1)
        limits.check(cells, limits.CELLS, "cells", "Name fewer columns with traits= (--traits).")

    columns = sheet.read(layout.traits + ([] if layout.count is None else [layout.count]), check)
    if is_crosstab:
        labels, body = columns[:down], columns[down:]
        if sheet.is_pivot:
            body = [replace(column, texts=[text or "0" for text in column.texts]) for column in body]
        return _melted(labels, body, names or _crosstab_names(labels, sheet.spanning))
    columns[0].name = columns[0].name or "value"
    return (columns, None) if layout.count is None else (columns[:-1], columns[-1])


def _crosstab_names(labels: list[Column], spanning: str) -> list[str]:
    *outer, corner = (column.name for column in labels)
    down, *across = re.split(r"\s*\\\s*" if "\\" in corner or spanning else r"\s*/\s*", corner, maxsplit=1)
    return [*(name or "row" for name in [*outer, down]), "".join(across) or spanning or "column"]


def _melted(labels: list[Column], body: list[Column], names: list[str]) -> tuple[list[Column], Column]:
    """A cross-tabulation with one row for each of its cells."""
    if len(names) != len(labels) + 1:
        raise InputError(
            f"this cross-tabulation has {len(labels) + 1} traits: name those of its rows, then that of its columns."
        )
    headings, first = [column.name for column in body], labels[0]
    if len(set(headings)) < len(headings):
        twice = max(headings, key=headings.count)
        raise InputError(
            f"the header above {first.place(0)} has {twice!r} twice. Name each column once. Only one trait "
            "can run across the columns; any others go down the rows."
        )
    seen: dict[tuple[int, ...], int] = {}
    for row, key in enumerate(zip(*(column.codes.tolist() for column in labels))):
        if seen.setdefault(key, row) != row:
            raise InputError(
                f"{first.place(row)}: the row {', '.join(c.text(row) for c in labels)!r} appears twice. If the "
                "next column holds labels too, name all the traits with traits= (--traits)."
            )
    texts, codes = coded(
        itertools.chain.from_iterable(zip(*(np.array(c.texts, object)[c.codes] for c in body)))
    )

    def place(cell: int) -> str:
        return first.place(cell // len(body))

    def cell_place(cell: int) -> str:
        return f"{place(cell)}, under {headings[cell % len(body)]!r}"

    down = [
        Column(name, c.texts, np.repeat(c.codes, len(body)), place, True) for name, c in zip(names, labels)
    ]
    across = Column(names[-1], headings, np.tile(np.arange(len(body)), len(first.codes)), cell_place, True)
    return [*down, across], Column("", texts, codes, cell_place)


def _data_rows(
    sheet: Sheet, traits: list[Column], counts: Column | None, missing: str | None, is_shares: bool
) -> tuple[list[Column], Column | None]:
    """The rows without totals, and with missing labels dealt with."""
    kept = np.ones(len(traits[0].codes), dtype=bool)
    if counts is None:
        kept[-1] = not totals.last_row_is_total(traits)
    else:
        # A pivot table of whole columns counts the empty rows below the data, as nothing.
        unused = np.any([c.where("(blank)".__eq__) for c in traits], axis=0) & counts.where(
            ("", "0").__contains__
        )
        if unused.any() and not unused.all():
            traits, counts = [column.only(~unused) for column in traits], counts.only(~unused)
        kept = ~totals.total_rows(traits, counts, sheet.has_decimal_point)
        if is_shares and kept.any():
            require_whole(counts.only(kept), sheet.has_decimal_point)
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
