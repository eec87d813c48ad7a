"""Integrals and sums of `g_i g_j exp(w . h)` with proved error, for many weights `w`.

Panels are taken in the order of a proved bound on their mass, so no peak is missed, however far or narrow.
A panel is bounded and left out, or halved, or given to a Gauss-Legendre rule. On [-1, 1] that rule's error is
at most `64 M / (15 (rho^2 - 1) rho^(2n - 2))` if the integrand is analytic and at most `M` in the Bernstein
ellipse `rho`. A long run of a series is its integral with Gregory's end corrections, whose remainder is
bounded by Cauchy's estimate, as is the difference between its far tail and an integral.

Everything here works at the current precision, which must not change during the life of an `Integrator`.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import flint
from flint import acb, acb_series, arb, arb_mat, fmpq

from kangaroo_sym.caching import cached
from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.numeric.quadrature_rules import gauss_legendre, gregory

PANELS = 50  # that one integral may take, for each bit
_REACH = fmpq(17, 8), fmpq(15, 8)  # the semi-axes of the ellipse rho = 4, in half-widths
_TAYLOR = 9  # the order of the remainder in a bound on the exponent
_DIRECT = 32  # terms of a series that are added at a time
_INFINITY = arb.pos_inf()


class Imprecise(PrecisionError):
    """The working precision is too low for these numbers."""


class Integrand(Protocol):
    """Functions `h_0, h_1, ...` of `t` from `low` to `high`, or to infinity. A series leaves `high` out."""

    low: fmpq
    high: fmpq | None
    discrete: bool
    jitter: arb  # how far the true integrand may lag behind `t`, if it is a series in disguise

    def values(self, points: list[Any]) -> list[list[Any]]:
        """Each function at balls or series. Raises ValueError where one may not be analytic."""

    def tail(self, start: fmpq, weights: Sequence[arb], degree: int) -> tuple[arb, list[arb]]:
        """`m` and `b` such that beyond `start`, `|g_i g_j| exp(w . h)` has a mass below `m b_i b_j`."""

    def continued(self, start: fmpq) -> Integrand | None:
        """A series from `start` on as an integral in the logarithm of its index."""

    def is_below(self, start: fmpq, weights: Sequence[arb], level: arb) -> bool:
        """Whether `w . h` is proved to stay below `level` beyond `start`."""

    def is_regular(self, start: fmpq) -> bool:
        """Whether every function is proved to be real and finite beyond `start`."""


class _Panel:
    """A part of a chart, with all that does not depend on the weights."""

    def __init__(self, chart: Integrand, low: fmpq, high: fmpq | None) -> None:
        self.chart, self.low, self.high = chart, low, high
        self._halves: list[_Panel] = []
        self._boxes: dict[bool, tuple[arb_mat, arb_mat | None, list[arb]] | None] = {}
        self._nodes: dict[int, tuple[arb_mat, list[list[arb]], list[Any]]] = {}
        if high is not None:
            self.centre, self.half = arb((low + high) / 2), arb((high - low) / 2)
            self.is_short = chart.discrete and high - low <= _DIRECT

    def halves(self) -> list[_Panel]:
        if not self._halves:
            is_far = self.high is None and self.chart.discrete and self.low > 2**flint.ctx.prec
            if is_far and (rest := self.chart.continued(self.low)):
                self._halves = [_Panel(rest, rest.low, None)]
                return self._halves
            if self.high is None:
                middle = 2 * self.low
            else:
                middle = (self.low + self.high) / 2
                middle = fmpq(middle.floor()) if self.chart.discrete else middle
            self._halves = [_Panel(self.chart, self.low, middle), _Panel(self.chart, middle, self.high)]
        return self._halves

    def _series(self, point: acb) -> list[list[acb]] | None:
        """The Taylor coefficients of each function, or failing that its values alone."""
        for argument in (acb_series([point, 1], prec=_TAYLOR + 1), point):
            try:
                values = [column[0] for column in self.chart.values([argument])]
            except (ValueError, ZeroDivisionError):
                continue
            # FLINT cuts series off at a length that the caller may have set.
            is_whole = all(v.prec > _TAYLOR for v in values if isinstance(v, acb_series))
            size = _TAYLOR + 1 if argument is not point and is_whole else 1
            rows = [v.coeffs() if isinstance(v, acb_series) else [acb(v)] for v in values]
            if all(c.is_finite() for row in rows for c in row):
                return [(row + [acb(0)] * size)[:size] for row in rows]
        return None

    def _box(self, is_complex: bool) -> tuple[arb_mat, arb_mat | None, list[arb]] | None:
        if is_complex not in self._boxes:
            wide, tall = _REACH if is_complex else (1, 0)
            box = self._series(acb(self.centre + self.half * arb(0, wide), self.half * arb(0, tall)))
            self._boxes[is_complex] = self._model(box) if box else None
        return self._boxes[is_complex]

    @cached
    def _at_centre(self) -> list[list[acb]] | None:
        return self._series(acb(self.centre))

    def _model(self, box: list[list[acb]]) -> tuple[arb_mat, arb_mat | None, list[arb]]:
        taylor = None
        if self._at_centre and len(self._at_centre[0]) == len(box[0]) > 1:
            rows = zip(self._at_centre, box)
            taylor = arb_mat([[*(c.real for c in at[:-1]), on[-1].real, on[-1].imag] for at, on in rows])
        return arb_mat([[row[0].real] for row in box]), taylor, [row[0].abs_upper() for row in box[1:]]

    def bound(self, weights: arb_mat, is_complex: bool) -> tuple[arb, list[arb]]:
        """Bounds on the exponent's real part and on each `|g|`: on the panel, or in the ellipse around it."""
        if self.is_short:
            matrix, columns, _ = self.nodes(0)
            sizes = [_largest(v.abs_upper() for v in column) for column in columns]
            return _largest(v.upper() for v in (weights * matrix).entries()), sizes
        if (box := self._box(is_complex)) is None:
            return _INFINITY, []
        values, taylor, sizes = box
        height = (weights * values)[0, 0].upper()
        if taylor is not None:  # Taylor's theorem keeps the cancellation between the functions
            *terms, real, imaginary = (weights * taylor).entries()
            radius = self.half * _REACH[0] if is_complex else self.half
            total = abs(real) + abs(imaginary)
            for order in range(_TAYLOR - 1, 0, -1):
                is_concave = not is_complex and order % 2 == 0 and terms[order] < 0
                total = total * radius if is_concave else total * radius + abs(terms[order])
            height = min(height, (total * radius + terms[0]).upper())
        return height if height.is_finite() else _INFINITY, sizes

    def height(self, weights: arb_mat) -> arb:
        """The exponent at one point of the panel."""
        return (weights * self.nodes(1)[0])[0, 0]

    def nodes(self, count: int) -> tuple[arb_mat, list[list[arb]], list[Any]]:
        """The functions at `count` Gauss nodes, at one point, or (0) at every integer, with the weights."""
        if count not in self._nodes:
            assert self.high is not None
            if count == 0:
                points = [arb(k) for k in range(int(self.low), int(self.high))]
                weights: list[Any] = [1] * len(points)
            elif count == 1:
                points, weights = [self.centre.floor() if self.chart.discrete else self.centre], [1]
            else:
                nodes, weights = gauss_legendre(count, flint.ctx.prec)
                points, weights = (
                    [self.centre + self.half * t for t in nodes],
                    [self.half * w for w in weights],
                )
            self._nodes[count] = (*_tabulate(self.chart, points), weights)
        return self._nodes[count]


