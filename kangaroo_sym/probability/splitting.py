"""A feature on a space that is too large to list, as a sum of products of small tables."""

from __future__ import annotations

import bisect
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, cast

import numpy as np
from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.errors import LimitError
from kangaroo_sym.exact.linear.scalars import (
    Scalar,
    entrywise,
    exactly,
    expression,
    objects,
    parameters_in,
    scalar,
)
from kangaroo_sym.exact.numbers.balls import sp
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.language.nodes import Call, Known, Node, Number, Operation, Relation, Values, Word, is_a
from kangaroo_sym.numeric.junction import Factor, Scope
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability import tabulation
from kangaroo_sym.probability.amounts import for_reading
from kangaroo_sym.probability.traits import Traits

SMALL = 1024  # cells, up to which a product is one table
_TERMS = 50_000
Term = tuple[Factor, ...]


@dataclass(frozen=True, eq=False)
class Split(Lazy):
    """Each table has one axis for each trait of its scope, in ascending order."""

    terms: tuple[Term, ...]

    @classmethod
    def constant(cls, value: Scalar) -> Split:
        return cls(((((), objects([value]).reshape(())),),))

    @classmethod
    def of(cls, table: np.ndarray, axes: Sequence[int]) -> Split:
        """From a feature's table over some traits."""
        scope = tuple(sorted(axis for axis, size in zip(axes, table.shape) if size > 1))
        return cls((((scope, exactly(table).transpose(np.argsort(axes)).squeeze()),),))

    @classmethod
    def sum(cls, parts: Iterable[Split]) -> Split:
        """Tables with one scope are added up, and a constant is added to one of them."""
        tables: dict[Scope, np.ndarray] = {}
        products = []
        for term in (term for part in parts for term in part.terms):
            if len(term) > 1:
                products.append(term)
            else:
                ((scope, table),) = term
                tables[scope] = np.asarray(tables[scope] + table, dtype=object) if scope in tables else table
        if () in tables and len(tables) > 1:
            constant, first = tables.pop(()), next(scope for scope in tables if scope)
            tables[first] = tables[first] + constant
        return cls((*((factor,) for factor in tables.items()), *products))

    def __mul__(self, other: Split) -> Split:
        limits.check(len(self.terms) * len(other.terms), _TERMS, "terms are in this product of sums")
        return Split.sum(Split((_tidied(a + b),)) for a in self.terms for b in other.terms)

    @property
    def complement(self) -> Split:
        return Split.sum([Split.constant(fmpq(1)), self * Split.constant(fmpq(-1))])

    @cached
    def axes(self) -> Scope:
        return tuple(sorted({axis for term in self.terms for scope, _ in term for axis in scope}))

    @cached
    def identity(self) -> Identity:
        return fingerprint(self.terms)

    @cached
    def parameters(self) -> set[sp.Symbol]:
        return set().union(*(parameters_in(table) for term in self.terms for _, table in term))

    @cached
    def tables(self) -> list[Factor]:
        """One for each term."""
        for term in self.terms:
            count = len({axis for scope, _ in term for axis in scope})
            limits.check(_cells(term), limits.CLIQUE, f"cells are in a term that links {count} traits")
        return [_joined(term) for term in self.terms]

    @cached
    def mirrored(self) -> Split:
        """With the values of every trait in reverse order, as when all spins are flipped."""
        return Split(
            tuple(
                tuple((scope, np.flip(table) if scope else table) for scope, table in term)
                for term in self.terms
            )
        )

    @cached
    def even(self) -> Split:
        """The average with its mirror image."""
        return Split.sum([self, self.mirrored]) * Split.constant(fmpq(1, 2))

    @cached
    def level(self) -> Scalar | None:
        """Its value, if each term is seen to be constant."""
        if any(len(term) > 1 or np.any(term[0][1] != term[0][1].flat[0]) for term in self.terms):
            return None
        return sum(term[0][1].flat[0] for term in self.terms)

    @property
    def is_even(self) -> bool:
        return all(is_mirrored(table) for term in self.terms for _, table in term)

    @property
    def is_small(self) -> bool:
        return _cells([factor for term in self.terms for factor in term]) <= SMALL

    def on(self, axes: Scope) -> Split:
        """In the space of some traits, in ascending order, that has all which it reads."""
        renamed = partial(bisect.bisect_left, axes)
        return Split(
            tuple(tuple((tuple(map(renamed, scope)), table) for scope, table in term) for term in self.terms)
        )

    def table(self, count: int) -> np.ndarray:
        """As a feature's table in a space of so many traits."""
        scope, table = _joined(self.tables, np.add)
        table = np.expand_dims(table, [axis for axis in range(count) if axis not in scope])
        return table.astype(bool) if all(value in (0, 1) for value in table.flat) else table

    def mapped(self, change: Callable[[Scalar], Scalar]) -> Split:
        return Split(
            tuple(tuple((scope, entrywise(change, table)) for scope, table in term) for term in self.terms)
        )

    def product(self, what: str) -> Term:
        """The factors, if there is one term or few cells."""
        if len(self.terms) == 1:
            return self.terms[0]
        limits.check(
            _cells(self.tables), limits.CLIQUE, f"cells are in {what}, which is no product of small tables"
        )
        return (_joined(self.tables, np.add),)


