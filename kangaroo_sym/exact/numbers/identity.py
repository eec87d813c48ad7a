"""The identity of an implicit number or law: a digest of all that defines it.

Whatever defines a number is also whatever its proof rests on. So an identity is `proved` only if every identity
among its parts is, and nobody has to pass that on by hand.
"""

from __future__ import annotations

import dataclasses
import hashlib
import re
from typing import Protocol, runtime_checkable

import numpy as np
import sympy as sp
from flint import fmpq, fmpz

_DIGITS = bytes.maketrans(b"123456789", b"0" * 9)  # a run of one character is much quicker to search for
_LONG_NUMBER = re.compile(b"0" * 40 + b"0*")


@dataclasses.dataclass(frozen=True, order=True)
class Identity:
    digest: str
    proved: bool
    height: int = 0  # about the bits of its longest input


@runtime_checkable
class Identified(Protocol):
    @property
    def identity(self) -> Identity: ...


class Implicit(sp.Expr):
    """A number that is known by its identity alone."""

    __slots__ = ()
    identity: Identity


def fingerprint(*parts: object, rigorous: bool = True) -> Identity:
    """The identity of what `parts` define. It is not `rigorous` if its digits are confirmed and not proved."""
    speller = _Speller()
    text = speller.spelled(parts).encode()
    digest = hashlib.blake2b(text, digest_size=16).hexdigest()
    longest = max(map(len, _LONG_NUMBER.findall(text.translate(_DIGITS))), default=0)
    return Identity(digest, rigorous and speller.proved, max(speller.height, 10 * longest // 3))


def identities(value: sp.Basic) -> list[Identity]:
    """Those of the implicit numbers in `value`."""
    return [atom.identity for atom in value.atoms(Implicit)]


def is_proved(value: sp.Basic) -> bool:
    """Whether no number in `value` has digits that are only confirmed."""
    return all(identity.proved for identity in identities(value))


class _Speller:
    """Writes values out in full, and notes on the way whether they are all proved."""

    def __init__(self) -> None:
        self.proved, self.height = True, 0
        self._formulas: dict[sp.Basic, str] = {}

    def spelled(self, part: object) -> str:
        if type(part) is int and abs(part) < 2**64:
            return str(part)
        if isinstance(part, Identity):
            self.proved &= part.proved
            self.height = max(self.height, part.height)
            return part.digest
        if isinstance(part, (tuple, list)):
            return "(" + ",".join(map(self.spelled, part)) + ")"
        if isinstance(part, str | bytes | bool | float | None):
            return repr(part)
        if isinstance(part, int | np.integer | fmpz | fmpq):
            return str(fmpz(int(part)) if isinstance(part, int) else part)  # Python refuses long integers
        if isinstance(part, np.ndarray):
            return self._array(part)
        if isinstance(part, sp.Basic):
            if part not in self._formulas:
                self._formulas[part] = self._formula(part)
            return self._formulas[part]
        if isinstance(part, dict):
            return "{" + ",".join(sorted(map(self.spelled, part.items()))) + "}"
        if isinstance(part, Identified):
            return self.spelled(part.identity)
        if dataclasses.is_dataclass(part):
            fields = [getattr(part, field.name) for field in dataclasses.fields(part)]
            return type(part).__name__ + self.spelled(fields)
        raise TypeError(f"a {type(part).__name__} has no identity")

    def _array(self, values: np.ndarray) -> str:
        if values.dtype != object:
            return f"{values.shape}{values.dtype}{hashlib.blake2b(values.tobytes()).hexdigest()}"
        cells = (str(cell) if type(cell) is fmpq else self.spelled(cell) for cell in values.flat)
        return f"{values.shape}[{','.join(cells)}]"

    def _formula(self, formula: sp.Basic) -> str:
        if formula.is_Rational:
            return str(fmpq(formula.p, formula.q))
        if isinstance(formula, sp.exp) and formula.exp.is_Rational:
            self.height = max(self.height, 3 * abs(formula.exp.p) // (2 * formula.exp.q))
        if formula.args:
            return type(formula).__name__ + self.spelled(formula.args)
        return self.spelled(formula.identity) if isinstance(formula, Identified) else sp.srepr(formula)
