"""The geometry of all distributions on a finite space.

Square roots take the simplex to the unit sphere, and the Fisher metric to 4 times the round one. Distances
are therefore angles, and geodesics are arcs of great circles.
"""

from __future__ import annotations

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, fmpq

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.forms.shortening import as_cell, tidy
from kangaroo_sym.exact.linear.scalars import entrywise, expression, is_rational, objects
from kangaroo_sym.exact.numbers.algebraic import square_root
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber, trusted
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.geometry import sphere
from kangaroo_sym.geometry.geodesics.differences import may_be_small
from kangaroo_sym.geometry.geodesics.paths import read_time
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.numeric.refinable import Refinable
from kangaroo_sym.probability.distribution import Distribution, as_distribution, as_pair
from kangaroo_sym.probability.finite_laws import FiniteLaw, Table
from kangaroo_sym.probability.implicit import ImplicitLaw
from kangaroo_sym.probability.matrices import ShortMatrix

WRITTEN_ROOTS = 100  # distinct square roots, past which an angle is an implicit number and not a formula
EXPANSION_ORDER = 100
_SHORT_ARC = 1e-3  # 1 less the cosine, below which an arc cosine in floats would lose three digits


def bhattacharyya_angle(p: Any, q: Any) -> sp.Expr:
    """The angle between the square roots of two distributions: `acos` of the sum of `sqrt(p * q)`.

    >>> bhattacharyya_angle([1, 0], [0.5, 0.5])
    pi/4
    """
    return _multiple_of_angle(1, p, q)


def _multiple_of_angle(multiple: int, p: Any, q: Any) -> sp.Expr:
    p, q = as_pair(p, q)
    if isinstance(p.law, FiniteLaw):
        path = Geodesic(p, q, "an angle")
        return path.finish(multiple * path.angle)
    log = presented(p.law.log_overlap(q.law, sp.S.Half), p.known & q.known)
    return (p if p.digits else q).finish(multiple * sp.acos(presented(sp.exp(log))))


def fisher_distance(p: Any, q: Any) -> sp.Expr:
    """The length in radians of the shortest path through all distributions: twice the Bhattacharyya angle.

    >>> fisher_distance([0, 0, 1, 0], [0.25, 0.25, 0.25, 0.25])
    2*pi/3
    """
    return _multiple_of_angle(2, p, q)


def geodesic(p: Any, q: Any) -> Geodesic:
    """The shortest path from `p` at 0 to `q` at 1, at constant speed.

    >>> geodesic([1, 0], [0, 1])("1/3").probabilities
    (3/4, 1/4)
    """
    return Geodesic(p, q, "a geodesic of the simplex")


def square_root_embedding(p: Any) -> sp.ImmutableMatrix:
    """The column of the square roots of the cells, a point on the unit sphere."""
    p = as_distribution(p)
    cells = p.finite_law("the square-root embedding").cells
    return ShortMatrix([p.finish(_root(cell)) for cell in cells.flat])


def kl_expansion(p: Any, q: Any, order: int = 2) -> sp.Expr:
    """The Taylor polynomial of `kl_divergence(p, q)` in `dp = q - p`, in nats.

    At order 2 it is the sum of `dp**2 / (2 * p)`, half the Fisher line element. Mass that `q` puts where `p`
    has none counts at first order.

    >>> kl_expansion([0.5, 0.5], [0.51, 0.49])
    1/5000
    """
    if not isinstance(order, int) or isinstance(order, bool) or order < 1:
        raise InputError(f"order must be a positive whole number, not {order!r}.")
    limits.check(order, EXPANSION_ORDER, "is the order asked for")
    p, q = as_pair(p, q)
    first, second = (one.finite_law("the expansion of KL") for one in (p, q))
    if _coincide(first, second):
        value = sp.S.Zero
    elif (pairs := _distinct_pairs(first, second)) is None:
        identity = fingerprint("KL expansion", first.identity, second.identity, order)
        compute = partial(_expansion_ball, first, second, order)
        value = ImplicitNumber(identity, compute)
    else:
        outside = tidy(sum(count * b for (a, b), count in pairs.items() if a == 0))
        terms = (count * _taylor(a, tidy(b - a), order) for (a, b), count in pairs.items() if a != 0)
        value = sp.Add(expression(outside), *map(expression, terms))
    return (p if p.digits else q).finish(value)


