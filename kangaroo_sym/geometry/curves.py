"""Curves of distributions, and their lengths in the Fisher metric."""

from __future__ import annotations

import itertools
import math
import uuid
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import sympy as sp
from flint import arb, fmpq
from sympy.core.relational import Relational

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.domains.waiting import Waiting
from kangaroo_sym.errors import InfeasibleError, InputError, LimitError, PrecisionError
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.linear.scalars import expression
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber, decimal
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.digits import accurate, sign
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.exact.numbers.reading import rational, read_number
from kangaroo_sym.geometry.arc_length import Sample, U, proved_length, sampled_length, squared_speed
from kangaroo_sym.geometry.families.member_laws import WrittenMember
from kangaroo_sym.geometry.family import Family
from kangaroo_sym.geometry.metric import Metric
from kangaroo_sym.geometry.segments import segment_sum
from kangaroo_sym.numeric.precision import bits_for, precision
from kangaroo_sym.numeric.refinable import Refinable
from kangaroo_sym.probability.distribution import Distribution, as_distribution
from kangaroo_sym.probability.laws import FiniteLaw
from kangaroo_sym.progress import progress

SEGMENTS = 100_000
LENGTH_DIGITS = 200
_TILTING_TERMS = 1_000
_FIRST_BITS = 62  # enough for a float, so that most lengths take one quadrature

Formula = tuple[sp.Expr, tuple[sp.Expr, ...]]  # the square of the speed, and the cells that move, in U