def _tabulate(chart: Integrand, points: list[arb]) -> tuple[arb_mat, list[list[arb]]]:
    try:
        columns = chart.values(points)
    except (ValueError, ZeroDivisionError):
        raise Imprecise("a feature or the prior has no finite real value on part of the support.") from None
    return arb_mat(columns), columns[1:]


def _largest(values: Iterator[arb]) -> arb:
    listed = list(values)
    return max(listed) if all(value.is_finite() for value in listed) else _INFINITY


class Integrator:
    """The moments of `exp(w . h)` over some charts, where `g_0 = 1` and `g_j = h_j`."""

    def __init__(self, charts: Sequence[Integrand]) -> None:
        self.panels = [_Panel(chart, chart.low, chart.high) for chart in charts]
        self.work = 0  # the panels that have been looked at

    def moments(self, weights: Sequence[arb], degree: int, bits: int) -> arb_mat:
        """The integrals of `g_i g_j exp(w . h)` to about `bits`, for `i = 0` alone if `degree` is 1."""
        tally, row = _Tally(weights, degree, bits), arb_mat([weights])
        queue, panels = _Queue(), PANELS * max(bits, 80)

        def push(panel: _Panel) -> None:
            if panel.high is None:
                mass, sizes = panel.chart.tail(panel.low, weights, degree)
            else:
                height, sizes = panel.bound(row, False)
                mass, sizes = 2 * panel.half * height.exp(), [arb(1), *sizes]
                if (
                    not mass.is_finite() and panel.chart.high is None
                ):  # all beyond its start may be negligible
                    rest, bounds = panel.chart.tail(panel.low, weights, degree)
                    if rest.is_finite() and tally.excess(rest, bounds, tally.scales) <= 0:
                        mass, sizes = rest, bounds
            queue.push(mass, panel, sizes)

        for panel in self.panels:
            push(panel)
        for count, (mass, panel, sizes) in enumerate(queue):
            self.work += 1
            if count > panels:
                raise PrecisionError(f"an integral could not be proved with {panels:,} panels.")
            if mass.is_finite() and tally.excess(mass, sizes, tally.scales) <= 0:
                tally.bound(mass, sizes)
            elif panel.high is None or not tally.integrate(panel, sizes):
                for half in panel.halves():
                    push(half)
        return tally.total()

    def is_below(self, weights: Sequence[arb], level: arb, panels: int) -> bool:
        """Whether `w . h < level` everywhere, as far as so many panels can prove it."""
        row, queue = arb_mat([weights]), _Queue()

        def push(panel: _Panel) -> None:
            if panel.high is None:
                if not panel.chart.is_below(panel.low, weights, level):
                    queue.push(level, panel, [])
            elif not (height := panel.bound(row, False)[0]) < level:
                queue.push(height, panel, [])

        for panel in self.panels:
            push(panel)
        for count, (_, panel, _) in enumerate(queue):
            if count > panels or (
                panel.high is not None and (panel.is_short or not panel.height(row) < level)
            ):
                return False
            for half in panel.halves():
                push(half)
        return True

    def is_regular(self, functions: int, panels: int) -> bool:
        """Whether every function is real and finite everywhere, as far as so many panels can prove it."""
        row, pending = arb_mat([[1] * functions]), list(self.panels)
        for _ in range(panels):
            if not pending:
                return True
            panel = pending.pop()
            if panel.high is None:
                pending += [] if panel.chart.is_regular(panel.low) else panel.halves()
            elif not panel.bound(row, False)[0].is_finite():
                if panel.is_short:
                    return False
                pending += panel.halves()
        return False


