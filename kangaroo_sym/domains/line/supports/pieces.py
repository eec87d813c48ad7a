"""The regions that a density is integrated over: pieces of one trait, and planes and polytopes of several.

Beside finite traits, a region lies over one `cell` of those, whose values are already in its formulas.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import sympy as sp
from flint import arb

from kangaroo_sym import limits
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.numbers.ball_numbers import decimal
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.exact.parameters.signs import (
    NONNEGATIVE,
    NULL,
    POSITIVE,
    Condition,
    Signs,
    decided,
    real_where,
)
from kangaroo_sym.numeric.precision import doubling
from kangaroo_sym.probability.codes import codes
from kangaroo_sym.probability.space import Space

PIECES = 200
CELLS = 512  # of the finite traits that are joined in a mixed space
LISTED = 16  # integers in a row, up to which each is a cell
EXACT_POWER = 1_000  # past which a power or a factorial of a number is left to ball arithmetic

Formulas = tuple[sp.Expr, ...]
Cell = tuple[tuple[sp.Symbol, sp.Expr], ...]  # some finite traits, each with the code of a value


def event_of(cell: Cell) -> sp.Basic:
    return sp.And(*(sp.Eq(x, code) for x, code in cell))


@dataclass(frozen=True)
class Piece:
    """The values of `x` from `low` to `high`: all of them, or the integers, ends included.

    With parameters a piece may be empty at some of the values that are `known` to be possible.
    """

    x: sp.Symbol
    low: sp.Expr
    high: sp.Expr
    discrete: bool = False
    known: Conditions = NOTHING
    cell: Cell = ()

    @classmethod
    def of(cls, space: Space, axis: int, known: Conditions = NOTHING) -> Piece:
        """The support of a trait. For a finite one, it runs from the least code to the greatest."""
        trait = space.traits[axis]
        support = trait.support
        if support is None:
            return cls(space.symbol(trait.name), min(codes(trait)), max(codes(trait)), True, known)
        if isinstance(support, sp.Range) and abs(support.step) != 1:
            raise UnsupportedError(
                f"a series in steps of {support.step} is not supported. Rescale {trait.name}."
            )
        is_series = not isinstance(support, sp.Interval)
        piece = cls(space.symbol(trait.name), *trait.ends, is_series, known)
        if trait.is_counted:
            steps = (
                piece.high - piece.low
                if piece.is_bounded
                else piece.high
                if piece.low.is_infinite
                else piece.low
            )
            piece = replace(
                piece, known=known & [sp.Contains(steps - sp.floor(steps.as_coeff_Add()[0]), sp.S.Integers)]
            )
        return replace(piece, known=piece.if_not_empty)

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        return (self.x,)

    @property
    def is_point(self) -> bool:
        return bool(self.low == self.high) and not self.is_far

    @property
    def is_far(self) -> bool:
        """Whether exact powers and factorials at an end of a series would be too long."""
        return self.discrete and any(
            end.is_number and end.is_finite and abs(end) > EXACT_POWER for end in (self.low, self.high)
        )

    @property
    def is_bounded(self) -> bool:
        return not (self.low.is_infinite or self.high.is_infinite)

    @property
    def length(self) -> sp.Expr:
        """For a series, the number of its terms."""
        return self.high - self.low + int(self.discrete)

    @property
    def is_counted(self) -> bool:
        """Whether it is a series with a symbol at an end. Its values go in steps of 1, and need not be whole."""
        return self.discrete and bool(self.parameters)

    @property
    def is_line(self) -> bool:
        return bool(self.low.is_infinite and self.high.is_infinite) and not self.discrete

    @property
    def if_not_empty(self) -> Conditions:
        """What is known of the parameters wherever the piece has any room."""
        if not self.parameters:
            return self.known
        known = self.known & real_where(sp.Tuple(self.low, self.high))
        room = Condition(self.high - self.low, NONNEGATIVE if self.discrete else POSITIVE)
        return known & [room] if self.is_bounded else known

    @property
    def may_be_empty(self) -> bool:
        """Whether it has no room at some values of the parameters, as far as is known."""
        return bool(self.parameters) and self.is_bounded and self.known.sign(self.length) != 1

    @property
    def emptiness(self) -> Condition:
        """That it has no room."""
        return Condition(-self.length, NONNEGATIVE)

    @property
    def parameters(self) -> set[sp.Symbol]:
        return set(self.low.free_symbols | self.high.free_symbols)

    @property
    def inside(self) -> sp.Expr:
        """Some point of the piece, away from its ends where it can be."""
        if self.low.is_infinite:
            return sp.S.One if self.high.is_infinite else -Piece(self.x, -self.high, sp.oo).inside
        if self.discrete and self.is_bounded:
            return self.low
        point = (4 * self.low + 3 * self.high) / 7 if self.is_bounded else self.low + 1
        for digits in doubling(4, 64) if point.is_number and not point.is_Rational else ():
            short = sp.Rational(decimal(point, digits))  # signs are far quicker to prove at a fraction
            if (self.compare(short, self.low), self.compare(short, self.high)) == (1, -1):
                return short
        return point

    @property
    def event(self) -> sp.Basic:
        if self.x in dict(self.cell):
            return event_of(self.cell)
        if self.low == self.high:
            return event_of((*self.cell, (self.x, self.low)))
        above = self.low.is_infinite or self.x >= self.low
        return sp.And(event_of(self.cell), above, self.high.is_infinite or self.x <= self.high)

    @property
    def walls(self) -> list[Condition]:
        """That the trait is inside the piece."""
        room = NONNEGATIVE if self.discrete else POSITIVE
        ends = ((self.low, 1), (self.high, -1))
        return [Condition(side * (self.x - end), room) for end, side in ends if not end.is_infinite]

    def sign_of(self, formula: sp.Expr) -> int | None:
        """The sign of a formula inside the piece. One without parameters must have no zero there."""
        if not self.parameters and formula.free_symbols <= {self.x}:
            return decided(formula.xreplace({self.x: self.inside}))
        signs = self.signs_of(formula)
        return sum(signs) if len(signs - NULL) == 1 else None

    def signs_of(self, formula: sp.Expr) -> Signs:
        """The signs that a formula's form allows it inside the piece."""
        known, x = self.if_not_empty, self.x
        signs = (known & self.walls).signs(formula)
        if len(signs - NULL) > 1 and formula.is_polynomial(x) and not (slope := formula.diff(x)).has(x):
            values = [
                slope * sp.sign(end) if end.is_infinite else formula.xreplace({x: end})
                for end in (self.low, self.high)
            ]
            if self.walls and len((between := known.signs(values[0]) | known.signs(values[1])) - NULL) == 1:
                return signs & between
        return signs

    def compare(self, point: sp.Expr, end: sp.Expr) -> int | None:
        """The sign of `point - end`, given that the piece is not empty."""
        return -sign(end) if end.is_infinite else self.if_not_empty.sign(point - end)

    def cut(self, points: Sequence[sp.Expr]) -> list[Piece]:
        """The pieces between ascending points. An integer among them is a piece of its own in a series."""
        pieces, low = [], self.low
        for point in points:
            if not self.discrete:
                pieces.append(replace(self, low=low, high=point))
                low = point
                continue
            above = ceiling(point)
            pieces.append(replace(self, low=low, high=above - 1))
            low = above
            if sign(above - point) == 0:
                pieces.append(replace(self, low=above, high=above))
                low = above + 1
        pieces.append(replace(self, low=low))
        return [p for p in pieces if not (self.discrete and p.is_bounded and p.low > p.high)]


