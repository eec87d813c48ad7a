"""Syntax trees written back as text that the grammar reads, or as LaTeX."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

import sympy as sp

from kangaroo_sym.display.printers import latex_name, latex_text
from kangaroo_sym.display.style import Style
from kangaroo_sym.exact.linear.scalars import Scalar, expression
from kangaroo_sym.exact.numbers.functions import NAMES
from kangaroo_sym.language import grammar as g
from kangaroo_sym.language.nodes import (
    Call,
    Kind,
    Label,
    Moment,
    Name,
    Node,
    Number,
    Operation,
    Relation,
    Values,
    is_a,
    operation,
)

PLAIN = Style(latex=False)
_NAMES = {function: name for name, (function, _) in reversed(NAMES.items())}
_BARE = re.compile(r"(?!(not|and|or|in)$)[^\W\d]\w*")
_JOINED = {
    "and": (g.AND, " & ", r" \wedge "),
    "or": (g.OR, " or ", r" \vee "),
    "->": (g.IMPLIES, " -> ", r" \to "),
}
_JOINED["±"] = (g.SPREAD, " ± ", r" \pm ")


def write(tree: Node, style: Style = PLAIN, floor: int = 0) -> str:
    """`tree` in `style`, in brackets unless it binds tighter than `floor`."""
    text, binding = _write(tree, style)
    return text if binding > floor else _bracket(text, style)


def _bracket(text: str, style: Style) -> str:
    return style.pick(f"({text})", rf"\left({text}\right)")


def _write(tree: Node, style: Style) -> tuple[str, int]:
    parts = tree.parts
    match tree:
        case Number(value, typed):
            return _number(value, typed, style)
        case Name(text):
            return style.pick(text, r"\infty" if text == "oo" else latex_name(text)), g.ATOM
        case Label(text):
            quoted = text if _BARE.fullmatch(text) else '"' + text.replace('"', '""') + '"'
            return style.pick(quoted, latex_text(text)), g.ATOM
        case Relation(signs):
            first, *others = (write(part, style, g.COMPARE) for part in parts)
            return first + "".join(style.relation(sign) + x for sign, x in zip(signs, others)), g.COMPARE
        case Moment(kind):
            inside = style.pick(" | ", r" \mid ").join(write(part, style) for part in parts)
            return style.pick(kind, rf"\mathrm{{{kind}}}") + _bracket(inside, style), g.ATOM
        case Values(cells):
            return _vector(cells.size, lambda k: Number(cells.flat[k]), style), g.ATOM
        case Call(function):
            return _call(_NAMES.get(function) or function.__name__, parts, style), g.ATOM
        case Operation(kind):
            return _operation(kind, parts, style)
    return _write(parts[0], style)


def _operation(kind: Kind, parts: Sequence[Node], style: Style) -> tuple[str, int]:
    if kind in _JOINED:
        binding, plain, latex = _JOINED[kind]
        return style.pick(plain, latex).join(write(part, style, binding) for part in parts), binding
    if kind == "+":
        terms = ((" - ", t.parts[0]) if is_a(t, "neg") else (" + ", t) for t in parts)
        text = "".join(sign + write(term, style, g.SUM) for sign, term in terms)
        return ("-" if is_a(parts[0], "neg") else "") + text[3:], g.SUM
    if kind in ("*", "inv"):
        return _product(parts if kind == "*" else [operation(kind, *parts)], style), g.PRODUCT
    if kind == "neg":
        return "-" + write(parts[0], style, g.SUM), g.SUM
    if kind == "not":
        return style.pick("~", r"\neg ") + write(parts[0], style, g.SPREAD), g.NOT
    if kind == "^":
        exponent = style.pick(write(parts[1], style, g.POWER), f"{{{write(parts[1], style)}}}")
        return f"{write(parts[0], style, g.POWER)}^{exponent}", g.POWER
    if kind == "in":
        left, values = write(parts[0], style, g.COMPARE), _list(parts[1:], style)
        return style.pick(f"{left} in {{{values}}}", rf"{left} \in \{{{values}\}}"), g.COMPARE
    if kind == "vector":
        return _vector(len(parts), parts.__getitem__, style), g.ATOM
    return _call(kind, parts, style), g.ATOM


def _vector(count: int, item: Callable[[int], Node], style: Style) -> str:
    return (
        "[" + ", ".join("..." if k is None else write(item(k), style) for k in style.shown(count, 24)) + "]"
    )


def _call(name: str, parts: Sequence[Node], style: Style) -> str:
    arguments = _list(parts, style)
    if style.latex and name in ("sqrt", "abs"):
        return rf"\sqrt{{{arguments}}}" if name == "sqrt" else rf"\left|{arguments}\right|"
    return style.pick(name, rf"\operatorname{{{name}}}") + _bracket(arguments, style)


def _list(items: Sequence[Node], style: Style) -> str:
    return ", ".join(write(item, style) for item in items)


def _number(value: Scalar, typed: str | None, style: Style) -> tuple[str, int]:
    if typed is not None:
        return style.pick(typed, typed if typed.replace(".", "").isdigit() else latex_text(typed)), g.ATOM
    value = expression(value)
    if value.is_Integer and 0 <= value.p < 10**6:  # as the labels of a long margin are
        return str(value.p), g.ATOM
    if value.is_Add or value.could_extract_minus_sign():
        return style(value), g.SUM
    is_product = isinstance(value, sp.Mul | sp.Pow) or sp.denom(value) != 1
    return style(value), g.PRODUCT if is_product else g.ATOM


def _product(factors: Sequence[Node], style: Style) -> str:
    top = [write(factor, style, g.SUM) for factor in factors if not is_a(factor, "inv")] or ["1"]
    bottom = [write(factor.parts[0], style, g.PRODUCT) for factor in factors if is_a(factor, "inv")]
    if not style.latex:
        return "/".join(["*".join(top), *bottom])
    above, below = r" \cdot ".join(top), r" \cdot ".join(bottom)
    return rf"\frac{{{above}}}{{{below}}}" if bottom else above
