"""A file or a DataFrame as named columns of text. What the columns mean is decided in `table_import`.

A column holds each distinct text once, and an integer code per row, so a million rows cost a few megabytes
and everything that is slow is done once per distinct text.
"""

from __future__ import annotations

import csv
import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.numbers.reading import read_scalar
from kangaroo_sym.progress import progress

HEAD_ROWS = 4_000  # that are looked at to tell the form of a table
_HEAD_FIELDS = 200_000  # in those rows, at most
_TOP_LINES = 60  # that are looked at for the separator and the header
_FEW_FLOATS = 128  # the simplest fractions of more have no common denominator of a workable size
_NO_NAME = re.compile(r"Unnamed: \d+|\.\.\.\d+|rownames")  # what pandas and R put for an empty name
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff\ufffd]")
PIVOT_VALUES = re.compile(r"(count|sum) of .+", re.IGNORECASE)  # a spreadsheet's name for what it added up
_LONE_RETURN = re.compile(r"(?<=\S)\r(?=\S)")
_GUARDED = re.compile(r"^'(?=[=+\-@])")

SheetRow = tuple[int, tuple[str, ...]]  # a line's number and its fields
Chunk = tuple[
    list[SheetRow], np.ndarray, np.ndarray
]  # distinct rows, and for every row which it is and its line


@dataclass
class Column:
    """`texts[codes[k]]` stands in row k, which is at `place(k)`. If `is_ordered`, `texts` keeps its order."""

    name: str
    texts: list[str]
    codes: np.ndarray
    place: Callable[[int], str]
    is_ordered: bool = False

    def text(self, row: int) -> str:
        return self.texts[self.codes[row]]

    def where(self, test: Callable[[str], Any]) -> np.ndarray:
        """Which rows hold a text that passes `test`."""
        return np.array([bool(test(text)) for text in self.texts], dtype=bool)[self.codes]

    def first(self, text: str) -> str:
        """The place where `text` first stands."""
        return self.place(int(self.where(text.__eq__).argmax()))

    def only(self, kept: np.ndarray) -> Column:
        """The column with just the rows that are `kept`."""
        if kept.all():
            return self
        rows = np.flatnonzero(kept)
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        texts = [self.texts[code] for code in used]
        return Column(self.name, texts, codes, lambda row: self.place(rows[row]), self.is_ordered)


def clean(text: str) -> str:
    """A field without stray spaces, with its accents composed, and without the guard that `to_csv` adds."""
    if "\r" in text:  # one that stands alone inside a label is no line end
        return "\r".join(clean(part.replace("\r", " ")) for part in _LONE_RETURN.split(text))
    text = " ".join(text.split())
    return (
        _GUARDED.sub("", unicodedata.normalize("NFC", text))
        if text[:1] == "'" or not text.isascii()
        else text
    )


def require_text(text: str, place: Callable[[], str]) -> None:
    """Refuse bytes that were not UTF-8, which decoding left as surrogates, and control characters."""
    if found := _NOT_TEXT.search(text):
        cause = "holds a control character" if found[0].isascii() else "is not UTF-8 text"
        shown = _NOT_TEXT.sub("?", text[max(0, found.start() - 20) : found.end() + 20].strip())
        raise InputError(f"{place()} {cause}: {shown!r}. Save the file as plain text or CSV, in UTF-8.")


class Sheet:
    """A table's column `names`, with "" for none, its first rows as `head`, and a way to read all of them."""

    names: list[str]
    head: list[Column]
    header_place = "the header"
    spanning = ""  # a name that stands above the column names
    is_pivot = False  # a spreadsheet's two-way pivot table, which leaves its zeros empty
    has_decimal_point = True  # whether 1.234 surely means a little more than 1

    def read(self, positions: Sequence[int], check: Callable[[list[int]], None]) -> list[Column]:
        """Some columns, without empty rows. `check` sees their numbers of distinct texts as these grow."""
        raise NotImplementedError


