"""Statements, and the linear constraints on the distribution that they amount to."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.errors import InputError, LimitError, UnsupportedError
from kangaroo_sym.exact.linear.scalars import Scalar, expression
from kangaroo_sym.exact.numbers.printing import PlainPrinter
from kangaroo_sym.exact.numbers.reading import rounding
from kangaroo_sym.language.grammar import CONSTANTS, Tree
from kangaroo_sym.language.writing import write
from kangaroo_sym.probability.arithmetic import bounded
from kangaroo_sym.probability.features import Feature, condition
from kangaroo_sym.probability.operators import Mean, P, Written, cell_event, subtrees, tree_of
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.tabulation import constant

FixedMean = Callable[[Feature], Scalar | None]
_SENSE = {"=": 0, "<": -1, "<=": -1, ">": 1, ">=": 1}
_MIRROR = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}


@dataclass(frozen=True)
class Constraint:
    """The mean of `feature` is equal to (`sense` 0), at least (1) or at most (-1) the scalar `target`."""

    feature: Feature
    sense: int
    target: Scalar
    strict: bool = False
    given: Feature | None = None  # the condition, which `feature` already includes


@dataclass(frozen=True)
class Term:
    """`coefficient * E(feature | given)`. `tree` is the P, E or Var that it came from."""

    coefficient: Scalar
    feature: Feature
    given: Feature | None
    tree: Tree


@dataclass(frozen=True)
class Quantity:
    """A linear combination of probabilities and means, plus a constant."""

    terms: tuple[Term, ...]
    offset: Scalar

    @classmethod
    def read(cls, tree: Tree, space: Space, fixed_mean: FixedMean) -> Quantity:
        kind, *parts = tree
        if kind in ("P", "E", "Var"):
            feature = Feature(space, parts[0], kind == "P").checked()
            given = None if parts[1] is None else Feature(space, parts[1], True).checked()
            if kind == "Var":
                mean = None if given else fixed_mean(feature)
                if mean is None:
                    raise UnsupportedError(
                        f"{write(tree)} is not linear in the cells unless E({feature}) is fixed too."
                    )
                feature = Feature(space, ("^", (feature - mean).tree, ("number", fmpq(2), "2")))
            return cls((Term(fmpq(1), feature, given, tree),), fmpq(0))
        if not _has_mean(tree):
            return cls((), constant(tree, space))
        if kind in ("+", "neg", "*"):
            operands = [cls.read(part, space, fixed_mean) for part in parts]
            if kind == "+":
                return sum(operands[1:], operands[0])
            varying = [operand for operand in operands if operand.terms]
            if len(varying) == 1:
                factors = [operand.offset for operand in operands if not operand.terms]
                return varying[0] * reduce(
                    lambda a, b: bounded(a * b), factors, fmpq(-1 if kind == "neg" else 1)
                )
        raise UnsupportedError(f"{write(tree)} is not linear in the cells.")

    def __add__(self, other: Quantity) -> Quantity:
        return Quantity(self.terms + other.terms, self.offset + other.offset)

    def __mul__(self, factor: Scalar) -> Quantity:
        terms = (Term(term.coefficient * factor, term.feature, term.given, term.tree) for term in self.terms)
        return Quantity(tuple(terms), self.offset * factor)

    @property
    def conditions(self) -> list[Feature | None]:
        """The distinct conditions of the terms. None stands for no condition."""
        if all(term.given is None for term in self.terms):
            return [None]
        return list({term.given and term.given.key: term.given for term in self.terms}.values())

    @property
    def feature(self) -> Feature:
        """The combination of the features, without their conditions and without the constant."""
        scaled = [
            term.feature if term.coefficient == 1 else term.feature * term.coefficient for term in self.terms
        ]
        return Feature.sum(scaled)

    def expression(self) -> sp.Expr:
        """The quantity in terms of `P` and `Mean`."""

        def operator(term: Term) -> sp.Expr:
            kind = P if term.feature.is_event else Mean
            return kind(Written(term.feature.tree), term.given and Written(term.given.tree))

        return sp.Add(expression(self.offset), *(expression(t.coefficient) * operator(t) for t in self.terms))


class Statement(Shown):
    """One thing that is known: one constraint, two for a range, or an `assumption` about parameters alone."""

    def __init__(self, source: Any, tree: Tree, space: Space, fixed_mean: FixedMean) -> None:
        self.source, self.tree = source, tree
        self.rounding = 0.0 if isinstance(source, str) else rounding(source)
        self.assumption: sp.Basic | None = None
        self.sides: list[tuple[Quantity, str, Quantity]] = []
        if _has_mean(tree):
            for left, sign, right in _comparisons(tree):
                self.sides.append(
                    (Quantity.read(left, space, fixed_mean), sign, Quantity.read(right, space, fixed_mean))
                )
        else:
            self.assumption = _assumption(tree, space)
        self.constraints = tuple(_constraint(*side) for side in self.sides)

    @property
    def relation(self) -> sp.Basic:
        """The statement as a SymPy relation over `P` and `Mean`."""
        relations = [
            sp.Rel(left.expression(), right.expression(), "==" if sign == "=" else sign, evaluate=False)
            for left, sign, right in self.sides
        ]
        return sp.And(*relations) if self.assumption is None else self.assumption

    def layout(self, style: Style) -> str:
        return (
            self.source.strip()
            if isinstance(self.source, str) and not style.latex
            else write(self.tree, style)
        )


def read_statements(
    sources: Sequence[Any], space: Space, spanned_mean: Callable[..., Any]
) -> list[Statement]:
    """The statements, in order. A variance needs its mean, which `spanned_mean(statements, feature)` finds."""
    limits.check(len(sources), limits.STATEMENTS, "statements")
    statements: dict[int, Statement] = {}
    variances = []
    for index, source in enumerate(sources):
        with blaming(source):
            tree = with_cells(_statement_tree(source), space, source)
            if (not isinstance(source, str) or "Var" in source) and any(
                t[0] == "Var" for t in subtrees(tree)
            ):
                variances.append((index, tree))
            else:
                statements[index] = Statement(source, tree, space, lambda feature: None)
    plain = list(statements.values())
    for index, tree in variances:
        with blaming(sources[index]):
            statements[index] = Statement(sources[index], tree, space, lambda f: spanned_mean(plain, f))
    return [statements[index] for index in range(len(sources))]


@contextmanager
def blaming(source: Any) -> Iterator[None]:
    """Name `source` in the message of any refusal, and keep it as the error's `source`."""
    try:
        yield
    except (InputError, LimitError) as error:
        message = str(error)
        if not message.startswith("cannot read"):
            text = " ".join(PlainPrinter().doprint(source)[:400].split())
            message = f"in {text[:100]}{'...' * (len(text) > 100)}: {message}"
        named = type(error)(message)
        named.source = source  # type: ignore[union-attr]
        raise named from None


