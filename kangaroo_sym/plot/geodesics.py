"""A geodesic in the simplex and on the sphere.

With three cells the whole space is drawn. With more, the picture is a two-dimensional section that holds the
whole path, so nothing is lost by projection.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.numbers.digits import nearest_float
from kangaroo_sym.geometry.simplex import Geodesic, geodesic
from kangaroo_sym.plot.axes import axes_or_new

_STEPS, _DOTS = 64, 8
_TURN = np.linspace(0, 2 * np.pi, 721)
_TRIANGLE = np.array([[-1, 1, 0] / np.sqrt(2), [-1, -1, 2] / np.sqrt(6)])
_NAMED_WALLS = 12


def geodesic_on_simplex(p: Any, q: Any, *, ax: Axes | None = None) -> Axes:
    """The geodesic with dots at equal steps, beside the straight mixture of `p` and `q`."""
    path, points = _trace(p, q)
    size = points.shape[1]
    # Every point of the path is a combination of p, q and sqrt(p * q), so the path lies in a plane.
    centre = np.full(3, 1 / 3) if size == 3 else points.mean(axis=0)
    frame = _frame(np.ones(size), [points[-1] - points[0], points[_STEPS // 2] - points[0]])

    ax = axes_or_new(ax)
    _draw_region(ax, centre, frame, lambda reach: reach, "Q")
    flat = (points - centre) @ frame.T
    ax.plot(*flat[[0, -1]].T, "--", color="0.4", linewidth=1, label="mixture")
    _draw_path(ax, flat, f"geodesic, length {nearest_float(path.length()):.4g}")
    return ax


def geodesic_on_sphere(p: Any, q: Any, *, ax: Axes | None = None) -> Axes:
    """The square roots of the geodesic: a great circle, seen from above the uniform distribution."""
    path, points = _trace(p, q)
    points = np.sqrt(points)
    centre = np.full(points.shape[1], points.shape[1] ** -0.5)
    frame = _frame(centre, [points[-1] - points[0], points[-1] + points[0]])

    ax = axes_or_new(ax)
    _draw_region(ax, centre, frame, lambda reach: reach / np.hypot(1, reach), r"\psi")
    _draw_globe(ax)
    flat = points @ frame.T
    ax.plot(*np.array([flat[0], (0, 0), flat[-1]]).T, "--", color="0.4", linewidth=1, label="radii")
    _draw_path(ax, flat, f"great circle, angle {np.degrees(nearest_float(path.angle)):.4g}°")
    return ax


def _trace(p: Any, q: Any) -> tuple[Geodesic, np.ndarray]:
    path = geodesic(p, q)
    points = np.array([np.ravel(path(step / _STEPS)) for step in range(_STEPS + 1)])
    if points.shape[1] < 3:
        raise InputError("a picture of a geodesic needs at least three cells.")
    return path, points


def _frame(normal: np.ndarray, wanted: Iterable[np.ndarray]) -> np.ndarray:
    """Two orthonormal directions across `normal`: the `wanted` ones, and others if those are too few."""
    if len(normal) == 3:
        return _TRIANGLE
    basis = [normal / np.linalg.norm(normal)]
    for vector in [*wanted, *np.eye(3, len(normal))]:
        rest = vector - sum((vector @ unit) * unit for unit in basis)
        if np.linalg.norm(rest) > 1e-9:
            basis.append(rest / np.linalg.norm(rest))
    return np.array(basis[1:3])


def _draw_region(
    ax: Axes, centre: np.ndarray, frame: np.ndarray, radius: Callable[[np.ndarray], np.ndarray], letter: str
) -> None:
    """Shade where no coordinate is negative. `radius` places the point `centre + reach * direction`."""
    rays = np.column_stack([np.cos(_TURN), np.sin(_TURN)])
    walls, reaches = [], []
    for ray in rays:
        falling = -(ray @ frame)
        room = np.divide(centre, falling, out=np.full(len(centre), np.inf), where=falling > 1e-12)
        walls.append(int(room.argmin()))
        reaches.append(room.min())
    outline = rays * radius(np.array(reaches))[:, None]
    ax.fill(*outline.T, facecolor="#e8f0f8", edgecolor="0.3", linewidth=1)
    if len(set(walls)) <= _NAMED_WALLS:
        for wall in set(walls):
            side = outline[np.equal(walls, wall)]
            inward = frame[:, wall] / np.linalg.norm(frame[:, wall])
            along = side @ [-inward[1], inward[0]]
            middle = side[np.abs(along - (along.min() + along.max()) / 2).argmin()]
            name = f"${letter}_{{{wall + 1}}} = 0$"
            offset = tuple(-inward * (26, 12))
            ax.annotate(name, middle, offset, textcoords="offset points", ha="center", va="center")
    ax.set_aspect("equal")
    ax.set_axis_off()
    ax.margins(0.1)


def _draw_globe(ax: Axes) -> None:
    """The outline, meridians and parallels of the visible half, with the pole on the third cell's axis."""
    view = np.vstack([_TRIANGLE, np.full(3, 3**-0.5)])
    cos, sin = np.cos(_TURN), np.sin(_TURN)
    circles = [(np.cos(a) * cos, np.sin(a) * cos, sin) for a in np.radians(range(0, 180, 15))]
    circles += [
        (np.cos(a) * cos, np.cos(a) * sin, np.sin(a) + 0 * cos) for a in np.radians(range(-45, 90, 15))
    ]
    for circle in circles:
        x, y, depth = view @ np.array(circle)
        ax.plot(x, np.where(depth >= 0, y, np.nan), color="0.82", linewidth=0.5, zorder=1)
    ax.plot(cos, sin, color="0.6", linewidth=1)


def _draw_path(ax: Axes, flat: np.ndarray, label: str) -> None:
    (line,) = ax.plot(*flat.T, marker="o", markersize=3, markevery=_STEPS // _DOTS, label=label)
    for name, end, side in (("$p$", flat[0], -1), ("$q$", flat[-1], 1)):
        side *= 1 if flat[-1, 0] >= flat[0, 0] else -1
        ax.plot(*end, "o", color=line.get_color())
        ax.annotate(name, end, (9 * side, 5), textcoords="offset points", ha="center")
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False)