class TextSheet(Sheet):
    """Lines of CSV or TSV."""

    def __init__(self, lines: Iterable[str]) -> None:
        lines = iter(lines)
        top = list(itertools.islice(lines, _TOP_LINES))
        if not any(line.strip() for line in top):
            raise InputError("the table is empty.")
        top[0] = top[0].removeprefix("\ufeff")
        for number, line in enumerate(top, 1):
            require_text(line, f"line {number}".__str__)
        separator = max("\t;,|", key=lambda candidate: _regularity(top, candidate))
        self.has_decimal_point = separator == ","
        self._separator, self._lines, self._taken = separator, itertools.chain(top, lines), itertools.count(1)
        counted = (line for line, _ in zip(self._lines, self._taken))
        width = 1 + top[-1].count(separator)
        head = itertools.islice(_rows(counted, separator), min(HEAD_ROWS, _TOP_LINES + _HEAD_FIELDS // width))
        self._first = _each_once(self._below_header(list(head), top))
        self.head = self._columns([self._first], range(len(self.names)), lambda sizes: None)

    def read(self, positions: Sequence[int], check: Callable[[list[int]], None]) -> list[Column]:
        return self._columns(
            itertools.chain([self._first], progress(self._rest(), "reading")), positions, check
        )

    def _rest(self) -> Iterator[Chunk]:
        """The rows below the head. Observations repeat, so a block's distinct lines are split once."""
        start = next(self._taken)
        while block := list(itertools.islice(self._lines, HEAD_ROWS)):
            distinct, codes = coded(block)
            if 2 * len(distinct) > HEAD_ROWS or any(line.count('"') % 2 for line in distinct):
                break  # the lines hardly repeat, or a field may run over several
            firsts = (start + np.unique(codes, return_index=True)[1]).tolist()
            rows = list(_rows(distinct, self._separator, firsts.__getitem__))
            filled = np.isin(firsts, [line for line, _ in rows])
            kept = np.flatnonzero(filled[codes])
            yield rows, (np.cumsum(filled) - 1)[codes[kept]], start + kept
            start += len(block)
        rest = _rows(itertools.chain(block, self._lines), self._separator, start.__add__)
        while rows := list(itertools.islice(rest, HEAD_ROWS // 8)):
            yield _each_once(rows)

    def _below_header(self, rows: list[SheetRow], top: list[str]) -> list[SheetRow]:
        """Find the header, the first row that reaches across the table, and return the rows below."""
        reaches = [_reach(fields) for _, fields in rows[:_TOP_LINES]]
        if not reaches:
            raise InputError("the table is empty.")
        width = _usual(reaches)
        corners = [clean(fields[0]) for _, fields in rows[:_TOP_LINES]]
        if "Row Labels" in corners:  # a pivot table's filters may stand above it
            start = corners.index("Row Labels")
        else:
            start = next(k for k in range(len(reaches)) if _is_header(rows, k, width))
        (line, header), below = rows[start], rows[start + 1 :]
        if not below:
            raise InputError(f"there are no rows below the header on line {line}.")
        if not header[0].strip() or "\\" in header[0]:
            header += ("",) * (width - len(header))  # a cross-tabulation's last column may be its bare margin
        elif _has_row_names(header, below, "".join(top[line - 1 : line])):
            header = ("", *header)
        self.names = [_name(field) for field in header]
        self.header_place = f"line {line}"
        if start and rows[start - 1][0] == line - 1:
            self.is_pivot = width > 2 and bool(PIVOT_VALUES.fullmatch(corners[start - 1]))
            if self.is_pivot or not corners[start - 1]:
                self.spanning = clean(" ".join(rows[start - 1][1][1:]))
        return below

    def _columns(
        self, chunks: Iterable[Chunk], positions: Sequence[int], check: Callable[[list[int]], None]
    ) -> list[Column]:
        known: list[dict[str, int]] = [defaultdict(itertools.count().__next__) for _ in positions]
        parts: list[list[np.ndarray]] = [[] for _ in positions]
        numbers = []
        for chunk, order, lines in chunks:
            rows = [fields for _, fields in chunk]
            if set(map(len, rows)) != {len(self.names)}:
                rows = list(itertools.starmap(self._fitted, chunk))
            fields = list(zip(*rows)) or [()] * len(self.names)
            for position, codes, part in zip(positions, known, parts):
                part.append(np.fromiter(map(codes.__getitem__, fields[position]), np.int32)[order])
            numbers.append(lines)
            check([len(codes) for codes in known])
        line_of = np.concatenate(numbers)
        return [
            _column(self.names[position], codes, np.concatenate(part), lambda row: f"line {line_of[row]}")
            for position, codes, part in zip(positions, known, parts)
        ]

    def _fitted(self, line: int, fields: tuple[str, ...]) -> tuple[str, ...]:
        """A row with as many fields as the header. Only empty ones at its end may be lost or added."""
        width = len(self.names)
        if _reach(fields) > width or len(fields) < _reach(self.names):
            hint = "Put quotes around a value that holds the separator, or give each column a name."
            raise InputError(
                f"line {line} has {len(fields)} field{'s' * (len(fields) > 1)}, but the header on "
                f"{self.header_place} has {width}: {', '.join(fields)[:60]!r}. "
                + (hint if len(fields) > width else "Complete the line, or delete it.")
            )
        return (fields + ("",) * width)[:width]


class FrameSheet(Sheet):
    """A pandas DataFrame or Series. Its index comes first, unless that merely numbers the rows."""

    def __init__(self, frame: Any, keep_index: bool) -> None:
        is_labelled = (
            any(name is not None for name in frame.index.names) or frame.index.dtype.kind not in "iu"
        )
        if frame.ndim == 1:
            frame = frame.to_frame(frame.name or ("count" if is_labelled else "value"))
        if frame.columns.nlevels > 1 or (frame.index.nlevels > 1 and frame.columns.name):
            raise InputError(
                "this DataFrame crosses more than two traits. Stack its columns into rows first."
            )
        if frame.empty:
            raise InputError("the table is empty.")
        levels = frame.index.nlevels if is_labelled or keep_index or frame.columns.dtype.kind in "iu" else 0
        self._index = frame.index
        self._series = [frame.index.get_level_values(level) for level in range(levels)]
        self._series += [frame.iloc[:, k] for k in range(frame.shape[1])]
        self.names = [_name(_text(series.name)) for series in self._series]
        self.spanning = _text(frame.columns.name)
        self.head = self._columns(range(len(self.names)), min(len(frame), HEAD_ROWS))

    def read(self, positions: Sequence[int], check: Callable[[list[int]], None]) -> list[Column]:
        columns = self._columns(positions, len(self._index))
        check([len(column.texts) for column in columns])
        filled = np.logical_or.reduce([column.where(bool) for column in columns])
        return [column.only(filled) for column in columns] if len(columns) > 1 else columns

    def _columns(self, positions: Iterable[int], rows: int) -> list[Column]:
        columns = []
        for position in positions:
            array = self._series[position].array[:rows]
            is_ordered = hasattr(array, "categories")
            try:
                codes, values = (array.codes, array.categories) if is_ordered else array.factorize()
            except TypeError:
                raise InputError(
                    f"column {self.names[position]!r} holds lists or the like, not labels."
                ) from None
            write = _text if len(values) <= _FEW_FLOATS else str
            texts = [write(value) for value in values]
            if (codes < 0).any():  # the code -1 is NaN
                texts.append("")
            columns.append(_column(self.names[position], texts, codes, self._place))
            columns[-1].is_ordered = is_ordered
        return columns

    def _place(self, row: int) -> str:
        return f"row {self._index[row]}"


def _column(name: str, raw: Iterable[str], codes: np.ndarray, place: Callable[[int], str]) -> Column:
    texts, recode = coded(map(clean, raw))
    return Column(name, texts, recode[codes], place)


def coded(texts: Iterable[str]) -> tuple[list[str], np.ndarray]:
    """The distinct texts in the order in which they come, and the position of each text among them."""
    known: dict[str, int] = defaultdict(itertools.count().__next__)
    codes = np.fromiter(map(known.__getitem__, texts), np.int32)
    return list(known), codes


def _each_once(rows: list[SheetRow]) -> Chunk:
    return rows, np.arange(len(rows)), np.array([line for line, _ in rows])


def _text(value: Any) -> str:
    if isinstance(value, float | np.floating) and np.isfinite(value) and len(str(value)) > 14:
        return str(read_scalar(value))
    return "" if value is None else str(value)


def _name(field: str) -> str:
    return "" if _NO_NAME.fullmatch(clean(field)) else clean(field)


def _rows(
    lines: Iterable[str], separator: str, number: Callable[[int], int] = (1).__add__
) -> Iterator[SheetRow]:
    """The rows that hold anything. The line at position k has `number(k)`."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 0
    try:
        for fields in reader:
            if reader.line_num > line + 1 and any(separator in f and "\n" in f for f in fields):
                raise InputError(f"line {number(line)}: a quote is not closed.")
            if (fields and fields[0].strip()) or "".join(fields).strip():
                yield number(line), tuple(fields)  # the garbage collector leaves tuples of text alone
            line = reader.line_num
    except csv.Error as error:
        raise InputError(f"line {number(line)} cannot be split: {error}. Is a quote not closed?") from None


def _regularity(lines: list[str], separator: str) -> tuple[int, bool]:
    """How many lines `separator` splits into the usual number of fields, if that is more than one."""
    try:
        widths = [len(fields) for fields in csv.reader(lines, delimiter=separator) if fields]
    except csv.Error:
        return 0, False
    usual = _usual(widths)
    return (widths.count(usual), False) if usual > 1 else (0, separator == ",")


def _usual(widths: list[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width))


def _reach(fields: Sequence[str]) -> int:
    """The number of fields up to the last that is not empty."""
    return max((k for k, field in enumerate(fields, 1) if field.strip()), default=0)


def _has_row_names(header: Sequence[str], below: list[SheetRow], line: str) -> bool:
    """R's write.table puts nothing above the row names, so that the header is one field short.

    So is the header `a,n` above `x,1,5`, with a decimal comma. Quotes or several columns of numbers rule that out.
    """
    rows = [fields for _, fields in below[:_TOP_LINES]]
    if any(len(fields) != len(header) + 1 for fields in rows) or not any(row[-1].strip() for row in rows):
        return False
    is_numbers = (len(header) > 2 or "," not in line) and all(
        re.fullmatch(r"[\d.e\- ]+", field) for field in rows[0][1:]
    )
    is_distinct = len({fields[0] for fields in rows}) == len(rows)
    return is_distinct and (line.startswith('"') or is_numbers or rows[0][0].strip() == "1")


def _is_header(rows: list[SheetRow], k: int, width: int) -> bool:
    """Above a header may stand comments, lines of one field, and odd lines before an empty one."""
    fields = rows[k][1]
    filled = sum(bool(field.strip()) for field in fields)
    if k + 1 >= min(len(rows), _TOP_LINES):
        return True
    if fields[0].startswith("# ") or (filled == 1 and width > 2) or (filled == 1 and _reach(fields) < width):
        return False
    if filled == 2 and _reach(fields) < width and PIVOT_VALUES.fullmatch(clean(fields[0])):
        return False
    gap = next((j for j in range(k, min(k + 12, len(rows) - 1)) if rows[j + 1][0] > rows[j][0] + 1), None)
    return gap is None or any(width <= _reach(row) <= len(rows[gap + 1][1]) for _, row in rows[k : gap + 1])
