"""`P` and `Mean`, for statements written as SymPy relations, and the syntax trees of SymPy objects."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
import sympy as sp
from flint import fmpq
from sympy.core.basic import Atom
from sympy.core.relational import Relational

from kangaroo_sym.display.style import Style
from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.linear.scalars import Real, entrywise, scalar
from kangaroo_sym.exact.numbers.reading import read_number, read_scalar
from kangaroo_sym.language.grammar import Parser, parse
from kangaroo_sym.language.nodes import (
    Call,
    Kind,
    Label,
    Moment,
    Name,
    Node,
    Number,
    Values,
    compared,
    operation,
)
from kangaroo_sym.language.writing import write
from kangaroo_sym.probability.labels import ArrayLike, has_labels
from kangaroo_sym.probability.traits import Trait, label

_KINDS: dict[type, Kind] = {sp.Add: "+", sp.Mul: "*", sp.Pow: "^"}
_KINDS |= {sp.And: "and", sp.Or: "or", sp.Not: "not", sp.Implies: "->"}


class Written(Atom):
    """A syntax tree as a leaf of a SymPy expression, where SymPy would otherwise evaluate text."""

    __slots__ = ("text", "tree")
    text: str
    tree: Node

    def __new__(cls, tree: Node) -> Written:
        leaf = Atom.__new__(cls)
        leaf.tree, leaf.text = tree, write(tree)
        return leaf

    def __getnewargs__(self) -> tuple[Node]:
        return (self.tree,)

    def _hashable_content(self) -> tuple[str, ...]:
        """The text shows only the first digits of an implicit number."""
        numbers = [part.value for part in self.tree.walk() if isinstance(part, Number)]
        return (self.text, *(number.identity.digest for number in numbers if isinstance(number, Real)))

    def _sympystr(self, printer: Any) -> str:
        return self.text


class _Operator(sp.Expr):
    __slots__ = ()
    is_commutative = True
    is_real = True
    is_number = False
    kind_of_tree: Literal["P", "E"]

    def __new__(cls, feature: Any, given: Any = None) -> _Operator:
        if isinstance(feature, str) and given is None:
            return sp.Expr.__new__(cls, *map(Written, Parser(feature).conditional("")))
        return sp.Expr.__new__(cls, *(_argument(part) for part in (feature, given) if part is not None))

    @property
    def tree(self) -> Node:
        return Moment(self.kind_of_tree, parts=tuple(map(tree_of, self.args)))

    def _sympystr(self, printer: Any) -> str:
        return write(self.tree)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return write(self.tree, Style(latex=True)) + (f"^{{{exp}}}" if exp else "")


class P(_Operator):
    """The probability of an event, perhaps `given` another: `Eq(P("blue | left"), 0.5)`."""

    __slots__ = ()
    kind_of_tree = "P"


class Mean(_Operator):
    """The mean of a feature, perhaps `given` an event: `Eq(Mean((1, 1, 0, 0)), a)`."""

    __slots__ = ()
    kind_of_tree = "E"


def _argument(part: Any) -> sp.Basic:
    if isinstance(part, str):
        return Written(parse(part))
    if isinstance(part, bool):
        raise InputError("this is a truth value, not an event. Write Eq(face, 6) and not face == 6.")
    if isinstance(part, sp.Basic) and not isinstance(part, sp.MatrixBase):
        return part
    return sp.Tuple(*entrywise(read_number, _cells(part)).flat, sympify=False)


def tree_of(value: object) -> Node:
    """The syntax tree of text, a SymPy object, a number, or one value per cell."""
    if isinstance(value, str):
        return parse(value)
    if isinstance(value, Written | _Operator):
        return value.tree
    if isinstance(value, list | tuple | range | sp.Tuple | sp.MatrixBase | sp.NDimArray) or _is_array(value):
        cells = _cells(value)
        return Values(cells if cells.dtype == bool else entrywise(lambda v: scalar(read_scalar(v)), cells))
    if not isinstance(value, sp.Basic) or (value.is_number and value.is_Atom):
        return Number(value if _is_infinite(value) else scalar(read_scalar(value)))
    return _of_a_formula(value)


def _of_a_formula(value: sp.Basic) -> Node:
    if isinstance(value, sp.Symbol):
        return Name(value.name)
    if value is sp.true or value is sp.false:
        return compared(Number(fmpq(1)), "=", Number(fmpq(int(bool(value)))))
    if isinstance(value, Relational):
        return compared(tree_of(value.lhs), value.rel_op.replace("==", "="), tree_of(value.rhs))
    if isinstance(value, sp.Piecewise):
        tree: Node = Number(sp.nan)
        for piece, test in reversed(value.args):
            tree = tree_of(piece) if test is sp.true else operation("if", tree_of(test), tree_of(piece), tree)
        return tree
    if isinstance(value, sp.Contains) and isinstance(value.args[1], sp.FiniteSet):
        return operation("in", tree_of(value.args[0]), *map(tree_of, value.args[1]))
    if value.func in _KINDS:
        return operation(_KINDS[value.func], *map(tree_of, value.args))
    if isinstance(value, sp.Xor | sp.Equivalent | sp.ITE):
        return tree_of(value.to_nnf(simplify=False))
    if isinstance(value, sp.Function | sp.Max | sp.Min):
        return Call(value.func, parts=tuple(map(tree_of, value.args)))
    if value.is_number:
        return Number(scalar(read_number(value)))
    raise UnsupportedError(f"{type(value).__name__} is not supported in a feature or statement: {value}")


def cell_event(traits: Sequence[Trait], values: Iterable[object]) -> Node:
    """The event that the traits have these values."""
    written = (
        Label(value) if isinstance(value, str) else Number(scalar(value)) for value in map(label, values)
    )
    events = [compared(Label(trait.name), "=", value) for trait, value in zip(traits, written)]
    return events[0] if len(events) == 1 else operation("and", *events)


def symbols_in(*values: Any) -> set[sp.Symbol]:
    """The SymPy symbols that a user passed in `values`."""
    return {symbol for value in values if isinstance(value, sp.Basic) for symbol in value.atoms(sp.Symbol)}


def _is_infinite(value: Any) -> bool:
    return isinstance(value, float | sp.Basic) and value in (sp.oo, -sp.oo)


def _is_array(value: Any) -> bool:
    """Whether `value` is a NumPy array or its kin, such as a pandas Series."""
    return not isinstance(value, sp.Basic) and isinstance(value, ArrayLike) and np.ndim(value) > 0


def _cells(values: Any) -> np.ndarray:
    if has_labels(values):
        raise InputError("values with labels cannot stand here. Use .to_numpy() to go by position.")
    if isinstance(values, sp.NDimArray):
        values = values.tolist()
    if _is_array(values) and not isinstance(values, sp.MatrixBase):
        return np.asarray(values)
    return np.array(list(values) if isinstance(values, sp.MatrixBase) else values, dtype=object)
