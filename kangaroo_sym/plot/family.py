"""A family of two parameters: its curvature, and geodesics in it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import sympy as sp
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm

from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.geometry.families.model import Model, Point
from kangaroo_sym.geometry.families.paths import FamilyPath
from kangaroo_sym.geometry.family import Family
from kangaroo_sym.geometry.tensors.jets import Jet
from kangaroo_sym.numeric.collocation import centres
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.plot.axes import axes_or_new

_GRID = 45
_TIMES = [sp.Rational(k, 24) for k in range(25)]


def family(family: Family, *paths: FamilyPath, window: Any = None, ax: Axes | None = None) -> Axes:
    """The scalar curvature over the plane of the two multipliers, with `paths` from `family.geodesic`.

    `window` is `((low, high), (low, high))`. Without it the figure fits the paths.
    """
    if not isinstance(family, Family) or family.dimension != 2 or type(family._model) is not Model:
        raise InputError("this figure needs a Family of two features, in its multipliers.")
    if not all(
        isinstance(path, FamilyPath) and path.model.identity == family._model.identity for path in paths
    ):
        raise InputError("each path must come from this family's geodesic(a, b).")
    curves = [np.array([[float(x) for x in path.coordinates(t)] for t in _TIMES]) for path in paths]
    if not all(np.isfinite(curve).all() for curve in curves):
        raise InputError(
            "a path that ends on the family's edge has infinite multipliers, and cannot be drawn."
        )
    low, high = _fitted(family, curves) if window is None else _read_window(window)
    grid = np.stack(np.meshgrid(*np.linspace(low, high, _GRID).T), axis=-1)
    inside = paths[0].coordinates(0) if paths else tuple(map(read_number, (low + high) / 2))
    curvature = _rough_curvature(family._regular_point(inside), grid.reshape(-1, 2)).reshape(_GRID, _GRID)
    ax = axes_or_new(ax)
    # Curvature can grow without bound towards the edge, which must not wash out the rest.
    most = max(float(np.nanpercentile(abs(curvature), 65)), 0.01)
    colours = ax.pcolormesh(
        grid[..., 0],
        grid[..., 1],
        curvature,
        norm=CenteredNorm(0, 1.25 * most),
        cmap="RdBu_r",
        shading="gouraud",
    )
    ax.figure.colorbar(colours, ax=ax, label="scalar curvature", extend="both")
    for curve in curves:
        ax.plot(*curve.T, color="black", marker="o", markevery=[0, -1], markerfacecolor="white")
    ax.set(xlabel=r"$\lambda_1$", ylabel=r"$\lambda_2$", xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    return ax


def _fitted(family: Family, curves: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    if not curves and family.domain is not sp.true:
        raise InputError(
            "give a window, or a path, so that the figure knows which part of the family to show."
        )
    points = np.vstack(curves) if curves else np.zeros((1, 2))
    size = np.ptp(points, axis=0)
    if not (size > 1e-9 * size.max()).all():
        natural = np.array([float(entry) for entry in family.metric(points[0]).diagonal()]) ** -0.5
        size = np.where(size > 1e-9 * size.max(), size, 10 * natural)
    return points.min(axis=0) - size / 5, points.max(axis=0) + size / 5


def _read_window(window: Any) -> tuple[np.ndarray, np.ndarray]:
    sides = (
        [list(side) for side in window if isinstance(side, Iterable)] if isinstance(window, Iterable) else []
    )
    if [len(side) for side in sides] != [2, 2]:
        raise InputError("window must be ((low, high), (low, high)).")
    low, high = np.array([[float(read_number(end)) for end in side] for side in sides]).T
    if not (low < high).all():
        raise InputError("each side of the window must run from low to high.")
    return low, high


def _rough_curvature(inside: Point, multipliers: np.ndarray) -> np.ndarray:
    """The scalar curvature at many points of a plane family, or NaN where floats fail."""
    chart = inside.model.chart(inside.coordinates, inside.coordinates)
    with precision(64):
        axes = np.array([chart.inward(tuple(unit)) for unit in sp.eye(2).tolist()]).astype(float)
        x = (multipliers - [float(value) for value in inside.coordinates]) @ axes
        (g, _, first), (_, _, second) = (chart.local(x, x * 0 + unit) for unit in np.eye(2))
        # The gradients of g[0, 0] and g[1, 1] hold all four third cumulants, in order of their index sums.
        skews = np.hstack([first, second])[:, np.indices((2, 2, 2)).sum(axis=0)]
        is_regular = np.linalg.det(g) > 1e-9 * g[:, 0, 0] * g[:, 1, 1]
        jets = (Jet([centres(a), centres(b)]) for a, b in zip(g, skews))
        return np.array([float(jet.scalar_curvature) if ok else np.nan for jet, ok in zip(jets, is_regular)])
