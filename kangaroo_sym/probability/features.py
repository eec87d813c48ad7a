"""Features: functions of the traits. A feature knows which traits it reads, and is stored over those alone."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.linear.scalars import Scalar, entrywise, expression, scalar
from kangaroo_sym.language.grammar import CONSTANTS
from kangaroo_sym.language.nodes import (
    Call,
    Known,
    Name,
    Node,
    Number,
    Operation,
    Relation,
    Values,
    Word,
    is_a,
    operation,
)
from kangaroo_sym.language.suggestions import suggestion
from kangaroo_sym.language.writing import write
from kangaroo_sym.probability import tabulation
from kangaroo_sym.probability.arithmetic import checked_call
from kangaroo_sym.probability.labels import by_label, has_labels
from kangaroo_sym.probability.operators import symbols_in, tree_of
from kangaroo_sym.probability.traits import Traits

_RELATIONS = {"=": sp.Eq, "!=": sp.Ne, "<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge}
_ARITHMETIC = {
    "+": sp.Add,
    "*": sp.Mul,
    "neg": operator.neg,
    "inv": lambda a: 1 / a,
    "^": partial(checked_call, sp.Pow),
}
_LOGIC = {"not": sp.Not, "and": sp.And, "or": sp.Or, "->": sp.Implies}


class Feature(Lazy, Shown):
    """A function of the traits: a `table` on a finite space, an `expression` on any other. An event is 0 or 1."""

    def __init__(self, space: Traits, tree: Node, is_event: bool = False) -> None:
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
        space, is_listed = self.space, self.space.is_finite
        leaves = [
            tree for tree in self.tree.walk() if isinstance(tree, Word | Values) or is_a(tree, "vector")
        ]
        known = [*space.names, *space.labels]
        unknown = [tree.text for tree in leaves if isinstance(tree, Name) and tree.text not in known]
        names = [name for name in unknown if name not in CONSTANTS]
        if names and len(unknown) == len(leaves) and not (self.is_event and is_listed):
            tabulation.refuse_bare_product(names[0])
            raise InputError(f"{self} names no trait: {names[0]!r} is unknown. {suggestion(names[0], known)}")
        _ = self.table if is_listed else self.expression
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
            features[0]
            if len(features) == 1
            else Feature(features[0].space, operation("+", *map(_operand, features)))
        )

    def at(self, values: dict[sp.Symbol, sp.Expr]) -> Feature:
        """With values for its parameters."""
        own = {*self.space.names, *self.space.labels}
        trees = {symbol.name: tree_of(value) for symbol, value in values.items() if symbol.name not in own}
        return Feature(self.space, self.tree.renamed(trees), self.is_event)

    def __mul__(self, other: Feature | Scalar) -> Feature:
        return Feature(self.space, operation("*", _operand(self), _operand(other)))

    def __add__(self, other: Feature | Scalar) -> Feature:
        return Feature(self.space, operation("+", _operand(self), _operand(other)))

    def __sub__(self, other: Feature | Scalar) -> Feature:
        return Feature(self.space, operation("+", _operand(self), operation("neg", _operand(other))))

    def layout(self, style: Style) -> str:
        return write(self.tree, style)


def read_axes(table: np.ndarray) -> tuple[int, ...]:
    """The axes along which a table varies."""
    return tuple(axis for axis, size in enumerate(table.shape) if size > 1)


def _operand(value: Feature | Scalar) -> Node:
    return Known(value, parts=(value.tree,)) if isinstance(value, Feature) else Number(scalar(value))


def _indicator(event: sp.Basic) -> sp.Expr:
    return sp.Piecewise((1, event), (0, True))


def formula(tree: Node, space: Traits | None) -> sp.Expr:
    """A tree as a SymPy expression."""
    match tree:
        case Number(value):
            return expression(value)
        case Word(text) if space and text in space.names:
            return space.symbol(text)
        case Name(text) if text in CONSTANTS:
            return CONSTANTS[text]
        case Name(text):
            tabulation.check_parameter(text)
            return space.symbol(text) if space else sp.Symbol(text)
        case Known(feature):
            return feature.expression
        case Operation("if", parts=(test, first, second)):
            return sp.Piecewise(
                (formula(first, space), condition(test, space)), (formula(second, space), True)
            )
        case Relation() | Operation("not" | "and" | "or" | "->" | "in"):
            return _indicator(condition(tree, space))
        case Call(function):
            result = checked_call(function, *(formula(part, space) for part in tree.parts))
        case Operation(kind) if kind in _ARITHMETIC:
            result = _ARITHMETIC[kind](*(formula(part, space) for part in tree.parts))
        case _:
            raise InputError(f"{write(tree):.80} cannot stand in a formula.")
    if result.has(sp.nan, sp.zoo, sp.I):
        raise InputError(f"{write(tree):.80} is not a real number.")
    return result


def condition(tree: Node, space: Traits | None) -> sp.Basic:
    """A tree as a SymPy truth value."""
    if isinstance(tree, Operation) and tree.kind in _LOGIC:
        return _LOGIC[tree.kind](*(condition(part, space) for part in tree.parts))
    if not isinstance(tree, Relation) and not is_a(tree, "in"):
        raise InputError(f"{write(tree):.80} is not an event. Write a comparison, such as x > 1.")
    operands = [formula(part, space) for part in tree.parts]
    if not isinstance(tree, Relation):
        return sp.Or(*(sp.Eq(operands[0], value) for value in operands[1:]))
    try:
        return sp.And(
            *(_RELATIONS[sign](*pair) for sign, pair in zip(tree.signs, itertools.pairwise(operands)))
        )
    except TypeError as error:
        raise InputError(f"{write(tree):.80} compares numbers that are not real.") from error
