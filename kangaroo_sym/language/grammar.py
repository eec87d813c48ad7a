"""The grammar of features and statements: text in, a syntax tree out. Nothing is evaluated here.

The parser climbs precedences. It needs no tables, so the command line starts at once, and it counts nesting
as it goes, so that absurd input is refused before it costs anything.
"""

from __future__ import annotations

import re
import unicodedata
from typing import NoReturn

import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.numbers.functions import NAMES
from kangaroo_sym.exact.numbers.reading import read_decimal
from kangaroo_sym.language.nodes import Call, Kind, Label, Moment, Name, Node, Number, Relation, operation
from kangaroo_sym.language.suggestions import suggestion

CONSTANTS = {"pi": sp.pi, "oo": sp.oo, "EulerGamma": sp.EulerGamma}

# How tightly each operator binds.
IMPLIES, OR, AND, NOT, COMPARE, SPREAD, SUM, PRODUCT, SIGN, POWER, POSTFIX, ATOM = range(1, 13)
_BINDING = {
    "->": IMPLIES,
    "or": OR,
    **dict.fromkeys(["and", "&", ","], AND),
    **dict.fromkeys(["=", "!=", "<", "<=", ">", ">=", "in"], COMPARE),
    "±": SPREAD,
    **dict.fromkeys("+-", SUM),
    **dict.fromkeys("*/", PRODUCT),
    "^": POWER,
    **dict.fromkeys("!%", POSTFIX),
}
_KINDS: dict[int, Kind] = {
    IMPLIES: "->",
    OR: "or",
    AND: "and",
    SPREAD: "±",
    SUM: "+",
    PRODUCT: "*",
    POWER: "^",
}
_SPELLINGS = {
    **{"==": "=", "**": "^", "&&": "&", "+/-": "±", "+-": "±", "≤": "<=", "⩽": "<=", "≥": ">=", "⩾": ">="},
    **{"≠": "!=", "−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "÷": "/", "⁄": "/", "→": "->", "¬": "~"},
    **{"∧": "&", "∩": "&", "∨": "or", "∪": "or", "∈": "in", "∣": "|", "∞": "oo", "π": "pi"},
}
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_LOWERED = str.maketrans(_RAISED, "0123456789-")
_ASCII_SIGNS = str.maketrans("−⁄", "-/")
QUOTED = r"""(?:"(?:[^"]|"")*"|'(?:[^']|'')*'|[“„][^“”]*[”“]|‘[^‘’]*’)"""
_FRACTIONS = "¼-¾⅐-⅞"
_WORD = rf"[^\W{_RAISED}{_FRACTIONS}]"
_TOKEN = re.compile(
    rf"\s*(?:(?P<number>(?:[0-9]+(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][+\-−]?[0-9]+)?(?!{_WORD})|[{_FRACTIONS}])"
    rf"|(?P<name>{_WORD}+(?:\.{_WORD}+)*'*)|(?P<label>{QUOTED})|(?P<raised>[{_RAISED}]+)"
    r"|(?P<sign>->|[<>=!]=|\*\*|&&|\+/?-|\.\.|\S))"
)
_HINTS = {
    "!": " Write ~ for not.",
    "|": " Write abs(x) for an absolute value, and or for a union.",
    ">": " Write -> for if-then, >= for at least, and a = b for if and only if.",
    "<": " Write <= for at most, and != for not equal.",
}
_CLOSING = {"(": ")", "[": "]", "{": "}"}


def parse(text: str) -> Node:
    """The tree of one feature, event or statement."""
    parser = Parser(text)
    tree = parser.expression()
    parser.expect("")
    return tree


def unquote(text: str) -> str:
    """A quoted label without its quotes. Inside straight quotes, a doubled quote is one."""
    return text[1:-1].replace(text[0] * 2, text[0])


class Parser:
    """A cursor over the tokens of `text`. Each token is (kind, text, position)."""

    def __init__(self, text: str) -> None:
        limits.check(len(text), limits.TEXT, "characters in one statement")
        self.text, self.depth, self.index = text, 0, 0
        self.tokens: list[tuple[str, str, int]] = []
        opened = 0
        for match in _TOKEN.finditer(text.rstrip()):
            kind = str(match.lastgroup)
            word, at = _SPELLINGS.get(match[kind], match[kind]), match.start(kind)
            if kind == "raised":
                digits = word.translate(_LOWERED)
                self.tokens += [("sign", "^", at), ("number", digits, at)]
            else:
                self.tokens.append(("name" if word == "oo" else kind, word, at))
            if word in _CLOSING and (opened := opened + 1) > limits.NESTING:
                limits.check(opened, limits.NESTING, "levels of nesting")
            opened -= word in (")", "]", "}")
        self.tokens.append(("sign", "", len(text.rstrip())))

    @property
    def word(self) -> str:
        return self.tokens[self.index][1]

    def take(self, *words: str) -> bool:
        """Step over the next token if it is one of `words`."""
        found = self.tokens[self.index][1] in words
        self.index += found
        return found

    def expect(self, word: str) -> None:
        kind, found, _ = self.tokens[self.index]
        if found != word:
            is_glued = kind != "sign" or found in (".", "(")
            hint = " Write * for a product, and put a label with spaces in quotes." if is_glued else ""
            hint = (
                " The bar means 'given' and stands once, inside P(...) or E(...)." if found == "|" else hint
            )
            self.fail(f"expected {word!r}" if word else "expected the end", hint)
        self.index += bool(word)

    def fail(self, expected: str, hint: str = "") -> NoReturn:
        _, word, at = self.tokens[self.index]
        excerpt = " ".join(self.text[max(0, at - 60) : at + 30].split())
        found = repr(word[:30]) if word else "the end"
        raise InputError(f"cannot read {excerpt!r}: {expected} at column {at + 1}, but found {found}.{hint}")

    def expression(self, floor: int = 0, commas: bool = True) -> Node:
        """The longest expression whose operators bind tighter than `floor`. In lists, a comma is none."""
        outer = self.depth
        tree = self._operand(commas)
        while (binding := _BINDING.get(self.word, 0)) > floor and (commas or self.word != ","):
            self._nest()
            tree = self._operation(tree, binding, commas)
        self.depth = outer
        return tree

    def items(self, closing: str) -> list[Node]:
        """Expressions between commas, up to `closing`."""
        items = [self.expression(commas=False)]
        while self.take(","):
            items.append(self.expression(commas=False))
        self.expect(closing)
        return items

    def _nest(self) -> None:
        self.depth += 1
        if self.depth > limits.NESTING:
            limits.check(self.depth, limits.NESTING, "levels of nesting")

    def _operation(self, left: Node, binding: int, commas: bool) -> Node:
        if self.take("!"):
            return Call(sp.factorial, parts=(left,))
        if self.take("%"):
            if not isinstance(left, Number):
                self.fail("expected an operator", " A % follows a number.")
            return Number(left.value / 100, f"{left.typed}%")
        if self.take("in"):
            self.expect("{")
            return operation("in", left, *self.items("}"))
        if binding in (IMPLIES, POWER, SPREAD):
            self.index += 1
            return operation(
                _KINDS[binding],
                left,
                self.expression({IMPLIES: 0, POWER: SIGN, SPREAD: SPREAD}[binding], commas),
            )
        words, operands = [], [left]
        while _BINDING.get(self.word) == binding and self.word != "in" and (commas or self.word != ","):
            words.append(self.word)
            self.index += 1
            operand = self.expression(binding, commas)
            is_inverse = words[-1] in ("-", "/")
            operands.append(operation("neg" if binding == SUM else "inv", operand) if is_inverse else operand)
        if binding == COMPARE:
            return Relation(tuple(words), parts=tuple(operands))
        return operation(_KINDS[binding], *operands)

    def _operand(self, commas: bool) -> Node:
        self._nest()
        kind, word, _ = self.tokens[self.index]
        if kind == "sign" and word not in ("(", "[", "-", "+", "~", "√"):
            self.fail("expected a name or a number", _HINTS.get(word, ""))
        self.index += 1
        if kind == "number":
            digits = word if word.isascii() else unicodedata.normalize("NFKC", word).translate(_ASCII_SIGNS)
            return Number(read_decimal(digits), word)
        if kind == "label":
            return Label(unquote(word))
        if word in ("~", "not"):
            return operation("not", self.expression(NOT, commas))
        if word in ("-", "+", "√"):
            operand = self.expression(SIGN, commas)
            return {"-": operation("neg", operand), "+": operand, "√": Call(sp.sqrt, parts=(operand,))}[word]
        if word == "[":
            return operation("vector", *self.items("]"))
        if word == "(":
            inner = self.expression()
            self.expect(")")
            return inner
        return self._call(word) if self.word in ("(", "[") else Name(word)

    def _call(self, name: str) -> Node:
        closing = _CLOSING[self.word]
        if name in ("Cov", "Corr", "SD", "Std"):
            self.fail(f"{name} is not linear in the cells", " State the means, and E(x*y) or Var(x).")
        if name not in NAMES and name not in ("P", "E", "Var", "Mean"):
            if (found := re.fullmatch(r"([\d.]+)(\w+)", name)) and found[2] in (*NAMES, "P", "E", "Var"):
                self.fail(f"{name!r} is no function", f" Write * for a product, as in {found[1]}*{found[2]}.")
            self.fail(f"{name!r} is no function", " " + suggestion(name, ["P", "E", "Var", *NAMES]))
        self.index += 1
        if name in NAMES:
            function, counts = NAMES[name]
            arguments = self.items(closing)
            if len(arguments) not in counts:
                raise InputError(f"{name} cannot take {len(arguments)} arguments.")
            return Call(function, parts=tuple(arguments))
        return Moment(
            "P" if name == "P" else "Var" if name == "Var" else "E", parts=self.conditional(closing)
        )

    def conditional(self, closing: str) -> tuple[Node, ...]:
        """One expression, or those on either side of the bar in `a | b`."""
        parts = (self.expression(), *([self.expression()] if self.take("|") else ()))
        self.expect(closing)
        return parts
