"""Every failure is one of these, and its message says what was wrong, where, and what to do."""

from __future__ import annotations

from typing import Any


class KangarooError(Exception):
    """Base of every error that this package raises."""

    source: object = None  # the statement that could not be read, if that is the cause


class InputError(KangarooError, ValueError):
    """The input is malformed, or asks for something that has no meaning."""


class UnsupportedError(InputError):
    """The input is meaningful, and the package cannot do it. It claims nothing about the answer."""


class InfeasibleError(KangarooError):
    """No distribution satisfies the statements. `conflict` is a minimal set of them, as they were given."""

    def __init__(self, message: str, conflict: tuple[Any, ...] = ()) -> None:
        super().__init__(message)
        self.conflict = conflict


class NoMaximumError(KangarooError):
    """The statements can hold, but no distribution attains the objective's `supremum`."""

    def __init__(self, message: str, supremum: Any = None) -> None:
        super().__init__(message)
        self.supremum = supremum


class LimitError(KangarooError):
    """The work is past one of the limits in `kangaroo_sym.limits`."""


class PrecisionError(KangarooError):
    """The digits, or the sign, could not be proved."""
