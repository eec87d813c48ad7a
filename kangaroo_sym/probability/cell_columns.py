"""Finite distributions as DataFrames and CSV, one row per cell, in a form that `read_table` reads back."""

from __future__ import annotations

import csv
import io
import itertools
import math
import os
import shutil
from collections.abc import Iterator, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import sympy as sp

from kangaroo_sym.display.style import Style
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.linear.scalars import expression
from kangaroo_sym.exact.numbers.ball_numbers import decimal
from kangaroo_sym.probability.finite_laws import FiniteLaw
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.traits import Trait, label

_PLAIN = Style(latex=False)
_DIGITS = 12
_WIDE = Context(Emin=MIN_EMIN, Emax=MAX_EMAX)


class HasCells(Protocol):
    """What is read of a distribution."""

    space: Space
    digits: int | None
    total: sp.Expr | None

    @property
    def probabilities(self) -> tuple[sp.Expr, ...]: ...
    @property
    def free_symbols(self) -> set[sp.Symbol]: ...
    @property
    def proved(self) -> bool: ...
    def finite_law(self, what: str) -> FiniteLaw: ...


def to_dataframe(p: HasCells) -> Any:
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


def to_csv(p: HasCells, path: Any = None) -> str | None:
    """The same columns as `to_dataframe`, written to `path` or else returned."""
    numbers = _number_columns(p)
    columns: dict[str, Iterator[str]] = {name: map(_field, values) for name, values in numbers.items()}
    if not p.free_symbols:
        decimals = map(_PLAIN, p.probabilities) if p.digits else _decimals(p, sp.S.One)
        columns[_heading("probability", p)] = decimals
        if isinstance(numbers.get(_heading("count", p)), np.ndarray):
            columns[_heading("count", p)] = _decimals(p, p.total)
    labels = [np.array([_field(label(v)) for v in trait.values], dtype=object) for trait in p.space.traits]
    text = io.StringIO()
    # Python leaves a carriage return unquoted, unless it ends the lines or all is quoted.
    has_return = any("\r" in name for name in itertools.chain(p.space.names, *labels))
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL)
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


def _number_columns(p: HasCells) -> dict[str, Sequence[Any]]:
    law = p.finite_law("a table of cells")
    columns: dict[str, Any] = {}
    if not p.free_symbols:
        floats = law.floats().ravel()
        if p.total is not None and p.total.is_number:
            counts = None if law.is_implicit else [expression(cell) * p.total for cell in law.cells.flat]
            is_whole = counts is not None and all(count.is_Integer for count in counts)
            columns["count"] = list(map(int, counts or [])) if is_whole else floats * float(p.total)
        columns["probability"] = floats
    if not law.is_implicit or p.free_symbols:
        columns["exact"] = [expression(cell) for cell in law.cells.flat]
    if not p.proved:
        columns["proved"] = [False] * math.prod(law.shape)
    return {_heading(name, p): values for name, values in columns.items()}


def _heading(name: str, p: HasCells) -> str:
    return name + "_" if name in p.space.names else name


def _decimals(p: HasCells, scale: sp.Expr) -> Iterator[str]:
    """The cells times `scale`, rounded once. A float serves where its error cannot change a digit."""
    law = p.finite_law("a table of cells")
    cells = law.balls(64).astype(float) if law.is_implicit else law.floats()
    floats = cells.ravel() * float(scale)
    with np.errstate(all="ignore"):
        units = floats * 10 ** (_DIGITS - 1 - np.floor(np.log10(floats)))
        is_sure = (np.abs(units % 1 - 0.5) > 0.002) & (cells.ravel() > 1e-280)
    is_sure |= ~law.support.ravel()
    for k, (value, sure) in enumerate(zip(floats.tolist(), is_sure.tolist())):
        if sure:
            yield f"{value:.{_DIGITS}g}"
        else:
            cell = expression(law.cell(tuple(map(int, np.unravel_index(k, law.shape)))))
            number = Decimal(_PLAIN(decimal(cell * scale, _DIGITS)))
            yield (
                f"{float(number):.{_DIGITS}g}"
                if -300 < number.adjusted() < 300
                else f"{number.normalize(_WIDE):e}"
            )


def _frame_values(trait: Trait) -> list[Any]:
    return [float(v) if isinstance(v, sp.Expr) and v.is_number else v for v in trait.values]


def _field(value: Any) -> str:
    """A number, or text with an apostrophe in front if a spreadsheet would take it for a formula."""
    if isinstance(value, bool):
        return label(value)
    if isinstance(value, int | sp.Integer):
        return _PLAIN(sp.Integer(value))
    text = _PLAIN(value)
    return "'" + text if text.lstrip()[:1] in ("=", "+", "-", "@") else text
