"""A condition with no formula in the parameters, which is decided by solving once they have values."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp
from sympy.core.basic import Atom
from sympy.logic.boolalg import BooleanFunction
from sympy.printing.printer import Printer

from kangaroo_sym.domains.waiting.function import Values
from kangaroo_sym.exact.numbers.identity import Identity
from kangaroo_sym.exact.numbers.reading import read_number


class Trial(Atom):
    """How it is found whether one problem has a solution at some values."""

    __slots__ = ("identity", "succeeds")
    identity: Identity
    succeeds: Callable[[Values], bool]

    def __new__(cls, identity: Identity, succeeds: Callable[[Values], bool]) -> Trial:
        trial = Atom.__new__(cls)
        trial.identity, trial.succeeds = identity, succeeds
        return trial

    def __getnewargs__(self) -> tuple[Identity, Callable[[Values], bool]]:
        return self.identity, self.succeeds

    def _hashable_content(self) -> tuple[str]:
        return (self.identity.digest,)


class Solvable(BooleanFunction):
    """That a trial succeeds at these values. It is true or false once they are numbers."""

    def __new__(cls, trial: Trial, *values: sp.Expr) -> sp.Basic:
        if sp.Tuple(*values).free_symbols:
            return sp.Basic.__new__(cls, trial, *values)
        return sp.true if trial.succeeds(tuple(map(read_number, values))) else sp.false

    def to_nnf(self, *_: object, **__: object) -> sp.Basic:
        return self

    def _shown(self, printer: Printer) -> object:
        return printer._print(sp.Function("Solvable")(*self.args[1:]))

    _sympystr = _latex = _pretty = _shown