def _statement_tree(source: Any) -> Tree:
    if isinstance(source, bool) or source is sp.true or source is sp.false:
        raise InputError("this is a truth value, not a statement. Write Eq(P(...), value) and not ==.")
    if isinstance(source, sp.And) and len(source.args) == 2 and all(hasattr(a, "lts") for a in source.args):
        for low, high in (source.args, source.args[::-1]):
            if low.gts == high.lts:
                signs = tuple("<=" if "=" in end.rel_op else "<" for end in (low, high))
                return ("compare", signs, *map(tree_of, (low.lts, low.gts, high.gts)))
    if not isinstance(source, str | sp.Basic):
        raise InputError(
            "a statement is text or a SymPy relation. To pass a list of them, write *statements."
        )
    try:
        return tree_of(source)
    except InputError:
        if isinstance(source, str) and "\n" in source.strip():
            raise InputError("give each statement as an argument of its own, or use Problem.parse.") from None
        raise


def with_cells(tree: Tree, space: Space, source: Any) -> Tree:
    """The tree with each cell's symbol, such as `Q_1`, replaced by that cell's probability."""
    if not space.is_finite or (isinstance(source, str) and "Q_" not in source):
        return tree
    names = {
        part[1] for part in subtrees(tree) if part[0] == "name" and re.fullmatch("Q_[0-9]{1,9}", part[1])
    }
    names -= {*space.names, *space.labels}
    if names and _has_mean(tree):
        raise InputError(
            f"{min(names)} is a cell and no parameter. Write the statement in cells alone, or with P alone."
        )

    def replaced(part: Any) -> Any:
        if not isinstance(part, tuple) or part[0] != "name" or part[1] not in names:
            return tuple(map(replaced, part)) if isinstance(part, tuple) else part
        if not 1 <= int(part[1][2:]) <= math.prod(space.shape):
            raise InputError(f"there is no cell {part[1]}: the space has {math.prod(space.shape)}.")
        index = np.unravel_index(int(part[1][2:]) - 1, space.shape)
        return (
            "P",
            cell_event(space.traits, [trait.values[k] for trait, k in zip(space.traits, index)]),
            None,
        )

    return replaced(tree) if names else tree


