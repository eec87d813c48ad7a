"""Finite traits inside formulas. A number stands for itself, and a label or a truth value has a code."""

from __future__ import annotations

from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.language.nodes import Known, Node, Number, Relation, Word, is_a
from kangaroo_sym.probability import tabulation
from kangaroo_sym.probability.traits import Trait, Traits


def codes(trait: Trait) -> tuple[sp.Expr, ...]:
    """What the symbol of a finite trait is, at each of its values."""
    if trait.has_symbols or trait.amounts:
        raise UnsupportedError(
            f"the values of {trait.name} hold parameters, which is not supported beside an endless trait."
        )
    if trait.is_boolean:
        return tuple(sp.Integer(int(value)) for value in trait.values)
    return tuple(map(sp.S, trait.values if trait.is_numeric else range(len(trait.values))))


def listed_event(tree: Node, space: Traits) -> sp.Basic | None:
    """An event that names values of finite traits, as it is read on cells. None for any other tree."""
    finite = [axis for axis, trait in enumerate(space.traits) if trait.support is None]
    words = {part.text for part in tree.walk() if isinstance(part, Word)}
    named = {axis for axis, name in enumerate(space.names) if name in words}
    if not finite or not named <= set(finite) or any(isinstance(part, Known) for part in tree.walk()):
        return None
    read = named.union(*(space.labels.get(word, ()) for word in words))
    if isinstance(tree, Relation) or is_a(tree, "in"):
        is_equation = not isinstance(tree, Relation) or set(tree.signs) <= {"=", "!="}
        is_plain = all(
            isinstance(p, Number) or (isinstance(p, Word) and p.text in space.names) for p in tree.parts
        )
        is_numeric = all(space.traits[axis].is_numeric for axis in read)
        if not read or (is_numeric and not (is_equation and is_plain and len(read) == 1)):
            return None
    elif not isinstance(tree, Word | Number):
        return None
    own = space.subspace(sorted(read) or finite)
    table = tabulation.event(tree, own)
    columns = [(own.symbol(trait.name), codes(trait)) for trait in own.traits]
    return sp.Or(
        *(
            sp.And(
                *(
                    sp.Eq(x, values[k])
                    for (x, values), k, size in zip(columns, index, table.shape)
                    if size > 1
                )
            )
            for index in np.argwhere(table)
        )
    )


class Label(sp.Symbol):
    """A value of a trait. It equals the symbol of its own name, and no other but perhaps the trait's."""

    __slots__ = ("trait",)
    trait: str

    def __new__(cls, name: str, trait: str) -> Label:
        label: Label = sp.Symbol.__xnew__(cls, name)
        label.trait = trait
        return label

    def __getnewargs_ex__(self) -> tuple[tuple[str, str], dict[str, Any]]:
        return (self.name, self.trait), {}

    def _hashable_content(self) -> tuple[str, str]:
        return self.name, self.trait

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        """After any symbol, so that it is written on the right of its trait."""
        return 2, 1, cls.__name__

    def _eval_Eq(self, other: sp.Basic) -> sp.Basic | None:
        is_value = isinstance(other, sp.Symbol) and other.name != self.trait
        return sp.S(other.name == self.name) if is_value else None


def shown_values(trait: Trait) -> tuple[sp.Basic, ...]:
    """The values of a finite trait as SymPy objects."""
    return tuple(
        Label(value, trait.name) if isinstance(value, str) else sp.S(value) for value in trait.values
    )


def with_labels(formula: sp.Expr, space: Traits) -> sp.Expr:
    """A formula as it is handed out, with the labels in place of their codes."""
    labels: dict[sp.Basic, sp.Basic] = {}
    for trait in space.traits:
        if not trait.is_numeric:
            x = space.symbol(trait.name)
            for code, value in zip(codes(trait), shown_values(trait)):
                labels |= {kind(x, code): kind(x, value) for kind in (sp.Eq, sp.Ne)}
    return formula.xreplace(labels) if labels else formula
