"""The graph of a density, or the stems of a series."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from flint import arb
from matplotlib.axes import Axes

from kangaroo_sym.domains.line.law import Density
from kangaroo_sym.domains.line.supports.pieces import Piece, event_of
from kangaroo_sym.domains.line.supports.terms import formula_of
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.digits import nearest_float, sign
from kangaroo_sym.exact.numbers.programs import Program
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.limits import check as check_limit
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.plot.axes import axes_or_new
from kangaroo_sym.probability.codes import codes
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.formulas import as_indicator
from kangaroo_sym.probability.stats_variables import is_variable
from kangaroo_sym.probability.traits import label as value_label

_POINTS = 400
_STEMS = 120  # a series with more terms in view is drawn as a curve
_CURVES = 24
_BITS = 256
_FAINT = 1 / 200  # of the height at the quartiles, below which a tail is left out

Heights = Callable[[np.ndarray], np.ndarray]


def density(
    p: Distribution, limits: Sequence[Any] | None = None, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """The density or series of one trait, between `limits` or else wherever it is not faint.

    Beside finite traits there is a curve for each of their cells, and its area is that cell's probability.
    """
    p = Distribution(p) if is_variable(p) else p
    law = getattr(p, "law", None)
    if not isinstance(law, Density) or sum(not trait.values for trait in p.space.traits) > 1:
        raise InputError(
            "density() draws a density or series of one trait, alone or beside finite ones. "
            "Of several, take a marginal first."
        )
    if law.parameters:
        names = ", ".join(sorted(map(str, law.parameters)))
        raise InputError(f"a figure needs numbers, but {names} has no value. Give it one with subs.")
    curves = _curves(law, label)
    windows = [_window(c.law, _parts(c.law)) if limits is None else _read_limits(limits) for c in curves]
    ax = axes_or_new(ax)
    for curve in curves:
        _draw(ax, curve, min(low for low, _ in windows), max(high for _, high in windows))
    shown = curves[0].law
    ax.set_xlabel(shown.space.names[0], parse_math=False)
    ax.set_ylabel("probability" if shown.blocks[0].support.discrete else "density")
    ax.set_ylim(0, auto=None)
    ax.spines[["top", "right"]].set_visible(False)
    if curves[0].label is not None:
        for text in ax.legend(frameon=False).get_texts():
            text.set_parse_math(False)
    return ax


class _Curve(NamedTuple):
    law: Density  # of one trait
    area: float
    label: str | None


def _curves(law: Density, label: str | None) -> list[_Curve]:
    if not (finite := [trait for trait in law.space.traits if trait.values]):
        return [_Curve(law, 1, label)]
    check_limit(math.prod(len(trait.values) for trait in finite), _CURVES, "curves in one figure")
    line = law.space.with_traits(trait for trait in law.space.traits if not trait.values)
    curves = []
    for cell in itertools.product(*(zip(trait.values, codes(trait)) for trait in finite)):
        at = tuple((law.space.symbol(trait.name), code) for trait, (_, code) in zip(finite, cell))
        if (area := law.expect(as_indicator(event_of(at)))) != 0:
            names = [f"{trait.name} = {value_label(value)}" for trait, (value, _) in zip(finite, cell)]
            text = ", ".join(names if label is None else [label, *names])
            curves.append(_Curve(Density(line, law.weight.xreplace(dict(at))), nearest_float(area), text))
    return curves


def _parts(law: Density) -> list[tuple[tuple[float, float], Heights]]:
    return [(_ends(piece), _heights(law, piece, formula_of(terms))) for piece, terms in law.blocks[0].pieces]


def _draw(ax: Axes, curve: _Curve, low: float, high: float) -> None:
    support = curve.law.blocks[0].support
    xs, ys = [], []
    for (start, stop), heights in _parts(curve.law):
        start, stop = max(start, low), min(stop, high)
        if support.discrete:
            grid = np.unique(np.linspace(math.ceil(start), math.floor(stop), _POINTS).round())
            grid = grid[(start <= grid) & (grid <= stop)]
        else:  # the ends are left out, as the density may be infinite there
            grid = start + (stop - start) * (np.arange(_POINTS * (start < stop)) + 0.5) / _POINTS
        xs += [*grid, math.nan]
        ys += [*heights(grid) * curve.area, math.nan]
    is_stems = support.discrete and high - low <= _STEMS
    (line,) = ax.plot(xs, ys, "o" if is_stems else "-", markersize=4, label=curve.label)
    if is_stems:
        ax.vlines(xs, 0, ys, color=line.get_color(), linewidth=1)
        ax.locator_params(axis="x", integer=True)
    else:
        ax.fill_between(xs, ys, color=line.get_color(), alpha=0.15, linewidth=0)


def _read_limits(limits: Sequence[Any]) -> tuple[float, float]:
    ends = [nearest_float(read_number(end)) for end in limits] if isinstance(limits, list | tuple) else []
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError(f"limits must be two numbers, the smaller first, not {limits!r:.60}.")
    return ends[0], ends[1]


def _ends(piece: Piece) -> tuple[float, float]:
    low, high = (
        sign(end) * math.inf if end.is_infinite else nearest_float(end) for end in (piece.low, piece.high)
    )
    return low, high


def _heights(law: Density, piece: Piece, exponent: sp.Expr) -> Heights:
    """The density on a piece, in ball arithmetic: floats would overflow for mass that is far from 0."""
    with precision(_BITS):
        program = Program([sp.exp(exponent, evaluate=False), law.blocks[0].total], [piece.x])

    def heights(grid: np.ndarray) -> np.ndarray:
        with precision(_BITS):
            return np.array([float(a / b) for a, b in zip(*program([arb(x) for x in grid.tolist()]))])

    return heights


def _quartiles(law: Density) -> tuple[float, float]:
    """Roughly: from the variance, or if there is none by bisection on a scale that reaches every float."""
    (x,), block = law.variables, law.blocks[0]
    if (square := law.expect(x**2)).is_finite:
        with precision(_BITS):
            mean = ball(law.expect(x))
            spread = (ball(square) - mean * mean).abs_upper().sqrt() * 0.7
            return float(mean - spread), float(mean + spread)

    def quantile(share: float) -> float:
        low, high = (
            int(np.float64(abs(end)).view(np.int64)) * (1 if end > 0 else -1) for end in (-1e300, 1e300)
        )
        while True:
            middle = (low + high) // 2
            point = math.copysign(np.int64(abs(middle)).view(np.float64), middle)
            below = nearest_float(1 + block.expect(sp.Piecewise((1, x <= sp.Rational(point)), (0, True)))) - 1
            if abs(below - share) < 0.1 or high - low <= 1:
                return point
            low, high = (middle, high) if below < share else (low, middle)

    return quantile(0.25), quantile(0.75)


def _window(law: Density, parts: Sequence[tuple[tuple[float, float], Heights]]) -> tuple[float, float]:
    """Out to where the density is faint, or to an end of the support that is not far beyond."""
    first, last = parts[0][0][0], parts[-1][0][1]
    low, high = _quartiles(law)
    is_series = law.blocks[0].support.discrete
    width = max(high - low, float(is_series))
    grid = np.linspace(max(first, low - 8 * width), min(last, high + 8 * width), _POINTS + 2)[1:-1]
    grid = grid.round() if is_series else grid
    values = np.zeros(len(grid))
    for (start, stop), heights in parts:
        inside = (start <= grid) & (grid <= stop)
        values[inside] = heights(grid[inside])
    seen = grid[values >= _FAINT / (2 * width)]
    low, high = max(first, seen.min(initial=low)), min(last, seen.max(initial=high))
    margin = (high - low) / 2
    return first if low - first <= margin else low, last if last - high <= margin else high