def _has_mean(tree: Tree) -> bool:
    return tree[0] != "number" and any(part[0] in ("P", "E", "Var") for part in subtrees(tree))


def _comparisons(tree: Tree) -> list[tuple[Tree, str, Tree]]:
    """The one or two comparisons in a statement. Both ends of a range have its quantity on the left."""
    if tree[0] == "and":
        raise InputError("write one statement at a time, and decimals with a point.")
    if tree[0] != "compare":
        raise InputError("a statement compares two things, as in P(a) = 1/2 or E(x) <= 3.")
    _, signs, *sides = tree
    if "!=" in signs:
        raise UnsupportedError("a statement with != is not supported: it does not describe a convex set.")
    if signs == ("=",) and "±" in (sides[0][0], sides[1][0]):
        quantity, (_, centre, radius) = sides if sides[1][0] == "±" else sides[::-1]
        signs, sides = ("<=", "<="), [("+", centre, ("neg", radius)), quantity, ("+", centre, radius)]
    if len(signs) == 1:
        return [(sides[0], signs[0], sides[1])]
    if (
        len(signs) > 2
        or _SENSE[signs[0]] * _SENSE[signs[1]] != 1
        or _has_mean(sides[0])
        or _has_mean(sides[2])
    ):
        raise InputError(
            "a chain must be a range, as in 1/5 <= P(a) <= 1/4. Write this as separate statements."
        )
    return [(sides[1], _MIRROR[signs[0]], sides[0]), (sides[1], signs[1], sides[2])]


def _constraint(left: Quantity, sign: str, right: Quantity) -> Constraint:
    difference = left + right * -1
    given, *others = difference.conditions
    if others:
        raise UnsupportedError(
            "this is not linear in the cells: its terms have different conditions. "
            "If P(b) is known, write P(a | b) as P(a & b) over that number."
        )
    feature, target = difference.feature, -difference.offset
    if given is not None:
        feature, target = given * (feature - target), fmpq(0)
    return Constraint(feature, _SENSE[sign], target, sign in ("<", ">"), given)


def _assumption(tree: Tree, space: Space) -> sp.Basic:
    names = [part[1] for part in subtrees(tree) if part[0] in ("name", "label") and part[1] not in CONSTANTS]
    if (
        tree[0] != "compare"
        or not names
        or any(name in space.names or name in space.labels for name in names)
    ):
        raise InputError(
            "a statement needs P(...) or E(...), as in P(a) = 1/2, or compares parameters, as in s > 0."
        )
    return condition(tree, space)
