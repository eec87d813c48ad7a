"""The sizes past which work is refused. docs/limits.md explains each."""

from __future__ import annotations

from numbers import Integral

from kangaroo_sym.errors import InputError, LimitError

CELLS = 2**22
TRAITS = 32  # of a space whose cells are listed
LINKED_TRAITS = 10_000  # of one that is too large for that
CLIQUE = 2**18  # cells
STATEMENTS = 20_000
COUPLED = 5_000  # statements in one Newton solve or linear program
ENTRIES = 10**8  # cells times features that read too many traits to be stored sparsely
DIGITS = 10_000
NESTING = 100
NUMBER_DIGITS = 4_000  # of a numerator or denominator that the user writes
TEXT = 2_000_000  # characters in one statement or problem file
REGION_CELLS = 256
REGION_SIZE = 20_000  # vertices, or bounds
DEGREE = 64
FORMULA_TERMS = 200_000


def check(amount: int, limit: int, what: str, remedy: str = "") -> None:
    """Refuse `amount` of `what` if it is past `limit`."""
    if amount > limit:
        shown = f"{amount:,}" if amount < 10**18 else "more than 10^18"
        raise LimitError(f"{shown} {what}, but the limit is {limit:,}. {remedy}".strip())


def check_digits(digits: object) -> int:
    """The number of digits that a caller asked for, if it is a usable one."""
    if not isinstance(digits, Integral) or isinstance(digits, bool) or int(digits) < 1:
        raise InputError(f"digits must be a positive whole number, not {digits!r}.")
    check(int(digits), DIGITS, "digits were asked for")
    return int(digits)
