"""The optimum on cells with some inequalities as equations, and a guess at which to take."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from kangaroo_sym.domains.active_sets import Active, Misfit, Search, central_path
from kangaroo_sym.domains.cells.face import Face, find_face
from kangaroo_sym.domains.cells.optima.clipped import ClippedOptimum, clipped_optimum
from kangaroo_sym.domains.cells.optima.dual import Dual
from kangaroo_sym.domains.cells.optima.optimum import Optimum
from kangaroo_sym.domains.cells.system import Refutation, System
from kangaroo_sym.domains.principles import ENTROPY, Principle
from kangaroo_sym.domains.protocol import Contradiction
from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.exact.linear.scalars import entrywise, expression, scalar_ball
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.parameters.signs import NEGATIVE, NULL, Signs, times
from kangaroo_sym.numeric.precision import precision


@dataclass
class ActiveOptimum:
    """The optimum of a system under those of its `rows` that are taken as equations."""

    optimum: Optimum | ClippedOptimum
    system: System
    rows: Sequence[int]

    def push(self, row: int) -> Signs:
        return Signs({self.optimum.sign(self.rows.index(row))})

    def gaps(self, rows: list[int]) -> dict[int, Signs]:
        if not rows:
            return {}
        law, system = self.optimum.law, self.system
        cells = law.balls(64).ravel()
        with precision(96):
            means = system.design(rows, np.ones(len(cells), dtype=bool)).in_balls().backward(cells)
            gaps = dict(zip(rows, means - entrywise(scalar_ball, system.targets(rows))))
        signs = {j: Signs({(gap > 0) - (gap < 0)}) for j, gap in gaps.items()}
        if NEGATIVE in (times(own, Signs({system.rows[j].sense})) for j, own in signs.items()):
            return signs  # the set is wrong, whatever the close ones are
        for j in (j for j in rows if signs[j] == NULL):
            signs[j] = Signs({sign(law.total(system.rows[j].feature) - expression(system.rows[j].target))})
        return signs


def optimum_on(face: Face, principle: Principle) -> Optimum | ClippedOptimum:
    """The optimum under the face's equations alone."""
    optimum = Optimum(face.span, principle, face.dual)
    is_positive = not principle.is_clipped or optimum.lumps(face.span.design.size) is not None
    return optimum if is_positive else clipped_optimum(face.span, principle)


def solve_on(face: Face, principle: Principle) -> tuple[ActiveOptimum, list[int]]:
    """The optimum, and the statements whose strict inequality it touches."""
    system = face.span.system
    if not face.loose:
        return ActiveOptimum(optimum_on(face, principle), system, range(len(system.rows))), []
    search = Search({j: system.rows[j] for j in face.loose}, partial(_attempt, face, principle))
    try:
        optimum, _, touched = search.run(_proposal(face, principle))
    except Contradiction:  # which the face has ruled out
        raise PrecisionError("it could not be proved which inequalities are active.") from None
    return optimum, touched


def _attempt(face: Face, principle: Principle, active: Active) -> ActiveOptimum:
    system = face.span.system
    rows = sorted({*face.span.independent, *active})
    try:
        inner = find_face(system.with_rows([system.rows[j].tightened() for j in rows[1:]], face.span.support))
        directions = inner.directions
    except Refutation as refutation:
        directions = refutation.directions
    if directions:  # the multipliers run off, and some do so to the wrong side
        wrong = {rows[k] for d in directions for k, y in d.items() if y * system.rows[rows[k]].sense < 0}
        raise Misfit(sorted(wrong & active))
    return ActiveOptimum(optimum_on(inner, principle), system, rows)


def _proposal(face: Face, principle: Principle) -> Active:
    system, rows = face.span.system, face.span.independent + face.loose
    dual = Dual(system, rows, system.design(rows, face.span.support), principle)
    senses = np.array([system.rows[j].sense * (j in face.loose) for j in rows])
    with precision(64):
        sizes, start = np.maximum(dual.in_floats.design.largest, 1e-100), dual.start().astype(float)
        unit = 1.0 if principle is ENTROPY else abs(start[0]) or 1.0
        y, least = central_path(dual.float_local, start, senses, sizes, unit)
        return Active(j for j, push in zip(rows, y * senses * sizes) if push**2 > least)