def is_mirrored(table: np.ndarray) -> bool:
    return bool(np.all(table == np.flip(table)))


def _cells(factors: Sequence[Factor]) -> int:
    return math.prod(
        {axis: size for scope, table in factors for axis, size in zip(scope, table.shape)}.values()
    )


@quietly
def _joined(factors: Sequence[Factor], join: np.ufunc = np.multiply) -> Factor:
    if len(factors) == 1:
        return factors[0]
    axes = tuple(sorted({axis for scope, _ in factors for axis in scope}))
    tables = (
        table.reshape([table.shape[scope.index(a)] if a in scope else 1 for a in axes])
        for scope, table in factors
    )
    return axes, np.asarray(reduce(join, tables), dtype=object)


def _tidied(term: Term) -> Term:
    """A short product is one table. In a long one, a factor may join the one before."""
    if _cells(term) <= SMALL and len(term) <= 2:
        return (_joined(term),)
    *first, before, last = term
    return (
        (*first, _joined([before, last]))
        if {*before[0]} <= {*last[0]} or {*last[0]} <= {*before[0]}
        else term
    )


@quietly
def split(tree: Node, space: Traits, is_event: bool = False) -> Split:
    """Sums are always taken apart, and other formulas where they read too many traits."""
    if isinstance(tree, Known):
        return cast(Any, tree.feature).split
    parts = tree.parts
    if is_a(tree, "+") and not is_event:
        return Split.sum(split(part, space) for part in parts)
    axes = _read(tree, space)
    if any(isinstance(part, Values) or is_a(part, "vector") for part in tree.walk()):
        raise LimitError("a value for each cell needs a space whose cells can be listed.")
    is_plain = not any(isinstance(part, Known) for part in tree.walk())
    if not is_plain or math.prod(space.sizes[axis] for axis in axes) > SMALL:
        match tree:
            case Operation("*" | "and" as kind) if kind == "and" or not is_event:
                return _product([split(part, space, kind == "and") for part in parts])
            case Operation("neg"):
                return split(parts[0], space) * Split.constant(fmpq(-1))
            case Operation("not"):
                return split(parts[0], space, True).complement
            case Operation("or"):
                return _product([split(part, space, True).complement for part in parts]).complement
            case Operation("^", parts=(base, Number(power))) if power in (1, 2, 3):
                return _product([split(base, space)] * int(power))
            case Call(sp.exp):
                return _powers(sp.E, split(parts[0], space))
            case Operation("^", parts=(Number(base), exponent)) if base > 0:
                return _powers(expression(base), split(exponent, space))
    limits.check(
        math.prod(space.sizes[axis] for axis in axes),
        limits.CLIQUE,
        f"cells are in a term that links {len(axes)} traits",
    )
    own = space.subspace(axes or (0,))
    table = exactly((tabulation.event if is_event else tabulation.table)(tree, for_reading(tree, own)))
    scope = tuple(axis for axis, size in zip(axes, table.shape) if size > 1)
    return Split((((scope, table.reshape([space.sizes[axis] for axis in scope])),),))


def _powers(base: sp.Expr, exponent: Split) -> Split:
    raised = Split((tuple(exponent.tables),))
    return raised.mapped(lambda value: scalar(base ** expression(value)))


def _product(parts: Sequence[Split]) -> Split:
    """That of many single tables stays a product of them."""
    if len(parts) > 4:
        parts = [
            part if len(part.terms) == 1 or not part.is_small else Split((part.product("a factor"),))
            for part in parts
        ]
    if all(len(part.terms) == 1 for part in parts) and len(parts) > 4:
        return Split((tuple(factor for part in parts for factor in part.terms[0]),))
    return reduce(operator.mul, parts)


def _read(tree: Node, space: Traits) -> Scope:
    """The traits that are named, and the owners of labels that stand alone."""
    named = {
        space.positions[part.text]
        for part in (tree, *tree.parts)
        if isinstance(part, Word) and part.text in space.positions
    }
    if isinstance(tree, Word):
        return tuple(named) or tuple(space.labels.get(tree.text, ())[:2])
    is_comparison = named and (isinstance(tree, Relation) or is_a(tree, "in"))
    rest = (part for part in tree.parts if not (is_comparison and isinstance(part, Word)))
    return tuple(sorted(named.union(*(_read(part, space) for part in rest))))
