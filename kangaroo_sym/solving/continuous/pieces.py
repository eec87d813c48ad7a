"""Supports, cut into pieces on each of which every formula of a problem is smooth."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cmp_to_key
from typing import Any

import sympy as sp
from sympy.core.relational import Relational

from kangaroo_sym import limits
from kangaroo_sym.errors import InputError, KangarooError
from kangaroo_sym.exact.balls import sign
from kangaroo_sym.exact.numbers import decimal, enclose
from kangaroo_sym.exact.scalars import normal
from kangaroo_sym.numeric.precision import doubling
from kangaroo_sym.probability.space import Space

PIECES = 200
EXACT_POWER = 1_000  # past which a power or a factorial of a number is left to ball arithmetic
SINGLE_TERMS = 16  # a run of at most so many integers is cut into single ones
_SWITCHES = (Relational, sp.Abs, sp.sign, sp.Heaviside, sp.Max, sp.Min, sp.floor, sp.ceiling)

Formulas = tuple[sp.Expr, ...]


def decided(value: sp.Expr) -> int | None:
    """The sign of a number, or of a formula whose symbols' assumptions settle it."""
    if value.is_number:
        return sign(value)
    value = normal(value)
    if value.is_number:
        return sign(value)
    value = value.xreplace(
        {s: sp.Symbol(s.name, real=True) for s in value.free_symbols if s.is_real is None and not s.is_Dummy}
    )
    return 1 if value.is_positive else -1 if value.is_negative else None


def hiding(algebra: Callable[[sp.Expr], Any], value: sp.Expr) -> Any:
    """`algebra(value)`, with functions and roots as plain symbols.

    SymPy's polynomials would take `exp(p/q)` for a power `p` of `exp(1/q)`, and stall on a long decimal.
    """
    parts = (p for p in value.atoms(sp.Function, sp.Pow) if not (p.is_Pow and p.exp.is_Integer))
    hidden = {
        p: sp.Dummy() for p in sp.ordered(parts) if p.free_symbols or not (p.is_Pow and p.exp is sp.S.Half)
    }
    return algebra(value.xreplace(hidden)).xreplace({symbol: part for part, symbol in hidden.items()})


@dataclass(frozen=True)
class Piece:
    """The values of `x` from `low` to `high`: all of them, or the integers, ends included."""

    x: sp.Symbol
    low: sp.Expr
    high: sp.Expr
    discrete: bool = False

    @classmethod
    def of(cls, space: Space, axis: int) -> Piece:
        """The support of a trait."""
        trait = space.traits[axis]
        support = trait.support
        if support is None:
            raise InputError(f"{trait.name} is finite and another trait is not: that mix is not supported.")
        if isinstance(support, sp.Range) and abs(support.step) != 1:
            raise InputError(f"a series in steps of {support.step} is not supported. Rescale {trait.name}.")
        return cls(space.symbol(trait.name), support.inf, support.sup, not isinstance(support, sp.Interval))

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
            end.is_finite and abs(end) > EXACT_POWER for end in (self.low, self.high)
        )

    @property
    def is_bounded(self) -> bool:
        return not (self.low.is_infinite or self.high.is_infinite)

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
        if self.low == self.high:
            return sp.Eq(self.x, self.low)
        above = self.low.is_infinite or self.x >= self.low
        return sp.And(above, self.high.is_infinite or self.x <= self.high)

    def sign_of(self, formula: sp.Expr) -> int | None:
        """The sign of a formula that has no zero inside the piece."""
        if self.is_bounded and self.parameters and not self.discrete:
            slope = formula.diff(self.x)
            for end, direction in ((self.low, 1), (self.high, -1)):
                if not slope.has(self.x) and (at_end := decided(formula.xreplace({self.x: end}))) is not None:
                    rising = decided(slope)
                    return at_end or (rising and rising * direction)
        return decided(formula.xreplace({self.x: self.inside}))

    def compare(self, point: sp.Expr, end: sp.Expr) -> int | None:
        """The sign of `point - end`, given that the piece is not empty."""
        if end.is_infinite:
            return -sign(end)
        side = decided(point - end)
        if side is None and self.is_bounded:
            return decided(sp.cancel((point - end) / (self.high - self.low)))
        return side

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
    discrete = False
    is_point = False
    is_bounded = False

    @property
    def parameters(self) -> set[sp.Symbol]:
        return set()


Region = Piece | Plane


def smooth_pieces(region: Region, formulas: Sequence[sp.Expr]) -> list[tuple[Region, Formulas]]:
    """Pieces of `region`, each with the branches that `formulas` take on it. The first is a weight."""
    if isinstance(region, Plane):
        return [(region, tuple(formulas))]
    found = list(itertools.islice(_resolve(region, tuple(formulas)), PIECES + 1))
    limits.check(len(found), PIECES, "or more smooth pieces")
    return found


