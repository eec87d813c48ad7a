"""Formulas as text, and as LaTeX in the way that a journal sets it."""

from __future__ import annotations

import re
from collections.abc import Sequence

import sympy as sp
from flint import fmpz
from sympy.core.function import AppliedUndef
from sympy.functions.elementary.hyperbolic import HyperbolicFunction, InverseHyperbolicFunction
from sympy.functions.elementary.trigonometric import TrigonometricFunction
from sympy.printing.latex import LatexPrinter, greek_letters_set, other_symbols, tex_greek_dictionary

from kangaroo_sym.exact.numbers.printing import PlainPrinter

# These are set in math mode, outside of \text, where pdflatex and MathJax read them alike.
_SPECIAL = {c: "\\" + c for c in "%&#$_{}"} | {
    "\\": r"\backslash{}",
    "~": r"{\sim}",
    "^": r"\hat{\ }",
    "<": "{<}",
    ">": "{>}",
    "|": "{|}",
    '"': r'\texttt{"}',
}
# A run of text also ends inside what TeX would join: --, '', ``, ,,, !` and ?`.
_ORDINARY = r'[^%&#$_{}\\~^<>|"]'
_SPECIAL_OR_RUN = re.compile(rf"{_ORDINARY}(?:(?!(?<=-)-|(?<=')'|(?<=,),|`){_ORDINARY})*|.")
_MATH_NAME = re.compile(r"\\?([A-Za-z]+)(\d*)('*)((?:(?:\^|__?)(?:[A-Za-z0-9]+|\{[A-Za-z0-9,+-]+\}))*)('*)")
_LETTERS = {
    *greek_letters_set,
    *other_symbols,
    *tex_greek_dictionary,
    *map(str.capitalize, greek_letters_set),
}
_ACCENT = re.compile(
    "(bar|hat|d?dot|tilde|vec|prime|check|breve)$"
)  # SymPy has more, which end ordinary words
_IN_FRONT = (sp.log, HyperbolicFunction, InverseHyperbolicFunction, TrigonometricFunction)
_WIDE_ROW = r" \\[8pt]"


def latex_text(text: str) -> str:
    """The user's `text` for math mode, to print as typed."""
    parts = _SPECIAL_OR_RUN.findall(" ".join(text.split()))
    return "".join(_SPECIAL.get(part) or rf"\text{{{part}}}" for part in parts) or "{}"


def latex_name(name: str) -> str:
    """A symbol's name: `mu`, `hbar`, `Q_1`, `x0` and `theta^1` as mathematics, anything else as text."""
    match = _MATH_NAME.fullmatch(name)
    if not match or (name[0] == "\\" and match[1] not in _LETTERS):
        return latex_text(name)
    stem, digits, early, scripts, late = match.groups()
    base = _ACCENT.sub("", stem)
    is_letter = stem in _LETTERS or base in _LETTERS or len(base) == 1
    if not is_letter and len(re.findall("[_^]+", scripts)) > 1:
        return latex_text(name)
    written = sp.latex(sp.Symbol((stem if is_letter else "x") + digits + re.sub("[{}]", "", scripts)))
    written = written if is_letter else rf"\mathit{{{stem}}}{written[1:]}"
    primes = early + late
    return f"{{{written}}}{primes}" if primes and "^" in written else written + primes


def latex_matrix(rows: Sequence[Sequence[str]]) -> str:
    """Written entries in round brackets, with room for fractions. A single one stands alone."""
    if len(rows) == len(rows[0]) == 1:
        return rows[0][0]
    has_fractions = any(r"\frac" in entry for row in rows for entry in row)
    lines = (
        " & ".join(rf"\displaystyle {entry}" if r"\frac" in entry else entry for entry in row) for row in rows
    )
    body = ((_WIDE_ROW if has_fractions else r" \\") + "\n").join(lines)
    return rf"\left(\begin{{array}}{{{'c' * len(rows[0])}}}{body}\end{{array}}\right)"


def _plus_first(terms: list[sp.Expr]) -> list[sp.Expr]:
    """`1 - a - b` and not `-a - b + 1`."""
    positive = [term for term in terms if not term.as_coeff_Mul()[0].is_negative]
    if not positive or positive[0] is terms[0]:
        return terms
    first = next((term for term in positive if term.is_Number), positive[0])
    return [first, *(term for term in terms if term is not first)]


def _rising(cases: sp.Piecewise) -> sp.Piecewise:
    """`x < a` and not `a > x`."""
    turned = {r: r.reversed for r in cases.atoms(sp.Gt, sp.Ge) if r.rhs.is_Symbol}
    pairs = (sp.Tuple.__new__(type(pair), pair.expr, pair.cond.xreplace(turned)) for pair in cases.args)
    return sp.Basic.__new__(sp.Piecewise, *pairs)


class TextPrinter(PlainPrinter):
    def _print_Piecewise(self, cases: sp.Piecewise) -> str:
        return str(self._print_Function(_rising(cases)))

    def _as_ordered_terms(self, formula: sp.Expr, order: str | None = None) -> list[sp.Expr]:
        return _plus_first(super()._as_ordered_terms(formula, order))


class JournalPrinter(LatexPrinter):
    def _as_ordered_terms(self, formula: sp.Expr, order: str | None = None) -> list[sp.Expr]:
        return _plus_first(super()._as_ordered_terms(formula, order))

    def _print_Piecewise(self, cases: sp.Piecewise) -> str:
        text = str(super()._print_Piecewise(_rising(cases)))
        if r"\frac" in text and text.count(r"\begin") == 1:
            text = text.replace("{cases} ", r"{cases} \displaystyle ", 1).replace(
                "\\\\", _WIDE_ROW + r"\displaystyle "
            )
        return text

    def _print_Mul(self, product: sp.Mul) -> str:
        """A fraction stands in front of a function, and not around it."""
        coefficient, rest = product.args[0], product.args[1:]
        if (
            coefficient.is_Rational
            and coefficient.q > 1
            and len(rest) == 1
            and isinstance(rest[0], _IN_FRONT)
        ):
            return f"{self._print(coefficient)} {self._print(rest[0])}"
        return str(super()._print_Mul(product))

    def _print_MatrixBase(self, matrix: sp.MatrixBase) -> str:
        rows = [list(map(self._print, row)) for row in matrix.tolist()]
        return latex_matrix(rows) if rows and rows[0] else r"\left(\,\right)"

    def _print_polygamma(self, value: sp.polygamma, exp: str | None = None) -> str:
        order, argument = value.args
        name = r"\psi" + ("'" * int(order) if order in (0, 1, 2) else f"^{{({self._print(order)})}}")
        return rf"{name}\left({self._print(argument)}\right)" + (f"^{{{exp}}}" if exp else "")

    def _print_Function(self, value: sp.Function, exp: str | None = None) -> str:
        if not isinstance(value, AppliedUndef):
            return str(super()._print_Function(value, exp))
        arguments = ", ".join(map(self._print, value.args))
        return rf"{latex_name(value.name)}\left({arguments}\right)" + (f"^{{{exp}}}" if exp else "")

    def _print_Symbol(self, symbol: sp.Symbol, style: str = "plain") -> str:
        return latex_name(symbol.name)

    def _print_str(self, text: str) -> str:
        return latex_text(text)

    def _print_Rational(self, number: sp.Rational) -> str:
        top = fmpz(abs(number.p))  # Python's own `str` refuses integers of over 4,300 digits
        return ("- " if number.p < 0 else "") + (
            rf"\frac{{{top}}}{{{fmpz(number.q)}}}" if number.q > 1 else str(top)
        )