class Geodesic(Lazy, Shown):
    """An arc of a great circle. Call it with a number in [0, 1], or with a symbol, for a `Distribution`."""

    def __init__(self, p: Any, q: Any, what: str) -> None:
        self.start, self.end = as_pair(p, q)
        self.laws = self.start.finite_law(what), self.end.finite_law(what)
        self.space, self.digits = self.start.space, self.start.digits or self.end.digits

    def __call__(self, t: Any) -> Distribution:
        return Distribution.of(self.law_at(read_time(t)), self.space, self.digits)

    def length(self) -> sp.Expr:
        """The Fisher distance between the ends."""
        return self.finish(2 * self.angle)

    def finish(self, value: sp.Expr) -> sp.Expr:
        return (self.start if self.start.digits else self.end).finish(value)

    @cached
    def is_point(self) -> bool:
        return _coincide(*self.laws)

    @cached
    def cosine(self) -> sp.Expr | None:
        """The sum of `sqrt(p * q)`, where that is short enough to be written out."""
        p, q = self.laws
        if not (p.support & q.support).any():
            return sp.S.Zero
        pairs = _distinct_pairs(p, q)
        return None if pairs is None else sp.Add(*(n * _mean_root(a, b) for (a, b), n in pairs.items()))

    @cached
    def _is_short(self) -> bool:
        """Whether the cosine may be so near 1 that the angle is better written by its chord."""
        return self.cosine is not None and may_be_small(1 - self.cosine, _SHORT_ARC)

    @cached
    def angle(self) -> sp.Expr:
        if self.is_point:
            return sp.S.Zero
        if self._is_short:
            pairs = _distinct_pairs(*self.laws)
            assert pairs is not None
            return 2 * sp.asin(sp.sqrt(sp.Add(*(n * _squared_gap(a, b) for (a, b), n in pairs.items()))) / 2)
        if self.cosine is not None:
            return sp.acos(self.cosine)
        identity = fingerprint("distance", sorted(law.identity for law in self.laws))
        return ImplicitNumber(identity, partial(sphere.distance, *self.laws)) / 2

    def law_at(self, t: sp.Expr) -> FiniteLaw:
        if t == 0 or t == 1 or self.is_point:
            return self.laws[t == 1]
        if t.free_symbols or any(law.parameters for law in self.laws):
            return _SymbolicPoint(self, t)
        point = _Point(self, t)
        if self._has_simple_cells(t):
            return Table(entrywise(tidy, point.cells))
        return point

    def _has_simple_cells(self, t: sp.Expr) -> bool:
        """Whether the cells at `t` hold only radicals, and so few that they can be multiplied out."""
        if not t.is_Rational or t.q > 12 or self.cosine is None or self.laws[0].support.size > WRITTEN_ROOTS:
            return False
        parts = sp.Tuple(self.cosine, *self.weights(t))
        return (
            all(is_rational(law.cells) for law in self.laws)
            and not parts.has(sp.Function)
            and sum(not power.exp.is_Integer for power in parts.atoms(sp.Pow)) <= 2
        )

    def weights(self, t: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        """The weights of `p`, `q` and `sqrt(p * q)` in the square of the point at `t` on the sphere."""
        cosine = sp.cos(self.angle) if self.cosine is None else self.cosine
        if t is sp.S.Half:
            weight = 1 / (2 + 2 * cosine)
            return weight, weight, 2 * weight
        angle = trusted(self.angle)
        a, b = sp.sin((1 - t) * angle), sp.sin(t * angle)
        scale = sp.sin(angle) ** -2 if self._is_short else 1 / trusted(1 - cosine**2)
        return a**2 * scale, b**2 * scale, 2 * a * b * scale

    def sphere(self, bits: int) -> tuple[np.ndarray, np.ndarray, arb]:
        """The two ends on the sphere and the angle between them, as balls."""
        return self._spheres.at(bits, self._on_the_sphere)

    def _on_the_sphere(self, bits: int) -> tuple[np.ndarray, np.ndarray, arb]:
        ends = [sphere.roots(law, bits) for law in self.laws]
        with precision(bits + sphere.GUARD_BITS):
            return ends[0], ends[1], sphere.angle(*ends)

    @cached
    def _spheres(self) -> Refinable[tuple[np.ndarray, np.ndarray, arb]]:
        return Refinable()

    def layout(self, style: Style) -> str:
        return style.lines([style("geodesic from"), style(self.start), style("to"), style(self.end)])


class _Point(ImplicitLaw):
    """A point on an arc. Its cells are formulas if the angle is one; sums over them are taken in balls."""

    def __init__(self, path: Geodesic, t: sp.Expr) -> None:
        p, q = path.laws
        self.path, self.t, self.shape, self.support = path, t, p.shape, p.support | q.support

    @cached
    def identity(self) -> Identity:
        shares = (fingerprint(share) for share in (1 - self.t, self.t))
        return fingerprint(sorted(zip((law.identity for law in self.path.laws), shares)))

    @cached
    def _weights(self) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        return self.path.weights(self.t)

    def cell(self, index: tuple[int, ...]) -> Any:
        if self.path.cosine is None or any(law.is_implicit for law in self.path.laws):
            return super().cell(index)
        return _blend(self._weights, *(law.cell(index) for law in self.path.laws))

    def compute_balls(self, bits: int) -> np.ndarray:
        first, second, angle = self.path.sphere(bits)
        with precision(bits + sphere.GUARD_BITS):
            # sin(t * angle) / sin(angle), in a form that holds as the angle goes to 0
            a, b = (t * (t * angle).sinc() / angle.sinc() for t in map(ball, (1 - self.t, self.t)))
            point = first * a + second * b
            return (point * point).reshape(self.shape)


class _SymbolicPoint(Table):
    """A point on an arc whose place or ends have parameters."""

    def __init__(self, path: Geodesic, t: sp.Expr) -> None:
        p, q = path.laws
        weights = path.weights(t)
        super().__init__(objects(map(partial(_blend, weights), p.cells.flat, q.cells.flat)).reshape(p.shape))
        self.path, self.t = path, t

    def subs(self, values: dict[sp.Symbol, sp.Expr]) -> FiniteLaw:
        """The path is built again, because the formula is 0/0 where the ends come to coincide."""
        ends = [Distribution.of(law.subs(values), self.path.space) for law in self.path.laws]
        return geodesic(*ends)(self.t.subs(values, simultaneous=True)).finite_law("")


def _blend(weights: tuple[sp.Expr, ...], p: Any, q: Any) -> Any:
    terms = expression(p), expression(q), _mean_root(p, q)
    return as_cell(sp.Add(*(weight * term for weight, term in zip(weights, terms))))


def _root(cell: Any) -> sp.Expr:
    return square_root(cell) if isinstance(cell, fmpq) else sp.sqrt(trusted(cell))


def _mean_root(p: Any, q: Any) -> sp.Expr:
    """`sqrt(p * q)` for two cells, which are not negative."""
    if p == q:
        return expression(p)
    if isinstance(p, fmpq) and isinstance(q, fmpq):
        return square_root(p * q)
    return sp.sqrt(trusted(expression(p)) * trusted(expression(q)))


def _squared_gap(p: Any, q: Any) -> sp.Expr:
    """`(sqrt(p) - sqrt(q))**2`, with no difference of roots."""
    if p == 0 or q == 0:
        return expression(p) + expression(q)
    return trusted(expression(p) - expression(q)) ** 2 / (_root(p) + _root(q)) ** 2


def _coincide(p: FiniteLaw, q: FiniteLaw) -> bool:
    if p is q or p.is_implicit or q.is_implicit:
        return p is q or p.identity == q.identity
    return all(a == b or tidy(a - b) == 0 for a, b in zip(p.cells.flat, q.cells.flat))


def _distinct_pairs(p: FiniteLaw, q: FiniteLaw) -> Counter[tuple[Any, Any]] | None:
    """How often each pair of cells occurs, or None if a sum over them is better left implicit."""
    is_symbolic = bool(p.parameters or q.parameters)
    if (p.is_implicit or q.is_implicit) and not is_symbolic:
        return None
    pairs: Counter[tuple[Any, Any]] = Counter()
    for pair in zip(p.cells.flat, q.cells.flat):
        pairs[pair] += 1
        if len(pairs) > WRITTEN_ROOTS and not is_symbolic:
            return None
    return pairs


def _taylor(p: Any, change: Any, order: int) -> Any:
    """The terms of `-p * log(1 + change / p)` from the second to `order`."""
    return sum((-change) ** k / (k * p ** (k - 1)) for k in range(2, order + 1))


def _expansion_ball(p: FiniteLaw, q: FiniteLaw, order: int, bits: int) -> arb:
    first, second = p.balls(bits), q.balls(bits)
    with precision(bits + sphere.GUARD_BITS):
        inside = _taylor(first[p.support], (second - first)[p.support], order)
        return arb(np.sum(inside) + second[~p.support].sum())
