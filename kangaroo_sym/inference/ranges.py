"""A range whose ends are open for some values of the parameters, and closed for others."""

from __future__ import annotations

from typing import Any

import sympy as sp


class VaryingInterval(sp.Set):
    """An `Interval` whose `left_open` and `right_open` are conditions. It becomes a plain one once they are decided."""

    def __new__(cls, start: sp.Expr, end: sp.Expr, left_open: Any, right_open: Any) -> sp.Set:
        arguments = sp.Tuple(start, end, left_open, right_open)
        if any(flag not in (sp.true, sp.false) for flag in arguments[2:]):
            return sp.Basic.__new__(cls, *arguments)
        if arguments.free_symbols:  # SymPy would compare the ends, at length and in vain
            return sp.Basic.__new__(sp.Interval, *arguments)
        return sp.Interval(*arguments)

    @property
    def start(self) -> sp.Expr:
        return self.args[0]

    @property
    def end(self) -> sp.Expr:
        return self.args[1]

    left = _inf = start
    right = _sup = end

    @property
    def left_open(self) -> sp.Basic:
        return self.args[2]

    @property
    def right_open(self) -> sp.Basic:
        return self.args[3]

    def as_relational(self, x: sp.Expr) -> sp.Basic:
        above = sp.Or(x > self.start, sp.And(sp.Eq(x, self.start), sp.Not(self.left_open)))
        return sp.And(above, sp.Or(x < self.end, sp.And(sp.Eq(x, self.end), sp.Not(self.right_open))))

    _contains = as_relational

    def _sympystr(self, printer: Any) -> str:
        flags = [f"{name}={printer._print(flag)}" for name, flag in self._flags("left_open", "right_open")]
        return f"Interval({', '.join([*map(printer._print, self.args[:2]), *flags])})"

    def _latex(self, printer: Any) -> str:
        notes = [
            rf"\text{{, open {side}}}" + ("" if flag is sp.true else rf"\text{{ if }} {printer._print(flag)}")
            for side, flag in self._flags("below", "above")
        ]
        return rf"\left[{printer._print(self.start)}, {printer._print(self.end)}\right]" + "".join(notes)

    def _flags(self, *names: str) -> list[tuple[str, sp.Basic]]:
        return [(name, flag) for name, flag in zip(names, self.args[2:]) if flag is not sp.false]
