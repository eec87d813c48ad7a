"""SymPy's own text, for numbers of any length."""

from __future__ import annotations

import sympy as sp
from flint import fmpz
from sympy.printing.str import StrPrinter


class PlainPrinter(StrPrinter):
    """SymPy's own text, for integers of any length."""

    def _print_Rational(self, number: sp.Rational) -> str:
        return str(fmpz(number.p)) + (f"/{fmpz(number.q)}" if number.q > 1 else "")

    _print_Integer = _print_Rational
