"""Curves of distributions, and their lengths in the Fisher metric."""

from __future__ import annotations

import itertools
import math
import uuid
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, cast

import sympy as sp
from flint import arb, fmpq

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.domains.cells.member_laws import WrittenMember
from kangaroo_sym.domains.line.fitting.inversion import log_derivative
from kangaroo_sym.domains.line.growth.charts import is_regular
from kangaroo_sym.domains.line.law import Density
from kangaroo_sym.domains.line.supports.cutting import smooth_pieces
from kangaroo_sym.domains.line.supports.pieces import Formulas, Piece
from kangaroo_sym.domains.line.supports.terms import ONE
from kangaroo_sym.domains.line.supports.zeros import within
from kangaroo_sym.domains.waiting.function import Waiting
from kangaroo_sym.errors import InfeasibleError, InputError, UnsupportedError
from kangaroo_sym.exact.forms.generators import kinks
from kangaroo_sym.exact.linear.scalars import expression
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.exact.numbers.programs import Variance
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.geometry.arc_length import Stretch, arc_length, proved_length
from kangaroo_sym.geometry.family import Family
from kangaroo_sym.geometry.metric import Metric
from kangaroo_sym.geometry.sampling import Sample, U, length_from_points, squared_speed
from kangaroo_sym.geometry.segments import segment_sum
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.probability.distribution import Distribution, as_distribution
from kangaroo_sym.probability.finite_laws import FiniteLaw
from kangaroo_sym.progress import progress

