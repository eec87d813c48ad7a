"""Features: functions of the traits. A feature knows which traits it reads, and is stored over those alone."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.linear.scalars import entrywise, expression, parameters_in
from kangaroo_sym.language.grammar import CONSTANTS, Tree, number
from kangaroo_sym.language.suggestions import suggestion
from kangaroo_sym.language.writing import write
from kangaroo_sym.probability import tabulation
from kangaroo_sym.probability.arithmetic import checked_call
from kangaroo_sym.probability.labels import by_label, has_labels
from kangaroo_sym.probability.operators import renamed, subtrees, symbols_in, tree_of
from kangaroo_sym.probability.traits import Traits

_RELATIONS = {"=": sp.Eq, "!=": sp.Ne, "<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge}
_LOGIC = {"not": sp.Not, "and": sp.And, "or": sp.Or, "->": sp.Implies}


class Feature(Lazy, Shown):
    """A function of the traits: a `table` on a finite space, an `expression` on any other. An event is 0 or 1."""

    def __init__(self, space: Traits, tree: Tree, is_event: bool = False) -> None:
        self.space, self.tree, self.is_event = space, tree, is_event

    @classmethod
    def read(cls, space: Traits, source: Any, is_event: bool = False) -> Feature:
        """A user's feature or event: text, a SymPy expression in the traits, or one value per cell."""
        if isinstance(source, Feature):
            return source
        if has_labels(source):
            source, _ = by_label(source, space, type(space))
        return cls(space.knowing(symbols_in(source)), tree_of(source), is_event).checked()

    def checked(self) -> Feature:
        """This feature, once it is known to make sense in its space."""
        space = self.space
        if not (self.is_event and space.is_finite):
            leaves = [
                tree for tree in subtrees(self.tree) if tree[0] in ("name", "label", "vector", "values")
            ]
            names = [tree[1] for tree in leaves if tree[0] == "name" and tree[1] not in CONSTANTS]
            known = [*space.names, *space.labels]
            if names and all(tree[0] == "name" and tree[1] not in known for tree in leaves):
                tabulation.refuse_bare_product(names[0])
                raise InputError(
                    f"{self} names no trait: {names[0]!r} is unknown. {suggestion(names[0], known)}"
                )
        _ = self.table if space.is_finite else self.expression
        return self

    @cached
    def table(self) -> np.ndarray:
        """The values, with an axis of length 1 for each trait that is not read."""
        self.space.require_finite("a value for each cell")
        return (tabulation.event if self.is_event else tabulation.table)(self.tree, self.space)

    @cached
    def vector(self) -> tuple[sp.Expr, ...]:
        """The value in each cell."""
        return tuple(np.broadcast_to(entrywise(expression, self.table), self.space.shape).flat)

    @property
    def listed(self) -> tuple[sp.Expr, ...]:
        """The value in each cell, or else the one formula."""
        return self.vector if self.space.is_finite else (self.expression,)

    @cached
    def expression(self) -> sp.Expr:
        """A SymPy expression in the symbols of numeric traits. Events become `Piecewise` indicators."""
        return (
            _indicator(condition(self.tree, self.space)) if self.is_event else formula(self.tree, self.space)
        )

    @cached
    def axes(self) -> tuple[int, ...]:
        """The positions of the traits that are read."""
        if self.space.is_finite:
            return read_axes(self.table)
        read = {symbol.name for symbol in self.expression.free_symbols}
        return tuple(axis for axis, name in enumerate(self.space.names) if name in read)

    @property
    def key(self) -> Hashable:
        """The same for the same event, however it was written."""
        return (self.table.shape, self.table.tobytes()) if self.space.is_finite else self.expression

    @staticmethod
    def sum(features: Sequence[Feature]) -> Feature:
        return (
            features[0] if len(features) == 1 else Feature(features[0].space, ("+", *map(_operand, features)))
        )

    def at(self, values: dict[sp.Symbol, sp.Expr]) -> Feature:
        """With values for its parameters."""
        trees = {symbol.name: tree_of(value) for symbol, value in values.items()}
        return Feature(self.space, renamed(self.tree, trees), self.is_event) if self.parameters else self

    @cached
    def parameters(self) -> set[sp.Symbol]:
        if self.space.is_finite:
            return parameters_in(self.table)
        return {symbol for symbol in self.expression.free_symbols if symbol.name not in self.space.names}

    def __mul__(self, other: Any) -> Feature:
        return Feature(self.space, ("*", ("feature", self), _operand(other)))

    def __add__(self, other: Any) -> Feature:
        return Feature(self.space, ("+", ("feature", self), _operand(other)))

    def __sub__(self, other: Any) -> Feature:
        return Feature(self.space, ("+", ("feature", self), ("neg", _operand(other))))

    def layout(self, style: Style) -> str:
        return write(self.tree, style)


def read_axes(table: np.ndarray) -> tuple[int, ...]:
    """The axes along which a table varies."""
    return tuple(axis for axis, size in enumerate(table.shape) if size > 1)


def _operand(value: Any) -> Tree:
    return ("feature", value) if isinstance(value, Feature) else number(value)


def _indicator(event: sp.Basic) -> sp.Expr:
    return sp.Piecewise((1, event), (0, True))


def formula(tree: Tree, space: Traits | None) -> sp.Expr:
    """A tree as a SymPy expression."""
    kind, *parts = tree
    if kind == "number":
        return expression(parts[0])
    if kind == "name" or (kind == "label" and space and parts[0] in space.names):
        if parts[0] in CONSTANTS and not (space and parts[0] in space.names):
            return CONSTANTS[parts[0]]
        if not (space and parts[0] in space.names):
            tabulation.check_parameter(parts[0])
        return space.symbol(parts[0]) if space else sp.Symbol(parts[0])
    if kind == "feature":
        return parts[0].expression
    if kind == "if":
        return sp.Piecewise(
            (formula(parts[1], space), condition(parts[0], space)), (formula(parts[2], space), True)
        )
    if kind in tabulation.EVENTS and kind != "label":
        return _indicator(condition(tree, space))
    if kind not in ("+", "*", "neg", "inv", "^", "call"):
        raise InputError(f"{write(tree):.80} cannot stand in a formula.")
    operands = [formula(part, space) for part in parts[kind == "call" :]]
    if kind in ("^", "call"):
        result = checked_call(sp.Pow if kind == "^" else parts[0], *operands)
    else:
        result = {"+": sp.Add, "*": sp.Mul, "neg": lambda a: -a, "inv": lambda a: 1 / a}[kind](*operands)
    if result.has(sp.nan, sp.zoo, sp.I):
        raise InputError(f"{write(tree):.80} is not a real number.")
    return result


def condition(tree: Tree, space: Traits | None) -> sp.Basic:
    """A tree as a SymPy truth value."""
    kind, *parts = tree
    if kind in _LOGIC:
        return _LOGIC[kind](*(condition(part, space) for part in parts))
    if kind == "in":
        return sp.Or(*(sp.Eq(formula(parts[0], space), formula(value, space)) for value in parts[1:]))
    if kind != "compare":
        raise InputError(f"{write(tree):.80} is not an event. Write a comparison, such as x > 1.")
    operands = [formula(part, space) for part in parts[1:]]
    try:
        return sp.And(*(_RELATIONS[sign](a, b) for sign, a, b in zip(parts[0], operands, operands[1:])))
    except TypeError as error:
        raise InputError(f"{write(tree):.80} compares numbers that are not real.") from error
