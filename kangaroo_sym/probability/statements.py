"""Statements, and the linear constraints on the distribution that they amount to."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.errors import InputError, LimitError, UnsupportedError
from kangaroo_sym.exact.linear.scalars import Scalar, expression
from kangaroo_sym.exact.numbers.printing import PlainPrinter
from kangaroo_sym.exact.numbers.reading import rounding
from kangaroo_sym.language.grammar import CONSTANTS
from kangaroo_sym.language.nodes import Moment, Name, Node, Number, Relation, Word, is_a, operation
from kangaroo_sym.language.writing import write
from kangaroo_sym.probability.amounts import as_numbers
from kangaroo_sym.probability.arithmetic import bounded
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.formulas import condition
from kangaroo_sym.probability.operators import Mean, P, Written, cell_event, tree_of
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.tabulation import constant

FixedMean = Callable[[Feature, Feature | None], Scalar | None]  # given an event, if any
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
    """`coefficient * E(feature | given)`."""

    coefficient: Scalar
    feature: Feature
    given: Feature | None


@dataclass(frozen=True)
class Quantity:
    """A linear combination of probabilities and means, plus a constant."""

    terms: tuple[Term, ...]
    offset: Scalar

    @classmethod
    def read(cls, tree: Node, space: Space, fixed_mean: FixedMean) -> Quantity:
        if isinstance(tree, Moment):
            feature = Feature(space, tree.parts[0], tree.kind == "P").checked()
            given = Feature(space, tree.parts[1], True).checked() if len(tree.parts) == 2 else None
            if tree.kind == "Var":
                if (mean := fixed_mean(feature, given)) is None:
                    needed = write(replace(tree, kind="E"))
                    raise UnsupportedError(
                        f"{write(tree)} is not linear in the cells unless {needed} is fixed too."
                    )
                feature = Feature(space, operation("^", (feature - mean).tree, Number(fmpq(2), "2")))
            return cls((Term(fmpq(1), feature, given),), fmpq(0))
        if not _has_mean(tree):
            return cls((), constant(tree, _for_parameters(tree, space)))
        if is_a(tree, "+", "neg", "*"):
            operands = [cls.read(part, space, fixed_mean) for part in tree.parts]
            if is_a(tree, "+"):
                return sum(operands[1:], operands[0])
            if len(varying := [operand for operand in operands if operand.terms]) == 1:
                factors = [operand.offset for operand in operands if not operand.terms]
                return varying[0] * reduce(
                    lambda a, b: bounded(a * b), factors, fmpq(-1 if is_a(tree, "neg") else 1)
                )
        raise UnsupportedError(f"{write(tree)} is not linear in the cells.")

    def __add__(self, other: Quantity) -> Quantity:
        return Quantity(self.terms + other.terms, self.offset + other.offset)

    def __mul__(self, factor: Scalar) -> Quantity:
        terms = (Term(term.coefficient * factor, term.feature, term.given) for term in self.terms)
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

    def __init__(self, source: object, tree: Node, space: Space, fixed_mean: FixedMean) -> None:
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
            self.assumption = _assumption(tree, _for_parameters(tree, space))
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
    sources: Sequence[object],
    space: Space,
    spanned_mean: Callable[[Sequence[Statement], Feature, Feature | None], Scalar | None],
) -> list[Statement]:
    """The statements, in order. A variance needs its mean, which `spanned_mean` finds."""
    limits.check(len(sources), limits.STATEMENTS, "statements")
    statements: dict[int, Statement] = {}
    variances = []
    for index, source in enumerate(sources):
        with blaming(source):
            tree = with_cells(_statement_tree(source), space, source)
            if (not isinstance(source, str) or "Var" in source) and any(
                isinstance(t, Moment) and t.kind == "Var" for t in tree.walk()
            ):
                variances.append((index, tree))
            else:
                statements[index] = Statement(source, tree, space, lambda *_: None)
    plain = list(statements.values())
    for index, tree in variances:
        with blaming(sources[index]):
            statements[index] = Statement(sources[index], tree, space, partial(spanned_mean, plain))
    return [statements[index] for index in range(len(sources))]


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Name `source` in the message of any refusal, and keep it as the error's `source`."""
    try:
        yield
    except (InputError, LimitError) as error:
        message = str(error)
        if not message.startswith("cannot read"):
            text = " ".join(PlainPrinter().doprint(source)[:400].split())
            message = f"in {text[:100]}{'...' * (len(text) > 100)}: {message}"
        named = type(error)(message)
        named.source = source
        raise named from None


