"""Labels that spell formulas, such as `0, eps, 2*eps`. They are labels until their trait is used as a number."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TypeVar

from kangaroo_sym.errors import KangarooError
from kangaroo_sym.exact.numbers.balls import sp
from kangaroo_sym.language.grammar import parse
from kangaroo_sym.language.nodes import Node, Relation, Word, is_a
from kangaroo_sym.probability.formulas import formula
from kangaroo_sym.probability.traits import Trait, Traits

T = TypeVar("T", bound=Traits)
_WORD = re.compile(r"[^\W\d]+|.*[^\W\d]{2}-[^\W\d]{2}.*")  # such as `red` or `left-handed`
_MOST = 200  # labels of one trait


def amounts_of(trait: Trait) -> tuple[sp.Expr, ...] | None:
    """The numbers that a trait's values stand for, if those have, or had, parameters."""
    if trait.amounts or trait.support is not None or trait.is_boolean:
        return trait.amounts
    if trait.is_numeric:
        return tuple(map(sp.S, trait.values)) if trait.has_symbols else None
    is_text = len(trait.values) <= _MOST and all(isinstance(value, str) for value in trait.values)
    return _spelt(trait.values) if is_text else None


@lru_cache(maxsize=256)
def _spelt(labels: tuple[str, ...]) -> tuple[sp.Expr, ...] | None:
    """Words alone are no formulas, and neither is a range of numbers such as `18-64`."""
    if all(map(_WORD.fullmatch, labels)) or any("-" in label and _WORD.fullmatch(label) for label in labels):
        return None
    try:
        trees = list(map(parse, labels))
        amounts = tuple(formula(tree, None) for tree in trees)
    except KangarooError:
        return None
    is_range = any(amount.is_number and is_a(tree, "+") for amount, tree in zip(amounts, trees))
    return (
        None
        if is_range or not sp.Tuple(*amounts).free_symbols or sp.Tuple(*amounts).has(sp.oo, sp.Piecewise)
        else amounts
    )


def as_numbers(space: T) -> T:
    """The space in which such labels are the numbers that they spell."""
    return space.with_traits(
        Trait(
            trait.name,
            tuple(amount.xreplace({s: space.symbol(s.name) for s in amount.free_symbols}) for amount in own),
        )
        if not trait.is_numeric and (own := amounts_of(trait))
        else trait
        for trait in space.traits
    )


def for_reading(tree: Node, space: T) -> T:
    """The space that a feature is read against."""
    if not space.labels:
        return space
    uses = (part for node in tree.walk() if not _is_equation(node, space) for part in node.parts)
    names = {part.text for part in (tree, *uses) if isinstance(part, Word)}
    return as_numbers(space) if any(t.name in names and not t.is_numeric for t in space.traits) else space


def _is_equation(tree: Node, space: Traits) -> bool:
    """Of a trait and a plain value, or of traits that are all labels."""
    is_comparison = is_a(tree, "in") or (isinstance(tree, Relation) and set(tree.signs) <= {"=", "!="})
    traits = (
        space.traits[space.axis(p.text)] for p in tree.parts if isinstance(p, Word) and p.text in space.names
    )
    is_plain = not any(part.parts for part in tree.parts if not is_a(part, "neg"))
    return is_comparison and is_plain and not any(trait.is_numeric or trait.amounts for trait in traits)
