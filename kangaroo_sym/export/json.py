"""Any result as JSON, with an exact and a decimal form of each number."""

from __future__ import annotations

import json
from functools import lru_cache
from typing import Any

import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.exact.numbers import ImplicitNumber
from kangaroo_sym.exact.typeset import PlainPrinter, Style
from kangaroo_sym.export.contents import contents
from kangaroo_sym.export.report import ZERO_PLACES, proved_decimal

_PLAIN = Style(latex=False)


class _Exact(PlainPrinter):
    """Text that SymPy reads back as the same number."""

    def _print(self, value: Any, **options: Any) -> str:
        if isinstance(value, sp.CRootOf):
            return f"CRootOf({self._print(value.expr)}, {value.index})"
        return str(super()._print(value, **options))


def to_json(result: Any, *, digits: int = 15) -> str:
    """JSON in which a number is its `exact` form, if it has one, and its `decimal` to `digits` proved digits.

    Both are strings, since most readers of JSON round a number to a float.

    >>> import json
    >>> json.loads(to_json(sp.log(2), digits=5))
    {'exact': 'log(2)', 'decimal': '0.69315'}
    """
    limits.check_digits(digits)
    printer = _Exact({"full_prec": True})

    @lru_cache(maxsize=None, typed=True)
    def formula(value: sp.Basic) -> dict[str, Any]:
        is_exact = bool(value.free_symbols) or not value.has(ImplicitNumber, sp.Float)
        fields: dict[str, Any] = {"exact": printer.doprint(value) if is_exact else None}
        if isinstance(value, sp.Interval):
            ends = {"lower": formula(value.start), "upper": formula(value.end)}
            return fields | ends | {"lower_open": bool(value.left_open), "upper_open": bool(value.right_open)}
        if isinstance(value, sp.FiniteSet | sp.Union):
            return fields | {"elements" if value.is_FiniteSet else "union": list(map(formula, value.args))}
        return fields | {"decimal": _decimal(value, digits)} if isinstance(value, sp.Expr) else fields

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
