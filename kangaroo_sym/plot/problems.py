"""What a problem allows, and what each principle picks."""

from __future__ import annotations

import numpy as np
import sympy as sp
from matplotlib import colormaps
from matplotlib.axes import Axes

from kangaroo_sym import limits
from kangaroo_sym.domains.principles import NAMED
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.numbers.balls import EXTRA_BITS, ball
from kangaroo_sym.exact.numbers.digits import nearest_float
from kangaroo_sym.inference.problem import Problem
from kangaroo_sym.numeric.precision import doubling, precision
from kangaroo_sym.plot.axes import axes_or_new

TABLES_DRAWN = 1_000
_NAMED_CELLS = 16
_SAMPLES = 100


def feasible_tables(problem: Problem, count: int = 13, *, ax: Axes | None = None) -> Axes:
    """`count` feasible tables in parallel coordinates, and the one of maximum entropy.

    Each line is a table. Lines cross between two cells that rise and fall against each other.
    """
    if not isinstance(count, int) or count < 2:
        raise InputError(f"count must be a whole number from 2 up, not {count!r}.")
    limits.check(count, TABLES_DRAWN, "tables to draw")
    problem.space.require_finite("a picture of the feasible tables")
    corners = np.array([np.ravel(vertex) for vertex in problem.reduce().vertices()])
    if len(corners) <= 2:
        tables = np.linspace(corners[0], corners[-1], count if len(corners) == 2 else 1)
    else:  # corners first, since they show each cell's range; then mixtures of them
        chance = np.random.default_rng(0)
        mixtures = chance.dirichlet(np.full(len(corners), 2 / len(corners)), count) @ corners
        tables = np.vstack([chance.permutation(corners), mixtures])[:count]
    tables = tables[np.lexsort(tables.T[::-1])]

    ax = axes_or_new(ax)
    cells = [*range(tables.shape[1]), 0]  # the first axis again, as a neighbour for the last
    for table, shade in zip(tables, np.linspace(0, 0.9, len(tables))):
        ax.plot(table[cells], color=colormaps["viridis"](shade), linewidth=1.2)
    best = np.ravel(problem.solve())
    ax.plot(best[cells], "o--", color="C3", linewidth=2, label="maximum entropy")
    ticks = range(0, len(cells), -(-len(cells) // (_NAMED_CELLS + 1)))
    ax.set_xticks(ticks, [f"$Q_{{{cells[tick] + 1}}}$" for tick in ticks])
    ax.set_ylabel("probability")
    ax.grid(axis="x", color="0.6")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend()
    return ax


def objectives(problem: Problem, *principles: str, ax: Axes | None = None) -> Axes:
    """The objectives of a problem with one free cell, with their optima. All four unless some are named.

    One objective is drawn as it is. Several are each scaled to run from 0 to 1.
    """
    problem.space.require_finite("a picture of the objectives")
    if problem.dimension != 1:
        raise InputError(f"objectives are drawn against one free cell, but there are {problem.dimension}.")
    region = problem.reduce()
    (free,) = region.free
    cell = problem.space.symbols.index(free)
    low, high = (vertex[cell] for vertex in region.vertices())
    # The ends are left out: the sum of logarithms is -oo there.
    grid = [low + (high - low) * sp.Rational(2 * k + 1, 2 * _SAMPLES) for k in range(_SAMPLES)]
    curves = []
    for principle in principles or NAMED:
        best, objective = problem.solve(principle)[cell], problem.objective(principle)
        # At an end of the range a cell is 0, and `0 * log(0)` has no ball: the optimum is approached instead.
        near = best + (grid[_SAMPLES // 2] - best) / 10**20
        optimum = nearest_float(objective.xreplace({free: near}))
        curves.append((principle, best, optimum, _changes(objective, free, near, grid)))

    ax = axes_or_new(ax)
    for principle, best, optimum, changes in curves:
        places = np.array([nearest_float(place) for place in [best, *grid]])
        heights = np.array([0, *changes])
        heights = heights + optimum if len(curves) == 1 else (heights - heights.min()) / np.ptp(heights)
        order = np.argsort(places)
        label = f"{principle.replace('_', ' ')}, best at {places[0]:.4g}"
        (line,) = ax.plot(places[order], heights[order], label=label)
        ax.plot(places[0], heights[0], "o", color=line.get_color())
        ax.axvline(places[0], color=line.get_color(), linestyle=":", linewidth=1)
    ax.set_xlabel(f"$Q_{{{cell + 1}}}$")
    ax.set_ylabel("objective" if len(curves) == 1 else "objective, scaled to [0, 1]")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax


def _changes(objective: sp.Expr, free: sp.Symbol, best: sp.Expr, grid: list[sp.Expr]) -> list[float]:
    """The objective on the grid, less its optimum. Balls keep the digits on however narrow a range."""
    for bits in doubling(128, EXTRA_BITS):
        with precision(bits):
            optimum, *values = (ball(objective, {free: ball(place)}) for place in [best, *grid])
            changes = [value - optimum for value in values]
            if min(change.rel_accuracy_bits() for change in changes[:: len(changes) - 1]) > 30:
                break
    return [float(change) for change in changes]
