"""The nodes of a syntax tree."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

import numpy as np
import sympy as sp

from kangaroo_sym.exact.linear.scalars import Scalar

Kind = Literal["+", "*", "neg", "inv", "^", "not", "and", "or", "->", "in", "±", "if", "vector"]


@dataclass(slots=True)
class Node:
    parts: tuple[Node, ...] = field(default=(), kw_only=True)

    def walk(self) -> Iterator[Node]:
        """This node and every one below it."""
        yield self
        for part in self.parts:
            yield from part.walk()

    def renamed(self, trees: Mapping[str, Node]) -> Node:
        """With some names replaced."""
        if isinstance(self, Name):
            return trees.get(self.text, self)
        if isinstance(self, Known):
            return self.parts[0].renamed(trees)
        return replace(self, parts=tuple(part.renamed(trees) for part in self.parts))


@dataclass(slots=True)
class Number(Node):
    value: Scalar
    typed: str | None = None


@dataclass(slots=True)
class Word(Node):
    text: str


class Name(Word):
    """A trait, one of its values, or a parameter."""


class Label(Word):
    """A trait or a value in quotes."""


@dataclass(slots=True)
class Values(Node):
    """One scalar for each cell."""

    cells: np.ndarray


@dataclass(slots=True)
class Operation(Node):
    """The parts of "in" are a value and its choices; of "±", a centre and a radius; of "if", a test and two values."""

    kind: Kind


@dataclass(slots=True)
class Call(Node):
    function: Callable[..., sp.Expr]


@dataclass(slots=True)
class Relation(Node):
    signs: tuple[str, ...]  # between the parts


@dataclass(slots=True)
class Moment(Node):
    """The parts are a feature, and perhaps an event that is given."""

    kind: Literal["P", "E", "Var"]


class Compiled(Protocol):
    @property
    def table(self) -> np.ndarray: ...

    @property
    def expression(self) -> sp.Expr: ...


@dataclass(slots=True)
class Known(Node):
    """A feature that has been read already. The one part is its tree."""

    feature: Compiled


def operation(kind: Kind, *parts: Node) -> Operation:
    return Operation(kind, parts=parts)


def compared(left: Node, sign: str, right: Node) -> Relation:
    return Relation((sign,), parts=(left, right))


def is_a(node: Node, *kinds: str) -> bool:
    """Whether a node is one of these operations."""
    return isinstance(node, Operation) and node.kind in kinds