def _resolve(piece: Piece, formulas: Formulas) -> Iterator[tuple[Region, Formulas]]:
    x = piece.x
    if piece.discrete and piece.is_bounded and piece.high - piece.low < SINGLE_TERMS and not piece.is_far:
        for k in map(sp.Integer, range(piece.low, piece.high + 1)):
            yield replace(piece, low=k, high=k), tuple(f.xreplace({x: k}) for f in formulas)
        return
    switches = {atom for formula in formulas for atom in formula.atoms(*_SWITCHES) if atom.has(x)}
    limits.check(len(switches), PIECES, "kinks and steps in the features")
    innermost = [s for s in switches if s.atoms(*_SWITCHES) & switches == {s}]
    if not innermost:
        parts = piece.cut(_within(piece, list(_singular_points(formulas, piece))))
        for part in parts:
            yield from _resolve(part, formulas) if parts[1:] else [(part, formulas)]
        return
    innermost.sort(key=sp.default_sort_key)
    if piece.parameters or any(switch.free_symbols - {x} for switch in innermost):
        del innermost[1:]  # points that depend on parameters cannot be put in order
    for part, branches in _overlay(piece, [list(_branches(switch, piece)) for switch in innermost]):
        chosen = dict(zip(innermost, branches))
        yield from _resolve(part, tuple(formula.xreplace(chosen) for formula in formulas))


def _overlay(
    piece: Piece, cuts: list[list[tuple[Piece, sp.Basic]]]
) -> Iterator[tuple[Piece, list[sp.Basic]]]:
    """The longest pieces on which none of several switches changes its branch."""
    runs = [
        [([*run][-1][0].high, branch) for branch, run in itertools.groupby(cut, lambda pair: pair[1])]
        for cut in cuts
    ]
    low = piece.low
    while runs[0]:
        high = min((run[0][0] for run in runs), key=cmp_to_key(_order))
        yield replace(piece, low=low, high=high), [run[0][1] for run in runs]
        runs = [run if _order(run[0][0], high) else run[1:] for run in runs]
        low = high + int(piece.discrete)


def _branches(switch: sp.Basic, piece: Piece) -> Iterator[tuple[Piece, sp.Basic]]:
    """The pieces on which a switch stays put, and what it amounts to on each."""
    if isinstance(switch, sp.floor | sp.ceiling):
        yield from _stairs(switch, piece)
        return
    first, *others = switch.args
    is_pair = isinstance(switch, Relational | sp.Max | sp.Min)
    for part, side in signs(first - others[0] if is_pair else first, piece):
        if isinstance(switch, Relational):
            yield part, switch.func(side, 0)
        elif is_pair:
            kept = first if (side > 0) == isinstance(switch, sp.Max) else others[0]
            yield part, switch.func(kept, *others[1:])
        else:
            yield part, side * first if isinstance(switch, sp.Abs) else switch.func(side, *others)


def _stairs(switch: sp.Expr, piece: Piece) -> Iterator[tuple[Piece, sp.Basic]]:
    inner, x = switch.args[0], piece.x
    if not piece.is_bounded or piece.parameters or not inner.diff(x).is_number:
        raise InputError(f"{switch} is supported only for a linear argument on a bounded interval.")
    levels = sorted(ceiling(inner.xreplace({x: end})) for end in (piece.low, piece.high))
    limits.check(int(levels[1] - levels[0]), PIECES, "smooth pieces")
    steps = [root for level in range(levels[0], levels[1] + 1) for root in _zeros(inner - level, piece)]
    for part in piece.cut(_within(piece, steps)):
        yield part, switch.xreplace({x: part.inside})


def signs(formula: sp.Expr, piece: Piece) -> list[tuple[Piece, int]]:
    """The pieces on which `formula` keeps one sign, with that sign."""
    slope = formula.diff(piece.x)
    if (formula.free_symbols - {piece.x} or piece.parameters) and not slope.has(piece.x):
        root, rising = -formula.xreplace({piece.x: 0}) / slope, decided(slope)
        if rising and not piece.discrete:
            above, below = piece.compare(root, piece.low), piece.compare(root, piece.high)
            if above in (-1, 0) or below in (0, 1):
                return [(piece, rising if above in (-1, 0) else -rising)]
            root = root if above else sp.Max(root, piece.low)  # then a piece may be empty, which adds nothing
            root = root if below else sp.Min(root, piece.high)
            return list(zip(piece.cut([root]), (-rising, rising)))
    sides = []
    if not (formula.free_symbols - {piece.x} or piece.parameters):
        bases = [p.base for p in formula.atoms(sp.Pow) if p.base.has(piece.x) and p.exp.is_negative]
        poles = [pole for base in bases for pole in _zeros(base, piece)]
        parts = piece.cut(_within(piece, _zeros(formula, piece) + poles))
        sides = [(part, side) for part in parts if (side := part.sign_of(formula)) is not None]
    if not sides:
        raise InputError(f"the sign of {formula} on the support depends on parameters. Give them values.")
    return sides


def _singular_points(formulas: Formulas, piece: Piece) -> Iterator[sp.Expr]:
    """The zeros of the weight and of what is under logarithms, roots and fraction bars, where known.

    One that is missed cannot give wrong digits: no integral across it can be proved.
    """
    whole = sp.Tuple(*formulas)
    powers = [p.base for p in whole.atoms(sp.Pow) if not (p.exp.is_Integer and p.exp > 0)]
    inner = [formulas[0], *powers, *(log.args[0] for log in whole.atoms(sp.log))]
    bases = {factor.as_base_exp()[0] for part in inner for factor in sp.Mul.make_args(part)}
    for base in sp.ordered(base for base in bases if base.has(piece.x)):
        with suppress(KangarooError):
            yield from _zeros(base, piece)


