"""The matrices that the package returns."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
import sympy as sp
from sympy.matrices.exceptions import NonInvertibleMatrixError
from sympy.printing.str import StrPrinter

from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.errors import LimitError
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.forms.shortening import factored
from kangaroo_sym.exact.linear.contraction import determinant
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.sympy_private import plain_matrix
from kangaroo_sym.probability.evaluation import evaluate, inverse_of

_INEXACT = (sp.Float, sp.I, sp.oo, -sp.oo, sp.nan, sp.zoo)


class ShortMatrix(Shown, sp.ImmutableDenseMatrix):
    """A SymPy matrix whose `det`, `inv` and `subs` come in short forms, as its own entries do."""

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return ShortMatrix, (plain_matrix(self),)

    def __hash__(self) -> int:
        return hash(plain_matrix(self))

    @property
    def _is_exact_square(self) -> bool:
        return bool(self.rows == self.cols > 0 and not self.has(*_INEXACT))

    def det(self, *arguments: Any, **options: Any) -> sp.Expr:
        with suppress(LimitError):
            if self._is_exact_square:
                return trusted(
                    evaluate(determinant, [np.array(self.tolist(), dtype=object)], "determinant")(())
                )
        return plain_matrix(self).det(*arguments, **options)

    def inv(self, *arguments: Any, **options: Any) -> ShortMatrix:
        try:
            if self._is_exact_square:
                return ShortMatrix(inverse_of(self))
        except ZeroDivisionError:
            raise NonInvertibleMatrixError("Matrix det == 0; not invertible.") from None
        except LimitError:
            pass
        return ShortMatrix(plain_matrix(self).inv(*arguments, **options))

    def subs(self, *arguments: Any, **options: Any) -> ShortMatrix:
        entries = plain_matrix(self).subs(*arguments, **options)
        short = {entry: _short(entry) for entry in set(entries)}
        return ShortMatrix(entries.applyfunc(short.__getitem__))

    def layout(self, style: Style) -> str:
        return style(plain_matrix(self))

    def _sympystr(self, printer: StrPrinter) -> str:
        return str(printer._print(plain_matrix(self)))

    def __str__(self) -> str:
        return str(plain_matrix(self))


def _short(entry: sp.Expr) -> sp.Expr:
    if entry.has(*_INEXACT):
        return entry
    return trusted(min(entry, factored(entry), key=sp.count_ops) if entry.is_number else presented(entry))