class Curve(Lazy, Shown):
    """The distributions that `points` gives as its parameter runs from `start` to `end`.

    `points` is a distribution, or a list of cells, with one parameter; or it is a function from a number to a
    distribution, such as a geodesic. `corners` are places where the curve may turn sharply.

    >>> t = sp.Symbol("t")
    >>> Curve([t, 1 - t]).length().evalf(20)
    3.1415926535897932385
    """

    def __init__(self, points: Any, start: Any = 0, end: Any = 1, *, corners: Iterable[Any] = ()) -> None:
        self.points = points if callable(points) else as_distribution(points)
        self.parameter = None if callable(points) else _only_parameter(self.points)
        if isinstance(corners, str) or not isinstance(corners, Iterable):
            raise InputError(f"corners must be a list of places, not {corners!r:.60}.")
        self.start, self.end, *self.corners = map(_place, (start, end, *corners))
        self._identity = uuid.uuid4().hex  # a function cannot be fingerprinted
        self.space = (self._point(self.start) if callable(points) else self.points).space
        for corner in self.corners:
            self._require_inside(corner)

    def __call__(self, t: Any) -> Distribution:
        t = read_number(t)
        self._require_inside(t)
        return as_distribution(self._point(t), self.space)

    def length(self) -> sp.Expr:
        """The integral of the Fisher speed.

        For a formula the digits are proved wherever ball arithmetic can follow it. Otherwise two of mpmath's
        rules confirm them, and the number has `proved=False`.
        """
        if sign(self.end - self.start) == 0 or (not callable(self.points) and self.parameter is None):
            return sp.S.Zero
        self._length(_FIRST_BITS)  # so that a failure comes now, and not when the number is printed
        identity = fingerprint(self._identity, self._formulas, rigorous=self._is_proved)
        return ImplicitNumber(identity, self._length)

    def segment_sum(self, family: Family, segments: int = 128) -> sp.Expr:
        """The sum of `sqrt(Δλ · G Δλ)` over equal steps of the parameter, with `G` at each step's start.

        The multipliers `λ` at each point are those that give the family's features the means they have there.
        """
        if not isinstance(segments, int) or isinstance(segments, bool) or segments < 1:
            raise InputError(f"segments must be a positive whole number, not {segments!r}.")
        if not isinstance(family, Family):
            raise InputError(f"a segment sum is taken in a Family, not in {family!r:.60}.")
        self.space.require_finite("a segment sum")
        limits.check(segments, SEGMENTS, "segments")
        limits.check(segments * math.prod(self.space.shape), limits.CELLS, "cells along the curve")
        as_distribution(self(self.start), family.space)  # refuses another space
        shares = progress(range(segments + 1), "Lagrange solves")
        return segment_sum(family, (self._at(fmpq(k, segments)).finite_law("") for k in shares))

    def layout(self, style: Style) -> str:
        name = "t" if self.parameter is None else self.parameter
        ends = style(self.start) + style.pick(" to ", r"\text{ to }") + style(self.end)
        span = style(name) + style.pick(" from ", r"\text{ from }") + ends
        return style.lines([style("a curve" if callable(self.points) else self.points), span])

    def _require_inside(self, t: sp.Expr) -> None:
        if t.is_number and sign(t - self.start) * sign(t - self.end) > 0:
            raise InputError(f"the curve runs from {self.start} to {self.end}, so there is no point at {t}.")

    def _point(self, t: sp.Expr) -> Distribution:
        if not callable(self.points):
            try:
                return self.points if self.parameter is None else self.points.subs(self.parameter, t)
            except InfeasibleError as error:
                raise InputError(f"the curve leaves the distributions: {error}") from None
        point = as_distribution(self.points(t))
        if t.is_number and point.free_symbols:
            raise InputError(f"the point at {t} has parameters: {_names(point.free_symbols)}.")
        return point

    def _at(self, u: Any) -> Distribution:
        """The point at a share `u` of the way."""
        return as_distribution(self._point(self.start + (self.end - self.start) * expression(u)), self.space)

    @property
    def _place(self) -> dict[Any, sp.Expr]:
        return {self.parameter: self.start + (self.end - self.start) * U}

    @cached
    def _cells(self) -> list[sp.Expr]:
        """The cells as formulas in U, with every kink made a `Piecewise`."""
        cells = (expression(cell).xreplace(self._place) for cell in self.points.finite_law("").cells.flat)
        return [c.rewrite(sp.Piecewise) if c.has(sp.Abs, sp.Max, sp.Min) else c for c in cells]

    @cached
    def _switches(self) -> set[sp.Expr] | None:
        """Where a formula can change its piece. None if that is unknown, or the cells are no formulas."""
        if callable(self.points) or not self.space.is_finite:
            return None
        if any(expression(cell).has(Waiting) for cell in self.points.finite_law("").cells.flat):
            return None
        found = set()
        for relation in set().union(*(cell.atoms(Relational) for cell in self._cells)):
            for part in sp.together(relation.lhs - relation.rhs).as_numer_denom():
                polynomial = part.as_poly(U)
                if polynomial is None or not all(c.is_Rational for c in polynomial.coeffs()):
                    return None
                found |= {root for root in polynomial.real_roots() if sign(root) > 0 > sign(root - 1)}
        return found

    @cached
    def _pieces(self) -> list[tuple[sp.Expr, sp.Expr]]:
        """The smooth stretches, as shares of the way."""
        corners = {(corner - self.start) / (self.end - self.start) for corner in self.corners}
        stops = {sp.S.Zero, sp.S.One} | corners | (self._switches or set())
        return list(itertools.pairwise(sorted(stops, key=lambda stop: decimal(stop, 300))))

    @cached
    def _stretches(self) -> list[list[sp.Expr]]:
        """The cells on each stretch, in a U of its own."""
        stretches = [[_stretch(cell, low, high) for cell in self._cells] for low, high in self._pieces]
        for cells, half in itertools.product(stretches, range(3)):
            Sample(cells, fmpq(half, 2)).balls(1000)  # refuses a negative cell
        if any(_jumps(before, after) for before, after in itertools.pairwise(stretches)):
            raise InputError("the curve jumps, so it has no length.")
        return stretches

    @cached
    def _formulas(self) -> list[Formula] | None:
        """A formula for each stretch, in a U of its own."""
        if callable(self.points):
            return None
        if not self.space.is_finite:
            self(self.start), self(self.end)  # refuses an end that is no density
            square = Metric.fisher(self.points, [self.parameter]).matrix[0] * (self.end - self.start) ** 2
            return [(square.xreplace(self._place), ())]
        if (square := self._tilting_speed()) is not None:
            return [(square, ())]
        if self._switches is None:
            return None
        moving = (tuple(cell for cell in cells if cell.has(U)) for cells in self._stretches)
        return [(squared_speed(cells), cells) for cells in moving if cells]

    def _tilting_speed(self) -> sp.Expr | None:
        """Where multipliers are linear in U, the squared speed is `(log Z)''`, which need not cancel in balls."""
        law = self.points.law
        if not isinstance(law, WrittenMember) or any(
            x.diff(self.parameter).free_symbols for x in law.multipliers
        ):
            return None
        total = law.total_weight.xreplace(self._place)
        try:
            field = Field([total], [U], order=2, terms=_TILTING_TERMS)
            z = field(total)
            above = z.diff(0).diff(0) * z - z.diff(0) ** 2
        except LimitError:
            return None
        return field.expression(above) / total**2 if above else None

    @cached
    def _is_proved(self) -> bool:
        length = self._proof(_FIRST_BITS)
        if length is not None:
            self._best.at(_FIRST_BITS, lambda _: length)
        return length is not None

    @cached
    def _best(self) -> Refinable[arb]:
        return Refinable(reached=lambda length: length.rel_accuracy_bits() + 3)

    def _proof(self, bits: int) -> arb | None:
        if self._formulas is None:
            return None
        total = arb(0)
        for formula in self._formulas:
            if (length := proved_length(*formula, bits)) is None:
                return None
            with precision(bits + 32):
                total += length
        return total

    def _length(self, bits: int) -> arb:
        bits = max(bits - 12, _FIRST_BITS)  # callers add 16 bits for rounding errors, which do not arise here
        if bits > bits_for(LENGTH_DIGITS + 10):
            raise LimitError(f"the length of a curve is computed to at most {LENGTH_DIGITS} digits.")
        return self._best.at(bits, self._proved_again if self._is_proved else self._estimate)

    def _proved_again(self, bits: int) -> arb:
        if (length := self._proof(bits)) is None:
            raise PrecisionError("so many digits of this length could not be proved.")
        return length

    def _estimate(self, bits: int) -> arb:
        def law_at(low: sp.Expr, high: sp.Expr, u: fmpq) -> FiniteLaw:
            return self._at(low + (high - low) * rational(u)).finite_law("a length from sampled points")

        if self._formulas and not self.space.is_finite:
            return accurate(Metric([[self._formulas[0][0]]], [U]).distance(0, 1), bits)
        if self._switches is None:
            lengths = [sampled_length(partial(law_at, *piece), bits) for piece in self._pieces]
        else:
            lengths = [sampled_length(partial(Sample, cells), bits) for cells in self._stretches]
        with precision(bits + 32):
            return sum(lengths, arb(0))