@dataclass(frozen=True)
class Plane:
    """All real values of several traits. Only quadratic exponents are integrated over it."""

    variables: tuple[sp.Symbol, ...]
    known: Conditions = NOTHING
    cell: Cell = ()
    discrete = False
    is_point = False
    is_bounded = False
    may_be_empty = False

    @property
    def parameters(self) -> set[sp.Symbol]:
        return set()

    @property
    def event(self) -> sp.Basic:
        return event_of(self.cell)


class Cut(NamedTuple):
    """That a linear formula is positive or, if the cut `is_closed`, not negative."""

    formula: sp.Expr
    is_closed: bool = False

    @property
    def condition(self) -> Condition:
        return Condition(self.formula, NONNEGATIVE if self.is_closed else POSITIVE)

    def excludes(self, value: arb) -> bool:
        return bool(value < 0 if self.is_closed else value <= 0)


@dataclass(frozen=True)
class Polytope:
    """The part of a box of several traits in which some linear `cuts` hold. It may be unbounded."""

    pieces: tuple[Piece, ...]
    cuts: tuple[Cut, ...] = ()
    known: Conditions = NOTHING
    cell: Cell = ()
    discrete = False
    is_point = False
    may_be_empty = False

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        return tuple(piece.x for piece in self.pieces)

    @property
    def is_bounded(self) -> bool:
        """Whether the box is."""
        return all(piece.is_bounded for piece in self.pieces)

    @property
    def parameters(self) -> set[sp.Symbol]:
        return {symbol for piece in self.pieces for symbol in piece.parameters}

    @property
    def event(self) -> sp.Basic:
        box = (piece.event for piece in self.pieces)
        return sp.And(event_of(self.cell), *box, *(cut.condition.relation for cut in self.cuts))

    @property
    def interior(self) -> Conditions:
        """What holds of the parameters and the traits, inside it."""
        return self.known & [
            *(wall for piece in self.pieces for wall in piece.walls),
            *(cut.condition for cut in self.cuts),
        ]

    def side(self, x: sp.Symbol) -> Piece:
        """The box's piece of one trait."""
        return replace(self.pieces[self.variables.index(x)], known=self.known)

    def with_side(self, piece: Piece) -> Polytope:
        own = replace(piece, known=NOTHING)
        return replace(self, pieces=tuple(own if p.x == own.x else p for p in self.pieces))


