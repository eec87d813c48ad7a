"""Any result as JSON, with an exact and a decimal form of each number."""

from __future__ import annotations

import builtins
import json
import keyword
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from kangaroo_sym import limits
from kangaroo_sym.display.style import Style
from kangaroo_sym.domains.waiting.function import Waiting
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.identity import is_proved
from kangaroo_sym.exact.numbers.printing import PlainPrinter
from kangaroo_sym.export.contents import contents
from kangaroo_sym.export.report import ZERO_PLACES, proved_decimal

_PLAIN = Style(latex=False)


class _Exact(PlainPrinter):
    """Text that SymPy reads back as the same formula."""

    def __init__(self, digits: int) -> None:
        super().__init__({"full_prec": True})
        self.digits = digits

    def _print(self, value: Any, **options: Any) -> str:
        if isinstance(value, ImplicitNumber):
            return str(_decimal(value, self.digits))
        if isinstance(value, sp.CRootOf):
            return f"CRootOf({self._print(value.poly.as_expr(sp.Symbol('x')))}, {value.index})"
        if isinstance(value, AppliedUndef) and not _is_free(value.name):
            return f"Function({value.name!r})({', '.join(map(self._print, value.args))})"
        if isinstance(value, sp.Symbol):
            return value.name if _is_free(value.name) else f"Symbol({value.name!r})"
        return str(super()._print(value, **options))


def _is_free(name: str) -> bool:
    """Whether `sympify` takes `name` for a symbol, and not for a function, a constant or a word of Python."""
    is_taken = keyword.iskeyword(name) or name in vars(sp) or name in vars(builtins)
    return name.isascii() and name.isidentifier() and not is_taken


def to_json(result: Any, *, digits: int = 15) -> str:
    """JSON in which a number is its `exact` form, if it has one, and its `decimal` to `digits` proved digits.

    Both are strings, since most readers of JSON round a number to a float.

    >>> import json
    >>> json.loads(to_json(sp.log(2), digits=5))
    {'exact': 'log(2)', 'decimal': '0.69315'}
    """
    limits.check_digits(digits)
    printer = _Exact(digits)

    @lru_cache(maxsize=None, typed=True)
    def formula(value: sp.Basic) -> dict[str, Any]:
        is_exact = not value.has(ImplicitNumber, Waiting, sp.Float)
        fields: dict[str, Any] = {"exact": printer.doprint(value) if is_exact else None}
        if not is_proved(value):
            fields["proved"] = False
        if value.has(Waiting) and not isinstance(value, sp.Set):
            return fields | {"decimal": None} | implicit(value)
        if isinstance(value, sp.Interval):
            ends = {"lower": formula(value.start), "upper": formula(value.end)}
            return fields | ends | {"lower_open": bool(value.left_open), "upper_open": bool(value.right_open)}
        if isinstance(value, sp.FiniteSet | sp.Union):
            return fields | {"elements" if value.is_FiniteSet else "union": list(map(formula, value.args))}
        if not is_exact and not value.is_number:
            return fields | {"decimal": printer.doprint(value)}
        return fields | {"decimal": _decimal(value, digits)} if isinstance(value, sp.Expr) else fields

    def implicit(value: sp.Expr) -> dict[str, Any]:
        """A number that waits for parameters, as a formula in unknowns and the equations that fix those."""
        numbers = value.atoms(Waiting)
        equations, *others = {number.equations for number in numbers}
        if others:
            raise UnsupportedError(
                "this formula mixes the unknowns of several problems. Export each on its own."
            )
        subject = value.xreplace({number: number.subject for number in numbers})
        return {"formula": printer.doprint(subject), "equations": list(map(printer.doprint, equations))}

    def written(value: Any) -> Any:
        if isinstance(value, dict):
            return {_key(key): written(part) for key, part in value.items()}
        if isinstance(value, list):
            return list(map(written, value))
        return formula(value) if isinstance(value, sp.Basic) else value

    return json.dumps(written(contents(result)), indent=1)


def _decimal(value: sp.Expr, digits: int) -> str | None:
    if not value.is_number or value.has(sp.nan, sp.zoo):
        return None
    if value.is_infinite:
        return "Infinity" if value is sp.oo else "-Infinity"
    number = value if value.is_Float or value.is_Integer else proved_decimal(value, digits)
    return f"0e-{ZERO_PLACES}" if number is None else _PLAIN(number)


def _key(key: Any) -> str:
    return ", ".join(map(_key, key)) if isinstance(key, tuple) else _PLAIN(key)