def _names(symbols: Iterable[sp.Symbol]) -> str:
    return ", ".join(sorted(symbol.name for symbol in symbols))


def _only_parameter(points: Distribution) -> sp.Symbol | None:
    symbols = points.free_symbols
    if len(symbols) > 1:
        raise InputError(
            f"a curve has one parameter, not {_names(symbols)}. Give the others values with subs."
        )
    return symbols.pop() if symbols else None


def _place(value: Any) -> sp.Expr:
    place = read_number(value)
    if not place.is_number:
        raise InputError(f"a curve's ends and corners must be numbers, not {place}.")
    return place


def _stretch(cell: sp.Expr, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """The piece of `cell` that holds from `low` to `high`, with U running over that stretch alone."""
    pieces = {}
    for relation in cell.atoms(Relational):
        side = sign((relation.lhs - relation.rhs).xreplace({U: (low + high) / 2}))
        pieces[relation] = relation.func(side, 0)
    return cell.xreplace(pieces).xreplace({U: low + (high - low) * U})


def _jumps(before: Sequence[sp.Expr], after: Sequence[sp.Expr]) -> bool:
    with precision(2000):
        return not all(ball(a, {U: arb(1)}).overlaps(ball(b, {U: arb(0)})) for a, b in zip(before, after))
