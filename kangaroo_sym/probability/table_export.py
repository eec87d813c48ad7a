"""Finite distributions as DataFrames and CSV, one row per cell, in a form that `read_table` reads back."""

from __future__ import annotations

import csv
import io
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.scalars import expression
from kangaroo_sym.exact.typeset import Style
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.space import Trait, label

_PLAIN = Style(latex=False)


def to_dataframe(p: Distribution) -> Any:
    """The traits, then `count` if `p` has a total, `probability` as floats, and `exact` as SymPy objects."""
    try:
        import pandas
    except ImportError:
        raise InputError("a DataFrame needs pandas: pip install pandas.") from None
    columns = _number_columns(p)
    index = pandas.MultiIndex.from_product([_frame_values(t) for t in p.space.traits], names=p.space.names)
    frame = index.to_frame(index=False)
    for trait in p.space.traits:
        if not trait.is_numeric and not trait.is_boolean:
            frame[trait.name] = pandas.Categorical(frame[trait.name], trait.values)
    return frame.assign(**{name: pandas.Series(values) for name, values in columns.items()})


def to_csv(p: Distribution, path: Any = None) -> str | None:
    """The same columns as `to_dataframe`, written to `path` or else returned."""
    columns = {name: map(_field, values) for name, values in _number_columns(p).items()}
    if p.digits and not p.free_symbols:
        columns[next(name for name in columns if name.startswith("probability"))] = map(
            _PLAIN, p.probabilities
        )
    labels = [np.array([_field(label(v)) for v in trait.values], dtype=object) for trait in p.space.traits]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_field, [*p.space.names, *columns]))
    writer.writerows(
        zip(*(grid.flat for grid in np.meshgrid(*labels, indexing="ij", copy=False)), *columns.values())
    )
    if path is None:
        return text.getvalue()
    write_file(path, text.getvalue())
    return None


def write_file(path: Any, text: str) -> None:
    """Write `text` to `path`, all or nothing: a failure leaves an existing file as it was."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"a path is needed, not {path!r:.60}.")
    given = Path(path).expanduser()
    try:
        if given.exists() and not given.is_file():  # a pipe or a device must not be replaced
            given.write_text(text, encoding="utf-8", newline="")
            return
        target = given.resolve()
        draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
        try:
            draft.write_text(text, encoding="utf-8", newline="")
            if target.exists():
                target.open("a").close()  # replacing would ignore that the file is read-only
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot write {str(path)!r}: {getattr(error, 'strerror', error)}.") from None


def _number_columns(p: Distribution) -> dict[str, Sequence[Any]]:
    law = p.finite_law("a table of cells")
    columns: dict[str, Any] = {}
    if not p.free_symbols:
        floats = np.asarray(p).ravel()
        if p.total is not None and p.total.is_number:
            counts = None if law.is_implicit else [expression(cell) * p.total for cell in law.cells.flat]
            is_whole = counts is not None and all(count.is_Integer for count in counts)
            columns["count"] = list(map(int, counts or [])) if is_whole else floats * float(p.total)
        columns["probability"] = floats
    if not law.is_implicit or p.free_symbols:
        columns["exact"] = [expression(cell) for cell in law.cells.flat]
    return {name + "_" * (name in p.space.names): values for name, values in columns.items()}


def _frame_values(trait: Trait) -> list[Any]:
    return [float(v) if isinstance(v, sp.Expr) and v.is_number else v for v in trait.values]


def _field(value: Any) -> str:
    """A number, or text with an apostrophe in front if a spreadsheet would take it for a formula."""
    if isinstance(value, float):
        return f"{value:.12g}"
    if isinstance(value, int | sp.Integer):
        return _PLAIN(sp.Integer(value))
    text = _PLAIN(value)
    return "'" + text if text.lstrip()[:1] in ("=", "+", "-", "@") else text
