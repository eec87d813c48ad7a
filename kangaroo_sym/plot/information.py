"""Information content against probability."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import sympy as sp
from matplotlib.axes import Axes

from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.numbers.digits import nearest_float
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.plot.axes import axes_or_new
from kangaroo_sym.probability import measures

_LEAST_SHOWN = 0.005  # on a linear axis; a rarer event makes the axis logarithmic


def information_content(
    events: Iterable[Any] | Mapping[str, Any] = (), *, base: Any = 2, ax: Axes | None = None
) -> Axes:
    """The curve `log(1 / p)`, marked at `events`: probabilities, or a dictionary of named ones."""
    if isinstance(events, str) or not isinstance(events, Iterable):
        events = [events]
    named = events.items() if isinstance(events, Mapping) else [(None, event) for event in events]
    marks = []
    for name, probability in named:
        content = measures.information_content(probability, base=base)
        place = nearest_float(read_number(probability))
        if place == 0:
            raise InputError(f"the probability {probability!s:.40} is too small to be drawn.")
        marks.append((f"h({place:.3g}) =" if name is None else f"{name}:", place, nearest_float(content)))
    nat = nearest_float(measures.information_content(1 / sp.E, base=base))
    least = min([_LEAST_SHOWN, *(place for _, place, _ in marks)])

    ax = axes_or_new(ax)
    grid = np.geomspace(least, 1, 300)
    ax.plot(grid, -nat * np.log(grid))
    for name, place, content in marks:
        ax.plot(place, content, "o", color="C1")
        ax.annotate(
            f"{name} {content:.3g}", (place, content), (6, 5), textcoords="offset points", parse_math=False
        )
    unit = "bits" if base == 2 else "nats" if nat == 1 else f"base {base}"
    ax.set(xlabel="probability", ylabel=f"information content ({unit})")
    ax.set_xscale("log" if least < _LEAST_SHOWN else "linear")
    ax.spines[["top", "right"]].set_visible(False)
    return ax