class _Queue:
    """Panels, the one with the largest bound first."""

    def __init__(self) -> None:
        self.heap: list[tuple[arb, int, arb, _Panel, list[arb]]] = []
        self.order = itertools.count()

    def push(self, bound: arb, panel: _Panel, sizes: list[arb]) -> None:
        bound = bound.upper() if bound.is_finite() else _INFINITY
        heapq.heappush(self.heap, (-bound, next(self.order), bound, panel, sizes))

    def __iter__(self) -> Iterator[tuple[arb, _Panel, list[arb]]]:
        while self.heap:
            yield heapq.heappop(self.heap)[2:]


class _Tally:
    """The sums so far, bounds on their errors, and the rough sizes that the errors are compared with."""

    def __init__(self, weights: Sequence[arb], degree: int, bits: int) -> None:
        self.weights, self.degree, self.bits = arb_mat([weights]), degree, bits
        self.rows = 1 if degree == 1 else len(weights)
        self.sums, self.errors = arb_mat(self.rows, len(weights)), arb_mat(self.rows, len(weights))
        self.scales = [arb(0)] * len(weights)
        self.order = bits // 4 + 4  # of Gregory's formula
        self.corrections: Counter[tuple[Integrand, int]] = Counter()

    def _masses(self, mass: arb, sizes: list[arb]) -> list[arb]:
        return [mass * size * (size if self.degree == 2 else 1) for size in sizes]

    def excess(self, mass: arb, sizes: list[arb], scales: list[arb]) -> float:
        """By how many bits an error is too large."""
        worst = -math.inf
        for error, scale in zip(self._masses(mass, sizes), scales):
            if not error.is_zero():
                if not (error.is_finite() and scale > 0):
                    return math.inf
                worst = max(worst, float((error.upper() / scale).log()) / math.log(2) + self.bits)
        return worst

    def bound(self, mass: arb, sizes: list[arb]) -> None:
        left = [[mass]] if self.degree == 1 else [[mass * size] for size in sizes]
        self.errors += arb_mat(left) * arb_mat([sizes])

    def integrate(self, panel: _Panel, sizes: list[arb]) -> bool:
        """Add the panel, unless it has to be halved."""
        height = panel.height(self.weights)
        if not height.rad() < 0.25:
            if not panel.is_short and panel.bound(self.weights, False)[0] > height + height.rad() * 2**20:
                return False  # this may be a point of a steep panel at which no digit is needed
            raise Imprecise("the working precision is too low.")
        if panel.is_short:
            mass = self._add(*panel.nodes(0))
            self.scales = [a + b.mid() for a, b in zip(self.scales, self._masses(mass, sizes))]
            return True
        if panel.chart.discrete and panel.half < 8 * self.order:
            return False
        top, around = panel.bound(self.weights, True)
        if not top.is_finite() or len(sizes) < len(self.scales):
            return False
        scales = [a + b.mid() for a, b in zip(self.scales, self._masses(panel.half * height.exp(), sizes))]
        most, around = panel.half * top.exp(), [arb(1), *around]
        excess = self.excess(most, around, scales)
        if excess > 1.5 * self.bits + 40:
            return False
        count = 8 * math.ceil((max(excess, 0) + 4) / 32)
        error = most * (5 / arb(16) ** count + 4 * panel.chart.jitter * (2 + 1 / panel.half))
        if panel.chart.discrete:
            remainder = 2 * most * arb.fac_ui(self.order + 1) / panel.half ** (self.order + 1)
            if self.excess(remainder, around, scales) > 0:
                return False
            assert panel.high is not None
            error += remainder
            self.corrections[panel.chart, int(panel.low)] += 1
            self.corrections[panel.chart, int(panel.high)] -= 1
        self._add(*panel.nodes(count))
        self.bound(error, around)
        self.scales = scales
        return True

    def _add(self, matrix: arb_mat, columns: list[list[arb]], rule: list[Any]) -> arb:
        masses = [height.exp() * weight for height, weight in zip((self.weights * matrix).entries(), rule)]
        left = [masses, *([m * g for m, g in zip(masses, column)] for column in columns[: self.rows - 1])]
        sums = arb_mat(left) * arb_mat([[1] * len(masses), *columns]).transpose()
        self.sums += sums
        return sums[0, 0]

    def total(self) -> arb_mat:
        for (chart, start), times in self.corrections.items():
            if times:
                points = [arb(start + i) for i in range(self.order)]
                self._add(*_tabulate(chart, points), [times * c for c in gregory(self.order)])
        return self.sums + self.errors * arb(0, 1)