def _statement_tree(source: object) -> Node:
    if isinstance(source, bool) or source is sp.true or source is sp.false:
        raise InputError("this is a truth value, not a statement. Write Eq(P(...), value) and not ==.")
    if (
        isinstance(source, sp.And)
        and len(source.args) == 2
        and all(isinstance(a, sp.Lt | sp.Le | sp.Gt | sp.Ge) for a in source.args)
    ):
        for low, high in (source.args, source.args[::-1]):
            if low.gts == high.lts:
                signs = tuple("<=" if "=" in end.rel_op else "<" for end in (low, high))
                return Relation(signs, parts=tuple(map(tree_of, (low.lts, low.gts, high.gts))))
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


def with_cells(tree: Node, space: Space, source: object) -> Node:
    """The tree with each cell's symbol, such as `Q_1`, replaced by that cell's probability."""
    if space.size == math.inf or (isinstance(source, str) and "Q_" not in source):
        return tree
    names = {
        part.text
        for part in tree.walk()
        if isinstance(part, Name) and re.fullmatch("Q_[0-9]{1,9}", part.text)
    }
    names -= {*space.names, *space.labels}
    if names and _has_mean(tree):
        raise InputError(
            f"{min(names)} is a cell and no parameter. Write the statement in cells alone, or with P alone."
        )

    def probability(name: str) -> Moment:
        if not 1 <= int(name[2:]) <= space.size:
            raise InputError(f"there is no cell {name}: the space has {space.size}.")
        index = np.unravel_index(int(name[2:]) - 1, space.shape)
        return Moment(
            "P", parts=(cell_event(space.traits, (trait.values[k] for trait, k in zip(space.traits, index))),)
        )

    return tree.renamed({name: probability(name) for name in sorted(names)}) if names else tree


def _has_mean(tree: Node) -> bool:
    return any(isinstance(part, Moment) for part in tree.walk())


def _comparisons(tree: Node) -> list[tuple[Node, str, Node]]:
    """The one or two comparisons in a statement. Both ends of a range have its quantity on the left."""
    if is_a(tree, "and"):
        raise InputError("write one statement at a time, and decimals with a point.")
    if not isinstance(tree, Relation):
        raise InputError("a statement compares two things, as in P(a) = 1/2 or E(x) <= 3.")
    signs, sides = tree.signs, tree.parts
    if "!=" in signs:
        raise UnsupportedError("a statement with != is not supported: it does not describe a convex set.")
    if signs == ("=",) and any(is_a(side, "±") for side in sides):
        quantity, spread = sides if is_a(sides[1], "±") else sides[::-1]
        centre, radius = spread.parts
        low, high = operation("+", centre, operation("neg", radius)), operation("+", centre, radius)
        signs, sides = ("<=", "<="), (low, quantity, high)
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


def _assumption(tree: Node, space: Space) -> sp.Basic:
    names = [part.text for part in tree.walk() if isinstance(part, Word) and part.text not in CONSTANTS]
    if (
        not isinstance(tree, Relation)
        or not names
        or any(name in space.names or name in space.labels for name in names)
    ):
        raise InputError(
            "a statement needs P(...) or E(...), as in P(a) = 1/2, or compares parameters, as in s > 0."
        )
    return condition(tree, space)


def _for_parameters(tree: Node, space: Space) -> Space:
    """Outside of P and E, a label such as `eps` can only be the parameter that it spells."""
    return (
        as_numbers(space)
        if any(isinstance(part, Name) and part.text in space.labels for part in tree.walk())
        else space
    )


def assuming(space: Space, sources: Sequence[object]) -> Space:
    """The space, knowing what the statements say of the parameters in its values. Events may compare those."""
    if not space.is_finite or not space.parameters:
        return space
    space = space.with_traits(space.traits)
    for source in sources:
        with blaming(source):
            if not _has_mean(tree := with_cells(_statement_tree(source), space, source)):
                space.assumed &= [_assumption(tree, as_numbers(space))]
    return space
