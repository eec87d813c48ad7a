"""The texts of a column as counts, or as the values of a trait."""

from __future__ import annotations

import re
import unicodedata
from typing import Any

import numpy as np
from flint import fmpq

from kangaroo_sym.errors import InputError, LimitError
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.exact.numbers.reading import rational, read_decimal
from kangaroo_sym.tables.sheet import Column, require_text

MISSING = {"", "NA", "N/A", "n/a", "NaN", "nan", "#N/A", "NULL", "null", "<NA>", "(blank)"}
MISSING |= {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
_NUMERIC = re.compile(r"[+\-−]?[.,]?\d[\d.,' ]*(?:[eE][+\-]?\d+|/\d+)? ?%?", re.ASCII)
_PLAIN_NUMBER = re.compile(
    r"[+\-]?(?:0|[1-9]\d{0,30})(?:/[1-9]\d{0,30}|(?:[.,]\d{1,30})?(?:[eE][+\-]\d\d)?)", re.ASCII
)
_FLOAT_NOISE = 1e-6  # by which shares that were computed in single precision may miss 1
_EITHER_MARK = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    ".": re.compile(r"[1-9]\d{0,2}(?:[,' ]\d{3})+(?:\.\d+)?"),
    ",": re.compile(r"[1-9]\d{0,2}(?:[.' ]\d{3})+(?:,\d+)?"),
}


def is_numeric(text: str) -> bool:
    return _NUMERIC.fullmatch(text) is not None


def is_mostly_numeric(column: Column) -> bool:
    """Whether half of the filled rows look like numbers: one bad cell must not change a column's kind."""
    return bool(0 < 2 * column.where(is_numeric).sum() >= column.where(bool).sum())


def folded(text: str) -> str:
    """What is left of a label without letter case, letter width, invisible characters and a final period."""
    visible = "".join(c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf")
    return visible.casefold().removesuffix(".")


def read_counts(column: Column, has_decimal_point: bool) -> np.ndarray:
    """The count that each of the column's texts stands for."""
    mark = _decimal_mark(column, has_decimal_point)

    def count(text: str) -> fmpq:
        whole, _, decimals = text.partition(mark)
        if (whole + decimals).isdecimal() and len(text) < 30:  # survey weights come by the million
            return fmpq(int(whole + decimals), 10 ** len(decimals))
        digits = re.sub(f"[^0-9{mark}]", "", text) if _GROUPED[mark].fullmatch(text) else text
        try:
            if not is_numeric(text):
                raise InputError(
                    f"{text[:40]!r} is no count." if text else "the count is empty. Write 0 for none."
                )
            value = read_decimal(digits.replace(mark, ".").replace("−", "-"))
            if value < 0:
                raise InputError(f"{text} is negative.")
        except (InputError, LimitError) as error:
            raise type(error)(f"{_place(column, text)}: {error}") from None
        return value

    return objects(map(count, column.texts))


def require_whole(shares: Column, has_decimal_point: bool) -> None:
    """Refuse shares that miss 1, and 100, by more than the rounding of their printed digits explains."""
    values = read_counts(shares, has_decimal_point)
    values = np.array([float(min(value, fmpq(10**200))) for value in values])
    total = values[shares.codes].sum()
    slack = rounding_units(shares.texts, values)[shares.codes].sum() / 2
    whole = 100 if total > 10 else 1
    miss = total - whole
    # Halves are rounded up, so the slack is reached only from above: 12.5 and 87.5 print as 13 and 88.
    if abs(miss) > whole * _FLOAT_NOISE and not -slack * (1 - 1e-9) < miss <= min(
        slack * (1 + 1e-9), whole / 2
    ):
        name = f"column {shares.name!r}" if shares.name else "the table"
        raise InputError(
            f"{name} sums to {total:.12g}, but shares sum to 1 or to 100%, and rounding does not explain the "
            "difference. Correct it or, if these are weights, name the column with count= (--count)."
        )


def rounding_units(texts: list[str], values: np.ndarray) -> np.ndarray:
    """The unit to which each number was rounded, whether to decimal places or to significant digits.

    Programs drop final zeros, so the longest number shows how many there were. A fraction is not rounded.
    """
    digits = [re.sub(r"[eE].*|.*/.*|\D", "", text).lstrip("0")[:30] for text in texts]
    units = np.array([value / int(own) if own else 0.0 for own, value in zip(digits, values)])
    lengths = np.array([len(own) for own in digits])
    if not units.any() or (units.max() == 1 and values.max() == 1):
        return np.zeros(len(units))
    significant = units * 10.0 ** (lengths - max(3, lengths.max()))
    return np.maximum(significant, units[units > 0].min())


def _decimal_mark(column: Column, has_decimal_point: bool) -> str:
    """Point or comma, as the first number that can be read only one way shows."""
    doubtful = ""
    for text in column.texts:
        marks = re.sub("[^.,]", "", text) if is_numeric(text) else ""
        if _EITHER_MARK.fullmatch(text):
            doubtful = doubtful or text
        elif marks:
            return {",": ".", ".": ","}[marks[-1]] if marks.count(marks[-1]) > 1 else marks[-1]
    if doubtful and not has_decimal_point:
        raise InputError(
            f"{_place(column, doubtful)}: {doubtful} may have decimals or thousands. "
            f"Write {re.sub('[.,]', '', doubtful)} or {doubtful}0."
        )
    return "."


def read_values(column: Column, sort: bool) -> tuple[list[Any], np.ndarray]:
    """A trait's values (truth values or numbers if all are, else text), and each row's position in them."""
    values: list[Any] = list(column.texts)
    for text in values:
        require_text(text, lambda text=text: column.first(text))  # type: ignore[misc]
    if {text.lower() for text in values} <= {"true", "false"}:
        values = [text.lower() == "true" for text in values]
    elif all(_PLAIN_NUMBER.fullmatch(text) and not re.search(r",\d{3}$", text) for text in values):
        numbers = [rational(read_decimal(text.replace(",", "."))) for text in values]
        # 1 and 1.0 are one value, but 1.1 and 1.10 are the numbers of two sections or versions.
        if len(set(numbers)) == len(numbers) or all(number.is_Integer for number in numbers):
            values = numbers
    distinct = list(dict.fromkeys(values))
    if sort and not column.is_ordered and not isinstance(values[0], str | bool):
        distinct.sort()
    position = {value: k for k, value in enumerate(distinct)}
    return distinct, np.array([position[value] for value in values], dtype=np.int32)[column.codes]


def refuse_slips(column: Column) -> None:
    """`Male` beside `male` is probably a slip, but `AA` beside `Aa` is not, so neither guess is made."""
    words = ~column.where(is_numeric)
    if words.sum() == 1 and len(words) > 8:
        row = int(words.argmax())
        raise InputError(
            f"{column.place(row)}: {column.text(row)!r} stands among the numbers of column {column.name!r}. "
            "Correct it or, if it is a value, name the column in traits= (--traits)."
        )
    seen: dict[str, str] = {}
    for text in column.texts:
        other = seen.setdefault(folded(text), text)
        if other != text and folded(text) not in ("true", "false"):
            raise InputError(
                f"column {column.name!r} has {other!r} on {column.first(other)} and {text!r} on "
                f"{column.first(text)}. Spell them alike or, if they are different values, name the column "
                "in traits= (--traits)."
            )


def _place(column: Column, text: str) -> str:
    return column.first(text) + (f", column {column.name!r}" if column.name else "")