SEGMENTS = 100_000
# Beside a pole, or where they wrap around.
_CAN_JUMP = (sp.atan, sp.acot, sp.tanh, sp.coth, sp.erf, sp.erfc, sp.exp, sp.frac, sp.Mod)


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
        return self._length

    def segment_sum(self, family: Family, segments: int = 128) -> sp.Expr:
        """The sum of `sqrt(Δλ · G Δλ)` over equal steps of the parameter, with `G` at each step's start.

        The multipliers `λ` at each point are those that give the family's features the means they have there.
        """
        if not isinstance(segments, int) or isinstance(segments, bool) or segments < 1:
            raise InputError(f"segments must be a positive whole number, not {segments!r}.")
        if not isinstance(family, Family) or not family._is_dually_flat:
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
    def _length(self) -> sp.Expr:
        speeds = self._speeds()
        identity = fingerprint(self._identity, speeds and [square for _, square in speeds])
        return arc_length(
            identity,
            partial(proved_length, speeds) if speeds else None,
            self._estimate if self._law else None,
        )

    @property
    def _law(self) -> FiniteLaw | bool:
        """The cells as formulas. True for a function, whose points have cells if they can be measured at all."""
        return callable(self.points) or (isinstance(self.points.law, FiniteLaw) and self.points.law)

    @cached
    def _pieces(self) -> list[Piece]:
        """The stretches between the corners, as shares of the way."""
        whole = Piece(U, sp.S.Zero, sp.S.One)
        return whole.cut(
            within(whole, [(corner - self.start) / (self.end - self.start) for corner in self.corners])
        )

    @cached
    def _stretches(self) -> list[tuple[Piece, Formulas]] | None:
        """The smooth pieces, each with its cells. None if those are no formulas, or their kinks are not known."""
        if not isinstance(law := self._law, FiniteLaw):
            return None
        stretches = self._smooth(sp.Tuple(*map(expression, law.cells.flat)))
        for piece, own in stretches or ():
            for u in (piece.low, piece.inside, piece.high):
                cells = Sample(own, u).balls(
                    100 if sp.Tuple(*own).has(ImplicitNumber) else 1000
                )  # refuses a negative cell
                if u == piece.inside and not all(cell.is_finite() for cell in cells):
                    raise InputError("the curve leaves the distributions: a cell is not real on part of it.")
        return stretches

    def _smooth(self, formulas: sp.Tuple) -> list[tuple[Piece, Formulas]] | None:
        """The pieces on which formulas in the parameter are smooth, if those are known. Refuses a jump."""
        if formulas.has(Waiting):
            return None
        formulas = formulas.xreplace(self._place)
        stretches = [(piece, tuple(formulas)) for piece in self._pieces]
        if kinks(formulas) or formulas.has(*_CAN_JUMP):
            try:
                found = [part for piece in self._pieces for part in smooth_pieces(piece, (ONE, *formulas))]
            except UnsupportedError:
                return None
            stretches = [(cast(Piece, piece), own[1:]) for piece, own in found]
        if any(
            _jumps(piece.high, before, after) for (piece, before), (_, after) in itertools.pairwise(stretches)
        ):
            raise InputError("the curve jumps, so it has no length.")
        return stretches

    def _speeds(self) -> list[Stretch] | None:
        """The square of the speed, where it is a formula and the cells are proved to stay positive."""
        if not self._law:
            self(self.start), self(self.end)  # refuses an end that is no density
            law = cast(Density, self.points.law)
            moving = sp.Tuple(*_free_of(law.weight, law.variables))
            if (
                self._smooth(
                    moving.replace(lambda part: isinstance(part, Waiting), lambda w: sp.Add(*w.args))
                )
                is None
            ):
                raise UnsupportedError("it is not known whether this curve is continuous.")
            square = Metric.fisher(self.points, [self.parameter]).matrix[0] * (self.end - self.start) ** 2
            if square.has(sp.Integral, sp.Sum):
                raise UnsupportedError(
                    "the speed of this curve has no closed form, so its length is not supported."
                )
            return [(piece, square.xreplace(self._place)) for piece in self._pieces]
        if not callable(self.points) and (square := self._tilting_speed()) is not None:
            return [(piece, square) for piece in self._pieces]
        moving = [(piece, [cell for cell in cells if cell.has(U)]) for piece, cells in self._stretches or ()]
        if not moving or not all(
            is_regular(piece, (ONE, *(sp.log(cell, evaluate=False) for cell in cells)))
            for piece, cells in moving
        ):
            return None
        return [(piece, squared_speed(cells)) for piece, cells in moving]

    def _estimate(self, bits: int) -> arb:
        if self._stretches is None:
            lengths = [length_from_points(self._law_at, piece, bits) for piece in self._pieces]
        else:
            lengths = [
                length_from_points(partial(Sample, cells), piece, bits) for piece, cells in self._stretches
            ]
        with precision(bits + 32):
            return sum(lengths, arb(0))

    def _law_at(self, u: sp.Expr) -> FiniteLaw:
        return self._at(u).finite_law("a length from sampled points")

    def _tilting_speed(self) -> sp.Expr | None:
        """Where multipliers are linear in U, the squared speed is the variance of the slopes of the exponents."""
        law = self.points.law
        if not isinstance(law, WrittenMember) or any(
            x.diff(self.parameter).free_symbols for x in law.multipliers
        ):
            return None
        terms = sp.Add.make_args(law.total_weight.xreplace(self._place))
        pairs = [(sp.expand_mul(log_derivative(term, U)), term.xreplace({U: sp.S.Zero})) for term in terms]
        return Variance(U, *itertools.starmap(sp.Tuple, zip(*pairs))) if len(dict(pairs)) > 1 else None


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


def _jumps(place: sp.Expr, before: Formulas, after: Formulas) -> bool:
    """Where a formula has no value, such as `atan(1/t)` at 0, its values on either side must be very near."""
    with precision(2000):
        for a, b in zip(before, after):
            u, step = ball(place), arb(2) ** -1000
            if not (gap := ball(a, {U: u}) - ball(b, {U: u})).is_finite():
                gap = ball(a, {U: u - step}) - ball(b, {U: u + step}) + arb(0, 2.0**-100)
            if not gap.contains(0):
                return True
    return False


def _free_of(formula: sp.Basic, variables: Sequence[sp.Symbol]) -> Iterator[sp.Expr]:
    """The largest parts of a formula that hold no variable."""
    if isinstance(formula, sp.Expr) and not formula.has(*variables):
        yield formula
    else:
        for part in formula.args:
            yield from _free_of(part, variables)