@dataclass(frozen=True)
class Joint:
    """The whole support of some traits that go together: those that are `listed` by their codes, and the rest."""

    listed: tuple[tuple[sp.Symbol, Formulas], ...]
    pieces: tuple[Piece, ...]
    known: Conditions = NOTHING
    cell: Cell = ()
    discrete = False
    is_point = False
    is_bounded = False
    may_be_empty = False
    event = sp.true

    @classmethod
    def of(cls, space: Space, axes: Sequence[int], known: Conditions, given: Formulas = ()) -> Joint:
        """A long run of integers is a series, unless the `given` formulas name most of its values."""
        listed, pieces = [], []
        named = Counter(x for equation in sp.Tuple(*given).atoms(sp.Eq) for x in equation.free_symbols)
        for axis in axes:
            trait, piece = space.traits[axis], Piece.of(space, axis)
            is_whole = trait.is_numeric and all(isinstance(value, int) for value in trait.values)
            if trait.support is not None or (
                is_whole and max(LISTED, 2 * named[piece.x]) < len(trait.values) == piece.length
            ):
                pieces.append(piece)
            else:
                listed.append((piece.x, codes(trait)))
        return cls(tuple(listed), tuple(pieces), known)

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        return *(x for x, _ in self.listed), *(piece.x for piece in self.pieces)

    @property
    def parameters(self) -> set[sp.Symbol]:
        return {symbol for piece in self.pieces for symbol in piece.parameters}

    def sections(self) -> Iterator[Piece | Polytope]:
        """The region over each cell. If every trait is listed, that is a single point."""
        names = ", ".join(str(x) for x, _ in self.listed)
        limits.check(math.prod(len(own) for _, own in self.listed), CELLS, f"cells of {names} go together")
        for cell in itertools.product(*([(x, code) for code in own] for x, own in self.listed)):
            if len(self.pieces) > 1:
                yield Polytope(self.pieces, (), self.known, cell)
            else:
                piece = self.pieces[0] if self.pieces else Piece(cell[0][0], sp.S.Zero, sp.S.Zero, True)
                yield replace(piece, known=self.known, cell=cell)


Support = Piece | Plane | Polytope | Joint


def cells_of(regions: Sequence[Support]) -> list[list[int]]:
    """The positions of the regions, grouped by the cell that they lie over."""
    groups: dict[Cell, list[int]] = {}
    for index, region in enumerate(regions):
        groups.setdefault(region.cell, []).append(index)
    return list(groups.values())


def ceiling(value: sp.Expr) -> sp.Integer:
    digits = int(math.log10(abs(int(decimal(value, 3))) + 1))
    limits.check(digits, EXACT_POWER, "digits are in a point at which the support is cut")
    guess = sp.floor(sp.Rational(decimal(value, 20 + digits)))
    return next(k for k in itertools.count(guess) if sign(k - value) >= 0) * sp.S.One
