"""Features: functions of the traits. A feature knows which traits it reads, and is stored over those alone."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.errors import InputError, LimitError
from kangaroo_sym.exact.linear.scalars import Scalar, entrywise, expression, scalar
from kangaroo_sym.language.grammar import CONSTANTS
from kangaroo_sym.language.nodes import (
    Known,
    Name,
    Node,
    Number,
    Values,
    Word,
    is_a,
    operation,
)
from kangaroo_sym.language.suggestions import suggestion
from kangaroo_sym.language.writing import write
from kangaroo_sym.probability import tabulation
from kangaroo_sym.probability.amounts import for_reading
from kangaroo_sym.probability.formulas import as_indicator, condition, formula
from kangaroo_sym.probability.labels import by_label, has_labels
from kangaroo_sym.probability.operators import symbols_in, tree_of
from kangaroo_sym.probability.splitting import SMALL, Split, split
from kangaroo_sym.probability.traits import Traits


class Feature(Lazy, Shown):
    """A function of the traits: a `table`, `split` if that is too large, or an `expression`. An event is 0 or 1."""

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
        ends = () if is_listed else (t.support.free_symbols for t in space.traits if t.support is not None)
        known = ChainMap[str, Any](space.positions, space.labels, {s.name: s for own in ends for s in own})
        unknown = [tree.text for tree in leaves if isinstance(tree, Name) and tree.text not in known]
        names = [name for name in unknown if name not in CONSTANTS]
        if names and len(unknown) == len(leaves) and not (self.is_event and is_listed):
            tabulation.refuse_bare_product(names[0])
            raise InputError(
                f"{self} names no trait: {names[0]!r} is unknown. {suggestion(names[0], list(known))}"
            )
        if space.is_large:
            _ = self.split
        elif not (is_listed and space.size > limits.CLIQUE and is_a(self.tree, "+") and self.is_split):
            _ = self.table if is_listed else self.expression
        return self

    @cached
    def table(self) -> np.ndarray:
        """The values, with an axis of length 1 for each trait that is not read."""
        self.space.require_finite("a value for each cell")
        return (tabulation.event if self.is_event else tabulation.table)(
            self.tree, for_reading(self.tree, self.space)
        )

    @cached
    def split(self) -> Split:
        return split(self.tree, self.space, self.is_event)

    @cached
    def is_split(self) -> bool:
        """Whether it is a sum of small tables."""
        try:
            return all(table.size <= SMALL for _, table in self.split.tables)
        except LimitError:
            return False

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
            as_indicator(condition(self.tree, self.space))
            if self.is_event
            else formula(self.tree, self.space)
        )

    @cached
    def axes(self) -> tuple[int, ...]:
        """The positions of the traits that are read."""
        if self.space.is_large:
            return self.split.axes
        if self.space.is_finite:
            return read_axes(self.table)
        read = {symbol.name for symbol in self.expression.free_symbols}
        return tuple(axis for axis, name in enumerate(self.space.names) if name in read)

    @property
    def key(self) -> Hashable:
        """The same for the same event, however it was written."""
        if self.space.is_large:
            return self.split.identity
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