def _zeros(formula: sp.Expr, piece: Piece, level: sp.Expr = sp.S.Zero) -> list[sp.Expr]:
    """Points among which are all those where `formula` equals `level`. SymPy's `solveset` can lose some."""
    x, top = piece.x, sp.numer(sp.together(formula - level))
    if top.is_polynomial(x) and (roots := _polynomial_zeros(top, x)) is not None:
        return roots
    varying = [part for part in formula.args if part.has(x)]
    if formula.is_Mul and level == 0:
        return [root for factor in varying for root in _zeros(factor, piece)]
    if len(varying) == 1 and (levels := _preimages(formula, level, piece)) is not None:
        return [root for value in levels for root in _zeros(varying[0], piece, value)]
    raise InputError(f"the points where {formula} = {level} cannot be listed. State them as numbers.")


def _preimages(formula: sp.Expr, level: sp.Expr, piece: Piece) -> list[sp.Expr] | None:
    """The values of the one varying argument at which `formula` may equal `level`."""
    x, kind = piece.x, formula.func
    if (level.free_symbols | formula.free_symbols | piece.parameters) - {x}:
        return None
    if kind in (sp.Add, sp.Mul):
        constant = formula.as_independent(x)[0]
        return [level - constant if kind is sp.Add else level / constant]
    if kind is sp.exp or (kind is sp.Pow and formula.exp.has(x)):
        return [sp.log(level) / sp.log(formula.as_base_exp()[0])] if sign(level) > 0 else []
    if kind is sp.Pow:
        size = (sign(level) * level) ** (1 / formula.exp) if sign(level) else sp.S.Zero
        return [size, -size] if formula.exp.is_Integer else [size]
    if kind in (sp.sin, sp.cos):
        if sign(level**2 - 1) > 0:
            return []
        rate = formula.args[0].diff(x)
        if not (piece.is_bounded and rate.is_number):
            return None
        ends = sorted(
            ceiling(formula.args[0].xreplace({x: end}) / (2 * sp.pi)) for end in (piece.low, piece.high)
        )
        limits.check(int(ends[1] - ends[0]), PIECES, "smooth pieces")
        angles = (
            (sp.acos(level), -sp.acos(level)) if kind is sp.cos else (sp.asin(level), sp.pi - sp.asin(level))
        )
        return [angle + 2 * sp.pi * turn for turn in range(ends[0] - 2, ends[1] + 2) for angle in angles]
    if kind in (sp.atan, sp.tanh) and sign(level**2 - kind(sp.oo) ** 2) >= 0:
        return []
    inverse = {sp.log: sp.exp, sp.atan: sp.tan, sp.tanh: sp.atanh, sp.sinh: sp.asinh}.get(kind)
    return inverse and [inverse(level)]


def _polynomial_zeros(polynomial: sp.Expr, x: sp.Symbol) -> list[sp.Expr] | None:
    """All real zeros, or None if they cannot be written."""
    roots = []
    for factor in (part.as_base_exp()[0] for part in sp.Mul.make_args(hiding(sp.factor, polynomial))):
        if not factor.has(x):
            continue
        coefficients = hiding(lambda f: sp.Tuple(*sp.Poly(f, x).all_coeffs()), factor)
        *higher, b, c = coefficients
        if not higher:
            roots.append(-c / b)
        elif not higher[1:] and (side := decided(spread := b * b - 4 * higher[0] * c)) is not None:
            roots += [(s * sp.sqrt(spread) - b) / (2 * higher[0]) for s in (-1, 1) if side >= 0]
        elif all(coefficient.is_Rational for coefficient in coefficients):
            roots += sp.Poly(factor, x).real_roots()
        else:
            return None
    return roots


def _within(piece: Piece, points: Sequence[sp.Expr]) -> list[sp.Expr]:
    """Those of `points` that are known to cut the piece, in ascending order."""
    kept: list[sp.Expr] = []
    for point in points:
        sides = piece.compare(point, piece.low), piece.compare(point, piece.high)
        cuts = sides == (1, -1) or (piece.discrete and sides in ((0, -1), (1, 0)))
        if cuts and (point.is_number or not piece.discrete) and all(decided(point - other) for other in kept):
            kept.append(point)
    return sorted(kept, key=cmp_to_key(_order))


def _order(first: sp.Expr, second: sp.Expr) -> int:
    return 0 if first == second else decided(first - second) or 0


def ceiling(value: sp.Expr) -> sp.Integer:
    digits = int(math.log10(abs(int(enclose(value, 3)[0])) + 1))
    limits.check(digits, EXACT_POWER, "digits are in a point at which the support is cut")
    guess = sp.ceiling(enclose(value, 60 + digits)[0])
    return next(k for k in itertools.count(guess) if sign(k - value) >= 0) * sp.S.One
