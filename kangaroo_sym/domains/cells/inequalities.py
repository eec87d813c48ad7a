"""Which inequalities hold with equality at the optimum.

An interior-point solve in floats proposes them. With those as equations the problem is one that we can solve,
and it is the right one if every other inequality holds and every multiplier has its inequality's sign
(Karush-Kuhn-Tucker). Otherwise the offenders change sides. No set is tried twice, so the search ends.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kangaroo_sym.domains.cells.face import Face, find_face
from kangaroo_sym.domains.cells.optima.clipped import ClippedOptimum, clipped_optimum
from kangaroo_sym.domains.cells.optima.dual import Dual
from kangaroo_sym.domains.cells.optima.optimum import Optimum
from kangaroo_sym.domains.cells.system import Contradiction, System
from kangaroo_sym.domains.principles import ENTROPY, Principle
from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.exact.linear.scalars import entrywise, expression, scalar_ball
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.numeric.newton import minimise
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.probability.laws import FiniteLaw
from kangaroo_sym.progress import while_any


@dataclass
class ActiveOptimum:
    """An optimum, the rows that it takes as equations, and the strict inequalities that it only touches."""

    optimum: Optimum | ClippedOptimum
    rows: Sequence[int]
    touched: list[int]


def optimum_on(face: Face, principle: Principle) -> Optimum | ClippedOptimum:
    """The optimum under the face's equations alone."""
    optimum = Optimum(face.span, principle, face.dual)
    is_positive = not principle.is_clipped or optimum.lumps(face.span.design.size) is not None
    return optimum if is_positive else clipped_optimum(face.span, principle)


def solve_on(face: Face, principle: Principle) -> ActiveOptimum:
    system = face.span.system
    if not face.loose:
        return ActiveOptimum(optimum_on(face, principle), range(len(system.rows)), [])
    pending, tried = [frozenset[int](), _proposal(face, principle)], set()
    for _ in while_any(pending, "Finding the active inequalities"):
        active = pending.pop()
        if active not in tried:
            tried.add(active)
            solution, offenders = _attempt(face, principle, active)
            if solution is not None:
                return solution
            pending += [active ^ {j} for j in reversed(offenders)] + [active ^ set(offenders)] * (
                len(tried) < 8
            )
    raise PrecisionError("it could not be proved which inequalities hold with equality at the optimum.")


def _attempt(
    face: Face, principle: Principle, active: frozenset[int]
) -> tuple[ActiveOptimum | None, list[int]]:
    system = face.span.system
    rows = sorted({*face.span.independent, *active})
    equations = system.with_rows([system.rows[j].tightened() for j in rows[1:]], face.span.support)
    try:
        inner = find_face(equations)
        directions = inner.directions
    except Contradiction as contradiction:
        directions = contradiction.directions
    if directions:  # the multipliers run off, and some do so to the wrong side
        wrong = {rows[k] for d in directions for k, y in d.items() if y * system.rows[rows[k]].sense < 0}
        return None, sorted(wrong & active)
    optimum, others = optimum_on(inner, principle), [j for j in face.loose if j not in active]
    slacks = _slack_signs(optimum.law, system, others)
    offenders = [j for j in others if slacks[j] < 0]
    offenders += [j for j in active if _pulls_wrong_way(optimum, rows.index(j), system.rows[j].sense)]
    if offenders:
        return None, sorted(offenders)
    return ActiveOptimum(
        optimum, rows, [j for j in face.loose if system.rows[j].strict and not slacks.get(j)]
    ), []


def _pulls_wrong_way(optimum: Optimum | ClippedOptimum, row: int, sense: int) -> bool:
    """A multiplier that cannot be told from 0 counts as wrong: its inequality may hold without being imposed."""
    try:
        return optimum.sign(row) * sense < 0
    except PrecisionError:
        return True


def _slack_signs(law: FiniteLaw, system: System, rows: list[int]) -> dict[int, int]:
    """1 for each inequality with room to spare, 0 for one that just holds, -1 for any other."""
    if not rows:
        return {}
    cells = law.balls(64).ravel()
    with precision(96):
        means = system.design(rows, np.ones(len(cells), dtype=bool)).in_balls().backward(cells)
        slacks = means - entrywise(scalar_ball, system.targets(rows))
    signs = {}
    for j, slack in zip(rows, slacks):
        row = system.rows[j]
        try:
            exact = (
                sign(law.total(row.table) - expression(row.target))
                if slack.contains(0)
                else 2 * (slack > 0) - 1
            )
            signs[j] = exact * row.sense
        except PrecisionError:
            signs[j] = -1
    return signs


def _proposal(face: Face, principle: Principle) -> frozenset[int]:
    """The inequalities whose multiplier outweighs their slack at the end of the central path."""
    system, rows = face.span.system, face.span.independent + face.loose
    dual = Dual(system, rows, system.design(rows, face.span.support), principle)
    senses = np.array([system.rows[j].sense * (j in face.loose) for j in rows])
    with precision(64):
        largest = np.maximum(dual.in_floats.design.largest, 1e-100)
        y = dual.start().astype(float)
        unit = 1.0 if principle is ENTROPY else abs(y[0]) or 1.0
        y, weight = y + senses * unit / largest / (10 * len(rows)), unit / (10 * len(rows))
        for _ in range(8):
            y, weight = minimise(dual.float_local(senses * weight), y, 0.1, 40)[0], weight / 20
        return frozenset(j for j, size in zip(rows, y * senses * largest) if size**2 > 20 * weight * unit)
