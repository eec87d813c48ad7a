"""Syntax trees written back as text that the grammar reads, or as LaTeX."""

from __future__ import annotations

import re
from typing import Any

import sympy as sp

from kangaroo_sym.display.style import Style, latex_name, latex_text
from kangaroo_sym.exact.linear.scalars import expression
from kangaroo_sym.exact.numbers.functions import NAMES
from kangaroo_sym.language import grammar as g
from kangaroo_sym.language.grammar import Tree

PLAIN = Style(latex=False)
_NAMES = {function: name for name, (function, _) in reversed(NAMES.items())}
_BARE = re.compile(r"(?!(not|and|or|in)$)[^\W\d]\w*")
_JOINED = {
    "and": (g.AND, " & ", r" \wedge "),
    "or": (g.OR, " or ", r" \vee "),
    "->": (g.IMPLIES, " -> ", r" \to "),
}
_JOINED["±"] = (g.SPREAD, " ± ", r" \pm ")


def write(tree: Tree, style: Style = PLAIN, floor: int = 0) -> str:
    """`tree` in `style`, in brackets unless it binds tighter than `floor`."""
    text, binding = _write(tree, style)
    return text if binding > floor else _bracket(text, style)


def _bracket(text: str, style: Style) -> str:
    return style.pick(f"({text})", rf"\left({text}\right)")


def _write(tree: Tree, style: Style) -> tuple[str, int]:
    kind, *parts = tree
    if kind == "number":
        return _number(parts[0], parts[1], style)
    if kind == "name":
        return style.pick(parts[0], r"\infty" if parts[0] == "oo" else latex_name(parts[0])), g.ATOM
    if kind == "label":
        quoted = parts[0] if _BARE.fullmatch(parts[0]) else '"' + parts[0].replace('"', '""') + '"'
        return style.pick(quoted, latex_text(parts[0])), g.ATOM
    if kind in _JOINED:
        binding, plain, latex = _JOINED[kind]
        return style.pick(plain, latex).join(write(part, style, binding) for part in parts), binding
    if kind == "+":
        terms = [write(t[1] if t[0] == "neg" else t, style, g.SUM) for t in parts]
        text = "".join((" - " if t[0] == "neg" else " + ") + term for t, term in zip(parts, terms))
        return ("-" if parts[0][0] == "neg" else "") + text[3:], g.SUM
    if kind in ("*", "inv"):
        return _product(parts if kind == "*" else [tree], style), g.PRODUCT
    if kind == "neg":
        return "-" + write(parts[0], style, g.SUM), g.SUM
    if kind == "not":
        return style.pick("~", r"\neg ") + write(parts[0], style, g.SPREAD), g.NOT
    if kind == "^":
        exponent = style.pick(write(parts[1], style, g.POWER), f"{{{write(parts[1], style)}}}")
        return f"{write(parts[0], style, g.POWER)}^{exponent}", g.POWER
    if kind == "compare":
        operands = [write(part, style, g.COMPARE) for part in parts[1:]]
        return operands[0] + "".join(style.relation(o) + x for o, x in zip(parts[0], operands[1:])), g.COMPARE
    if kind == "in":
        left, values = write(parts[0], style, g.COMPARE), _list(parts[1:], style)
        return style.pick(f"{left} in {{{values}}}", rf"{left} \in \{{{values}\}}"), g.COMPARE
    if kind in ("P", "E", "Var"):
        given = "" if parts[1] is None else style.pick(" | ", r" \mid ") + write(parts[1], style)
        return style.pick(kind, rf"\mathrm{{{kind}}}") + _bracket(
            write(parts[0], style) + given, style
        ), g.ATOM
    if kind in ("vector", "values"):
        items = parts if kind == "vector" else parts[0].ravel()
        shown = style.shown(len(items), 24)
        trees = (items[k] if kind == "vector" else g.number(items[k]) for k in shown if k is not None)
        return "[" + ", ".join("..." if k is None else write(next(trees), style) for k in shown) + "]", g.ATOM
    if kind == "feature":
        return _write(parts[0].tree, style)
    name = "if" if kind == "if" else _NAMES.get(parts[0]) or parts[0].__name__
    arguments = _list(parts if kind == "if" else parts[1:], style)
    if style.latex and name in ("sqrt", "abs"):
        return (rf"\sqrt{{{arguments}}}" if name == "sqrt" else rf"\left|{arguments}\right|"), g.ATOM
    return style.pick(name, rf"\operatorname{{{name}}}") + _bracket(arguments, style), g.ATOM


def _list(items: list[Tree], style: Style) -> str:
    return ", ".join(write(item, style) for item in items)


def _number(value: Any, typed: str | None, style: Style) -> tuple[str, int]:
    if typed is not None:
        return style.pick(typed, typed if typed.replace(".", "").isdigit() else latex_text(typed)), g.ATOM
    value = expression(value)
    if value.is_Add or value.could_extract_minus_sign():
        return style(value), g.SUM
    return style(value), g.PRODUCT if isinstance(value, sp.Mul | sp.Pow) or value.as_numer_denom()[
        1
    ] != 1 else g.ATOM


def _product(factors: list[Tree], style: Style) -> str:
    top = [write(factor, style, g.SUM) for factor in factors if factor[0] != "inv"] or ["1"]
    bottom = [write(factor[1], style, g.PRODUCT) for factor in factors if factor[0] == "inv"]
    if not style.latex:
        return "/".join(["*".join(top), *bottom])
    above, below = r" \cdot ".join(top), r" \cdot ".join(bottom)
    return rf"\frac{{{above}}}{{{below}}}" if bottom else above
