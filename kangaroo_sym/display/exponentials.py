"""Printing long sums of exponentials quickly."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import sympy as sp


class Writer:
    """Writes products of sums of exponentials, longest exponent first, and each exponential only once.

    SymPy's printers order the terms of a sum by building a polynomial, which takes far longer than the
    algebra did.
    """

    def __init__(self, write: Callable[[sp.Expr], str], latex: bool) -> None:
        self.write, self.latex = write, latex
        self._texts: dict[sp.Expr, str] = {}

    def __call__(self, value: sp.Expr) -> str:
        if value not in self._texts:
            self._texts[value] = self._text(value)
        return self._texts[value]

    def _text(self, value: sp.Expr) -> str:
        if isinstance(value, sp.exp):
            exponent = self._sum(sorted(sp.Add.make_args(value.exp), key=self._name))
            return f"e^{{{exponent}}}" if self.latex else f"exp({exponent})"
        if value.is_Atom or not _is_exponential_product(value):
            return self.write(value)
        if value.is_Add:
            return self._sum(sorted(value.args, key=self._rank))
        coefficient, factors = value.as_coeff_mul()
        above, below = ([] if k == 1 else [str(k)] for k in (abs(coefficient.p), coefficient.q))
        for factor in sorted(factors, key=lambda factor: factor.is_Add or factor.is_Pow):
            base, power = (factor.base, int(factor.exp)) if factor.is_Pow else (factor, 1)
            text = (
                self(base)
                if not base.is_Add
                else rf"\left({self(base)}\right)"
                if self.latex
                else f"({self(base)})"
            )
            exponent = "" if abs(power) == 1 else f"^{{{abs(power)}}}" if self.latex else f"**{abs(power)}"
            (above if power > 0 else below).append(text + exponent)
        top, bottom = ((" " if self.latex else "*").join(part) for part in (above or ["1"], below))
        if bottom:
            top = (
                rf"\frac{{{top}}}{{{bottom}}}"
                if self.latex
                else f"{top}/({bottom})"
                if len(below) > 1
                else f"{top}/{bottom}"
            )
        return f"-{top}" if coefficient < 0 else top

    def _sum(self, terms: Sequence[sp.Expr]) -> str:
        first, *others = map(self, terms)
        return first + "".join(
            f" - {text[1:].lstrip()}" if text[0] == "-" else f" + {text}" for text in others
        )

    def _name(self, term: sp.Expr) -> tuple[int, str]:
        name = self(term.as_coeff_Mul()[1])
        return len(name), name

    def _rank(self, term: sp.Expr) -> tuple[Any, ...]:
        rest = term.as_coeff_Mul()[1]
        terms = sorted(sp.Add.make_args(rest.exp), key=self._name) if isinstance(rest, sp.exp) else []
        return -len(terms), [
            (self._name(part), -part.as_coeff_Mul()[0].p / part.as_coeff_Mul()[0].q) for part in terms
        ]


def _is_exponential_product(value: sp.Expr) -> bool:
    """Whether `value` is a rational times exponentials and whole powers of sums of such terms."""

    def is_sum(part: sp.Expr) -> bool:
        rests = (term.as_coeff_Mul(rational=True)[1] for term in sp.Add.make_args(part))
        return all(rest is sp.S.One or isinstance(rest, sp.exp) for rest in rests)

    return all(
        factor.base.is_Add and factor.exp.is_Integer and is_sum(factor.base)
        if factor.is_Pow
        else is_sum(factor)
        for factor in sp.Mul.make_args(value)
    )
