"""Problem files: traits, then statements, one a line, and perhaps a line `prior: ...`."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.errors import InputError, LimitError
from kangaroo_sym.language.grammar import QUOTED, Parser, parse, unquote
from kangaroo_sym.language.nodes import Node, is_a
from kangaroo_sym.probability.formulas import formula
from kangaroo_sym.probability.prior import Prior, as_prior
from kangaroo_sym.probability.space import Space, counted
from kangaroo_sym.tables.sheet import require_text

# A quote opens a label only at the start of a word, so that `it's` and `A'` need no partner.
_LABEL = rf"(?<![\w)']){QUOTED}"
_BEFORE_COMMENT = re.compile(rf"(?:{_LABEL}|[^#])*+")
_DECLARATION = re.compile(rf"({QUOTED}|[^:=<>()\"“]++)\s*:(.*)")
_ITEM = re.compile(rf"\s*+({QUOTED}(?=\s*+(?:,|$))|[^,]*+)\s*+(?:,|$)")
_NUMERIC = re.compile(r"[+\-−]?[\d.]+(?:[eE][+\-−]?\d+)?(?:\s*/\s*\d+)?")


@dataclass(frozen=True)
class ProblemFile:
    """What a file declares. `statements` pairs each with its line number."""

    space: Space
    statements: list[tuple[int, str]]
    prior: Any


def read_problem(text: str) -> ProblemFile:
    if not isinstance(text, str):
        raise InputError("Problem.parse takes the text of a problem file, as from Path.read_text().")
    limits.check(len(text), limits.TEXT, "characters in one problem file")
    traits: dict[str, Any] = {}
    statements, priors = [], []
    for number, whole in enumerate(
        re.split(r"\r\n|\r|\n", unicodedata.normalize("NFC", text.removeprefix("\ufeff"))), 1
    ):
        line = _BEFORE_COMMENT.match(whole)[0].strip()  # type: ignore[index]
        require_text(line, f"line {number}".__str__)
        declaration = _DECLARATION.fullmatch(line)
        if declaration is None:
            statements += [(number, line)] if line else []
        elif declaration[1].strip().lower() == "prior":
            priors.append((number, declaration[2]))
        else:
            name = _label(declaration[1].strip())
            if name in traits:
                raise InputError(f"line {number}: trait {name!r} is declared twice.")
            traits[name] = _on_line(number, _trait, name, declaration[2].strip())
    if not traits:
        raise InputError("the problem declares no trait. Begin with a line such as 'face: 1..6'.")
    space = Space(traits)
    if len(priors) > 1:
        raise InputError(f"line {priors[1][0]}: there is a prior already.")
    return ProblemFile(
        space, statements, _on_line(priors[0][0], _prior, priors[0][1], space) if priors else None
    )


def _on_line(number: int, read: Any, *arguments: Any) -> Any:
    try:
        return read(*arguments)
    except (InputError, LimitError) as error:
        raise type(error)(f"line {number}: {error}") from None


def _label(text: str) -> str:
    return unquote(text) if re.fullmatch(QUOTED, text) else text


def _trait(name: str, text: str) -> Any:
    if text[:1] in ("[", "(") and text[-1] in "])":
        return _interval(text)
    if re.fullmatch(r"[^,\"'“]*[^.,\"']\.\.[^.,\"'][^,\"']*", text):
        return _integers(*(formula(parse(end), None) for end in text.split("..", 1)))
    values = _listed(text[1:-1] if text[:1] + text[-1:] == "{}" else text)
    Space({name: values})  # refuses repeats while the line is known
    return values


def _interval(text: str) -> sp.Interval:
    ends = [formula(end, None) for end in Parser(text[1:-1]).items("")]
    if len(ends) != 2:
        raise InputError("brackets mean an interval, as in [0, oo). Write a list of values without them.")
    interval = sp.Interval(ends[0], ends[1], text[0] == "(", text[-1] == ")")
    if not isinstance(interval, sp.Interval):
        raise InputError(f"the interval {text} must have its lower end first.")
    return interval


def _integers(first: sp.Expr, last: sp.Expr) -> Any:
    if first.free_symbols or last.free_symbols:
        return counted(first, last)
    if not (first.is_Integer or first is -sp.oo) or not (last.is_Integer or last is sp.oo):
        raise InputError("a range such as 1..6 or 0..oo needs whole numbers or symbols at its ends.")
    if first > last:
        raise InputError(f"the range {first}..{last} must have its lower end first.")
    if first.is_Integer and last.is_Integer:
        limits.check(int(last - first), limits.CELLS, "cells")
        return range(int(first), int(last) + 1)
    named = {(0, sp.oo): sp.S.Naturals0, (1, sp.oo): sp.S.Naturals, (-sp.oo, sp.oo): sp.S.Integers}
    return named.get((first, last), sp.Range(first, last + 1))


def _listed(text: str) -> list[Any]:
    items = [match[1].strip() for match in _ITEM.finditer(text)]
    while items and not items[-1]:
        items.pop()
    for item in items:
        if not item or (item[0] in '"“‘' and not re.fullmatch(QUOTED, item)):
            raise InputError(f"a quote is not closed in {item[:60]}" if item else "a value is empty.")
        if _label(item) == item and (re.search("[;\t…]|\\.\\.", item) or re.fullmatch(r"[\d\s]+\s\d+", item)):
            raise InputError(
                f"{item[:60]!r}: put commas between values, write a range as 1..6, or quote the label."
            )
    if len(items) == 1 and _label(items[0]) == items[0]:
        raise InputError(
            f"{items[0][:60]!r} would be the only value. Put commas between values, or # before a note."
        )
    if {item.lower() for item in items} <= {"true", "false"}:
        return [item.lower() == "true" for item in items]
    if all(_NUMERIC.fullmatch(item) for item in items):
        if re.search(r"\d,\d", text) and re.search(r",\s", text):
            raise InputError("write decimals with a point, and space all commas alike.")
        return [formula(parse(item), None) for item in items]
    return [_label(item) for item in items]


def _prior(text: str, space: Space) -> Any:
    """A weight for each cell, or one formula in the traits."""
    trees = Parser(text).items("")
    if not space.is_finite or (space.is_large and len(trees) == 1):
        if len(trees) > 1:
            raise InputError("the prior of a density or series is one formula, such as 1/k!.")
        return text.strip() if space.is_large else formula(trees[0], space)

    def values(tree: Node) -> object:
        return list(map(values, tree.parts)) if is_a(tree, "vector") else formula(tree, space)

    if len(trees) > 1 or is_a(trees[0], "vector"):
        return Prior(list(map(values, trees)) if len(trees) > 1 else values(trees[0]), space)
    return as_prior(text, space)
