"""Which form a table has, and which columns are its traits and counts. A doubt is an error, not a guess."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from kangaroo_sym import limits
from kangaroo_sym.errors import InputError, LimitError
from kangaroo_sym.language.suggestions import suggestion
from kangaroo_sym.tables.sheet import PIVOT_VALUES, Column, Sheet
from kangaroo_sym.tables.values import folded, is_mostly_numeric, is_numeric

FORMS = ("counts", "observations", "crosstab")
_COUNT = re.compile(rf"freq|frequency|frequencies|counts?|n|weights?|wt|{PIVOT_VALUES.pattern}")
# Shares follow from the counts, and stand in for them where there are none. `to_csv` writes the first two.
_SHARES = ("exact", "probability", "prob", "proportion", "prop", "percent", "percentage", "pct", "%")
_IDENTIFIER = re.compile(r"(.*[ _.])?(id|name)|index|subject|patient|person|respondent|student")
_YEARS = range(1800, 2200)
_MANY_ROWS = 8  # from here on, a column without repeats is no accident
_CHOOSE_TRAITS = "Name the columns to use with traits= (--traits)."


@dataclass(frozen=True)
class SheetLayout:
    """Positions of columns. A cross-tabulation has `labels` columns of row labels, and then the counts."""

    form: str
    traits: list[int]
    count: int | None = None
    is_shares: bool = False
    labels: int = 1


def choose_layout(
    sheet: Sheet, form: str | None, count: str | None, traits: Sequence[str] | None
) -> SheetLayout:
    head = sheet.head
    used = _used(sheet)
    if form is not None and form not in FORMS:
        raise InputError(f"there is no form {form!r}. {suggestion(str(form), FORMS)}")
    if count is not None and form not in (None, "counts"):
        raise InputError(f"a table of the form {form!r} has no count column.")
    named = [] if traits is None or form == "crosstab" else [k for k in used if _is_among(head[k], traits)]
    others = [k for k in used if k not in named]
    counted = None
    if count is not None:
        counted = _position(sheet, count)
    elif form in (None, "counts"):
        counted = _count_column(head, others)
    if form == "crosstab" or (
        form is None and counted is None and len(named) < 2 and _is_crosstab(sheet, used)
    ):
        return _crosstab_layout(head, used, traits)
    if traits is not None:
        chosen = [_position(sheet, name) for name in traits]
    else:
        chosen = [k for k in used if k != counted and (counted is None or not _is_derived(head[k]))]
        chosen = chosen[1:] if len(chosen) > 1 and _is_index(head[chosen[0]]) else chosen
    if not chosen or counted in chosen:
        raise InputError("the table needs a column of labels besides its counts.")
    limits.check(len(chosen), limits.TRAITS, "traits", _CHOOSE_TRAITS)
    _require_header(sheet, chosen, counted)
    if counted is None and form is None:
        _refuse_possible_crosstab([head[k] for k in used])
    if counted is None and form != "observations":
        suspects = others if form or traits is not None else chosen
        _refuse_possible_counts(sheet, [k for k in suspects if head[k].name or k > used[0]], chosen)
    if counted is None and form == "counts":
        raise InputError("no column is called Freq, count, n or weight. Name one with count= (--count).")
    if traits is None:
        _refuse_other_columns([head[k] for k in chosen], None if counted is None else head[counted])
    if counted is None:
        return SheetLayout("observations", chosen)
    return SheetLayout("counts", chosen, counted, is_shares=count is None and _is_share(head[counted]))


def margin_layout(sheet: Sheet, traits: Sequence[str]) -> SheetLayout:
    """In a table of some of `traits`, a single other column holds the counts, whatever it is called."""
    head = sheet.head
    named = [k for k in _used(sheet) if _is_among(head[k], traits)]
    others = [k for k in _used(sheet) if k not in named and (k or not _is_index(head[k]))]
    if named and len(others) == 1:
        _require_header(sheet, named, others[0])
        words = re.findall(r"[a-z]+|%", folded(head[others[0]].name))
        return SheetLayout("counts", named, others[0], any(word in (*_SHARES[1:], "share") for word in words))
    return choose_layout(sheet, None, None, None)


def _used(sheet: Sheet) -> list[int]:
    return [k for k, column in enumerate(sheet.head) if column.name or any(column.texts)]


def _crosstab_layout(head: list[Column], used: list[int], traits: Sequence[str] | None) -> SheetLayout:
    labels = _label_columns([head[k] for k in used])
    if labels > 1 and _is_index(head[used[0]]):
        used, labels = used[1:], labels - 1
    labels = max(labels, len(traits or ()) - 1)
    if len(used) <= labels:
        raise InputError("a cross-tabulation needs a column of labels and columns of counts.")
    return SheetLayout("crosstab", used, labels=labels)


def _label_columns(columns: list[Column]) -> int:
    """The first column holds labels, and so do those right after it that hold words alone."""
    count = 1
    while (
        count < len(columns)
        and len(columns[count].texts) > 1
        and not any(map(is_numeric, columns[count].texts))
    ):
        count += 1
    return count


def _is_among(column: Column, names: Sequence[str]) -> bool:
    return folded(column.name) in {folded(str(name)) for name in names}


def _position(sheet: Sheet, name: str) -> int:
    """Where the column called `name` stands. Letter case matters only where it tells two columns apart."""
    found = [k for k, known in enumerate(sheet.names) if known == name]
    found = found or [k for k, column in enumerate(sheet.head) if _is_among(column, [name])]
    if not found:
        raise InputError(f"there is no column {name!r}. {suggestion(str(name), filter(None, sheet.names))}")
    if len(found) > 1:
        raise InputError(f"{sheet.header_place}: two columns are called {name!r}.")
    return found[0]


def _count_column(head: list[Column], positions: list[int]) -> int | None:
    found = [k for k in positions if _is_count(head[k])]
    if len(found) > 1:
        names = " and ".join(repr(head[k].name) for k in found)
        raise InputError(f"the columns {names} could each hold the counts. Choose one with count= (--count).")
    shares = sorted(
        (k for k in positions if _is_share(head[k])), key=lambda k: folded(head[k].name) != "exact"
    )
    found += [k for k in shares if folded(head[k].name) != "exact" or all(map(is_numeric, head[k].texts))]
    return found[0] if found else None


def _is_count(column: Column) -> bool:
    """By its name, unless it holds classes, such as the weights `light` or `50-60 kg`."""
    name = folded(column.name)
    is_number = is_numeric if name.startswith("w") else re.compile(r"\d").search
    return bool(_COUNT.fullmatch(name)) and any(map(is_number, column.texts))


def _is_share(column: Column) -> bool:
    is_formulas = folded(column.name) == "exact" and all(re.search(r"\d|^$", text) for text in column.texts)
    return is_formulas or (folded(column.name) in _SHARES[1:] and is_mostly_numeric(column))


def _is_derived(column: Column) -> bool:
    """Whether a column beside the counts says more about them, as those of `to_csv` do, and is no trait."""
    return _is_share(column) or (column.name == "proved" and [folded(t) for t in column.texts] == ["false"])


def _is_index(column: Column) -> bool:
    """Whether this is the unnamed column of row names that R and pandas write."""
    return not column.name and 2 * len(column.texts) > len(column.codes) + 1


def _has_no_repeats(columns: Sequence[Column]) -> bool:
    return len(set(zip(*(column.codes.tolist() for column in columns)))) == len(columns[0].codes)


def _is_keyed(columns: Sequence[Column], by_few: bool = True) -> bool:
    """Whether no two rows have the same labels. That also happens by chance to a few rows among many cells."""
    rows, cells = len(columns[0].codes), math.prod(len(column.texts) for column in columns)
    return (4 * rows >= cells or (by_few and rows < _MANY_ROWS)) and _has_no_repeats(columns)


def _is_crosstab(sheet: Sheet, used: list[int]) -> bool:
    labels, *body = (sheet.head[k] for k in used)
    if sheet.is_pivot:
        return True
    if not body or not all(map(is_mostly_numeric, body)):
        return False
    if "\\" in labels.name or sheet.spanning:
        return True
    has_numbered_rows = is_mostly_numeric(labels)
    if len(body) < 2 or (has_numbered_rows and not _has_no_repeats([labels])):
        return False
    if 4 * len(labels.texts) <= 3 * len(labels.codes) or _IDENTIFIER.fullmatch(folded(labels.name)):
        return False
    headings = [column.name for column in body]
    if all(map(is_numeric, headings)):
        if not _is_corner(labels) and not _are_years(headings):
            raise InputError(
                f"{sheet.header_place} may be a row of counts. Put a header above it or, if it is the header "
                "of a cross-tabulation, say form='crosstab' (--form)."
            )
        return True
    # Many rows of a few distinct numbers are answers, not counts.
    few_values = len({text for column in body for text in column.texts}) <= max(2, len(labels.codes) // 3)
    if few_values and len(labels.codes) >= _MANY_ROWS and has_numbered_rows:
        return False
    if has_numbered_rows or (few_values and len(labels.codes) > 3):
        raise InputError(
            "this may be a cross-tabulation, or have one row per observation. Choose form='crosstab' or "
            "form='observations' (--form), or name a column of counts with count= (--count)."
        )
    return True


def _is_corner(labels: Column) -> bool:
    """Whether the text above the row labels cannot be one of them."""
    return (
        not labels.name or "/" in labels.name or (is_mostly_numeric(labels) and not is_numeric(labels.name))
    )


def _are_years(headings: list[str]) -> bool:
    years = [int(name) if re.fullmatch(r"\d{4}", name) else 0 for name in headings]
    steps = {later - earlier for earlier, later in itertools.pairwise(years)}
    return all(year in _YEARS for year in years) and steps in ({1}, {-1}, {5}, {10})


def _require_header(sheet: Sheet, traits: list[int], count: int | None) -> None:
    columns = [sheet.head[k] for k in traits]
    for k, column in zip(traits, columns):
        if not column.name and (len(columns) > 1 or count is None):
            raise InputError(
                f"{sheet.header_place}: column {k + 1} has no name. One row must name every column."
            )
        if column.name:
            _position(sheet, column.name)
    repeated = [column for column in columns if column.name and column.name in column.texts]
    if len(repeated) == len(columns) or any(not _is_flag(column) for column in repeated[1:]):
        raise InputError(
            f"{repeated[0].name!r} stands in {sheet.header_place} and again in "
            f"{repeated[0].first(repeated[0].name)}. The table needs one header, which names the columns."
        )


def _is_flag(column: Column) -> bool:
    """A column such as `smoker` with the values `smoker` and `non-smoker`."""
    return len(column.texts) == 2


def _refuse_possible_crosstab(columns: list[Column]) -> None:
    """Several columns of labels that never repeat, and then several of numbers."""
    count = _label_columns(columns)
    labels, body = columns[:count], columns[count:]
    if len(labels) < 2 or len(body) < 2 or not all(map(is_mostly_numeric, body)):
        return
    if _is_keyed(labels, by_few=False) and not _has_no_repeats(labels[:1]):
        raise InputError(
            f"the columns from {body[0].name!r} on may hold counts. If they do, say form='crosstab' (--form), "
            "or choose one with count= (--count). Otherwise say form='observations'."
        )


def _refuse_possible_counts(sheet: Sheet, suspects: list[int], traits: list[int]) -> None:
    """Numbers beside labels that never repeat, or numbers that seldom repeat, may well be counts."""
    head = sheet.head
    for k in reversed(suspects):
        column, rest = head[k], [head[j] for j in traits if j != k]
        is_identifier = _IDENTIFIER.fullmatch(
            folded(column.name)
        )  # but `groupby(...).count()` keeps the name
        if not rest or not is_mostly_numeric(column) or (is_identifier and _is_sequence(column)):
            continue
        rows = len(column.codes)
        is_varied = k in traits and len(column.texts) > max(_MANY_ROWS, rows // 2)
        if is_varied and not is_identifier and not _is_sequence(column):
            raise _may_hold_counts(sheet, column)
        # The rows of a table of counts may differ only in traits that were left out.
        left_out = [head[j] for j in suspects if j != k and j not in traits and _is_classes(head[j])]
        keys = (rest + left_out, rest + [other for other in left_out if not is_mostly_numeric(other)])
        is_keyed = _is_keyed(rest) or any(_is_keyed(key, by_few=False) for key in keys)
        if is_keyed and not set(column.texts) <= {"0", "1", "-1"}:
            raise _may_hold_counts(sheet, column)


def _is_classes(column: Column) -> bool:
    """Whether its values come twice on average, leaving aside one that may label a total."""
    return 2 * (len(column.texts) - 1) <= len(column.codes) > len(column.texts)


def _may_hold_counts(sheet: Sheet, column: Column) -> InputError:
    if not column.name or is_numeric(column.name):
        return InputError(
            f"{sheet.header_place} gives no name to a column that may hold counts. The table needs a header, "
            "in which counts are called n. If they are no counts, say form='observations' (--form)."
        )
    return InputError(
        f"column {column.name!r} may hold counts. If it does, say count={column.name!r} (--count). "
        "Otherwise say form='observations' or form='crosstab' (--form)."
    )


def _refuse_other_columns(traits: list[Column], count: Column | None) -> None:
    """Refuse identifiers and measurements among columns that the user did not choose."""
    rows = len(traits[0].codes)
    if rows == 1 or (count and len(traits) < 2):
        return
    all_differ = not count and all(len(column.texts) == rows for column in traits)
    for column in traits:
        is_suspect = rows >= _MANY_ROWS or all_differ or _IDENTIFIER.fullmatch(folded(column.name))
        if is_suspect and len(column.texts) > (rows - 1 if count else 0.9 * rows):
            advice = _CHOOSE_TRAITS if len(traits) > 1 else "Put commas, semicolons or tabs between columns."
            raise LimitError(
                f"column {column.name!r} has {len(column.texts):,} different values in {rows:,} rows, like "
                f"an identifier. {advice}"
            )
    if count:
        _refuse_measurements(traits, count)


def _refuse_measurements(traits: list[Column], count: Column) -> None:
    """Where the labels alone give each cell one row, numbers beside them are no further trait."""
    labels = [column for column in traits if not is_mostly_numeric(column)]
    numbers = [column for column in traits if is_mostly_numeric(column) and column.texts[1:]]
    cells = math.prod(len(column.texts) for column in labels)
    if labels and numbers and cells == len(count.codes) and _has_no_repeats(labels):
        raise InputError(
            f"column {numbers[0].name!r} holds numbers beside the counts in {count.name!r}. If this is a "
            f"cross-tabulation, say form='crosstab' (--form). {_CHOOSE_TRAITS}"
        )


def _is_sequence(column: Column) -> bool:
    first = column.texts[0]
    return first in ("0", "1") and column.texts == [str(int(first) + k) for k in range(len(column.codes))]
