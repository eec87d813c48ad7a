"""Multipliers without a closed form: Newton's method on the convex dual, then Krawczyk's test.

Krawczyk's test proves that a box holds the solution, and so also that the targets are feasible. Targets that
are not send Newton's method along a direction in which `theta . features` stays below `theta . targets` on
the whole support, and that is proved too.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, arb_mat

from kangaroo_sym.domains.line.fitting.cumulants import Cumulants, cumulants_of
from kangaroo_sym.domains.line.fitting.feasibility import check_direction
from kangaroo_sym.domains.line.growth.ends import Edge
from kangaroo_sym.domains.line.integrals.integration import mean_equations
from kangaroo_sym.domains.line.integrals.proved import working_precision
from kangaroo_sym.domains.line.supports.system import MomentSystem
from kangaroo_sym.errors import InfeasibleError, PrecisionError
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.numeric.newton import Local, krawczyk, minimise
from kangaroo_sym.numeric.precision import context, doubling, midpoint, precision
from kangaroo_sym.numeric.quadrature import Imprecise
from kangaroo_sym.numeric.refinable import Refinable

SEARCH_BITS = 56, 896  # to which integrals are taken while searching: at first, and at most
EVALUATIONS = 4_000  # of the dual, in one search
WORK = 8_000_000  # panels times their cost, which is 200 more than their bits, at one precision of a search
FIRST_BITS = 168  # of the first proof: enough to print most things that follow from the multipliers
_OVERSHOOTS = 8  # points with a Hessian that cannot be inverted, after which the precision is raised
_SETTLED = 1e-4  # the size of step below which `minimise` may stop; half the bits are scaled to it
_RUNAWAY = 64  # the growth of the multipliers after which their direction is tried again
_BARRIERS = [2.0 ** -(3 * 2**n) for n in range(7)]


class _Dual:
    """The dual at the current precision. Its gradient is the means less the targets."""

    def __init__(self, system: MomentSystem, edges: Sequence[Edge], bits: int) -> None:
        self.blocks, self.bits = cumulants_of(system), bits
        self.targets = arb_mat([[ball(target)] for target in system.targets])
        self.rows = [([ball(value) for value in edge.row], edge.is_steep) for edge in edges]
        self.loss = 0  # the bits that the last Hessian's condition cost

    def slopes(self, thetas: Sequence[arb]) -> list[arb]:
        return [sum((a * theta for a, theta in zip(row[1:], thetas)), row[0]) for row, _ in self.rows]

    def at(self, thetas: Sequence[arb], bits: int) -> list[Cumulants] | None:
        """Each block's cumulants. None if an integral may diverge."""
        if not all(slope < 0 for slope in self.slopes(thetas)):
            return None
        found = [block.cumulants(thetas, bits) for block in self.blocks]
        return None if any(part is None for part in found) else found  # type: ignore[return-value]

    def derivatives(self, found: Sequence[Cumulants]) -> tuple[arb_mat, arb_mat]:
        first, *rest = found
        return sum((c.means for c in rest), first.means) - self.targets, sum(
            (c.covariance for c in rest), first.covariance
        )

    def inverse(self, hessian: arb_mat, gradient: arb_mat) -> arb_mat:
        """An approximate inverse of the Hessian, if the precision allows one."""
        size = hessian.nrows()
        try:
            unit = arb_mat(np.eye(size, dtype=int).tolist())
            inverse = hessian.mid().solve(unit, algorithm="approx").mid()
        except ZeroDivisionError:
            raise Imprecise("the features could not be told apart.") from None
        means = (gradient + self.targets).mid().entries()
        losses = [(inverse[j, j] * (hessian[j, j].mid() + mean * mean)).mid() for j, mean in enumerate(means)]
        if not all(0 < loss < 2 ** (self.bits - 24) for loss in losses):
            raise Imprecise("the targets are too near the edge of what is possible.")
        self.loss = max(0, math.ceil(float(max(losses).log()) / math.log(2)))
        return inverse

    def refute(self, thetas: Sequence[arb], found: Sequence[Cumulants]) -> None:
        """Raise InfeasibleError if `theta . features < theta . targets` everywhere."""
        row = arb_mat([thetas])
        levels = [(row * part.means)[0, 0].mid() for part in found]
        gap = ((row * self.targets)[0, 0] - sum(levels)) / len(found)
        if gap > 0 and all(b.is_below(thetas, level + gap) for b, level in zip(self.blocks, levels)):
            raise InfeasibleError(
                "A combination of the features stays below its target on the whole support."
            )


class _Search:
    """Newton's method. A barrier keeps it off the edges where the dual stays finite and it could stall."""

    def __init__(self, system: MomentSystem, edges: Sequence[Edge]) -> None:
        self.system, self.edges = system, edges
        self.point: list[arb] = []
        self.before: list[arb] = []  # the slopes at the edges when the barrier was last set
        self.evaluations = self.overshoots = 0
        self.size: Any = 0  # of the multipliers, when their direction was last tried as a refutation

    def run(self, starts: Sequence[Sequence[sp.Expr]]) -> tuple[list[arb], int]:
        """A point near the solution, and the bits that its Hessian costs."""
        for bits in doubling(*SEARCH_BITS):
            with precision(working_precision(bits)):
                self.dual, self.ctx = _Dual(self.system, self.edges, bits), context(working_precision(bits))
                try:
                    self.point = self.point or self._best(starts)
                    self._descend()
                    return self.point, self.dual.loss
                except Imprecise as error:
                    failure = error
        raise PrecisionError(f"the multipliers could not be found: {failure}")

    def _best(self, starts: Sequence[Sequence[sp.Expr]]) -> list[arb]:
        values: list[tuple[arb, int, list[arb]]] = []
        failure = PrecisionError("no multipliers were found at which the integrals converge.")
        for start in starts:
            thetas = [ball(theta).mid() for theta in start]
            try:
                if found := self.dual.at(thetas, self.dual.bits):
                    value = sum(c.log_total for c in found) - (arb_mat([thetas]) * self.dual.targets)[0, 0]
                    values.append((value.mid(), len(values), thetas))
            except Imprecise:
                raise
            except PrecisionError as error:
                failure = error
        if not values:
            raise failure
        return min(values)[2]

    def _descend(self) -> None:
        is_open = all(is_steep or all(a.is_zero() for a in row[1:]) for row, is_steep in self.dual.rows)
        local = None if is_open else self._evaluate(0, self._start())
        gain = abs(local[0] @ local[1]()[0]) if local else 0  # type: ignore[index]
        for barrier in (barrier for barrier in _BARRIERS if barrier < 64 * gain):  # a good start is kept
            if barrier < 2.0 ** (-self.dual.bits / 2):
                raise Imprecise("the solution is too near the edge at which the integrals diverge.")
            self.before = self.dual.slopes(self.point)
            self._minimise(barrier, 0.2 * barrier**0.5)
            if barrier < _BARRIERS[0] and all(
                new < old * 0.7 for new, old in zip(self.dual.slopes(self.point), self.before)
            ):
                break
        self._minimise(0, _SETTLED)

    def _start(self) -> np.ndarray:
        return objects(midpoint(theta, self.ctx) for theta in self.point)

    def _minimise(self, barrier: float, tolerance: float) -> None:
        _, converged = minimise(partial(self._evaluate, barrier), self._start(), tolerance, EVALUATIONS)
        if not converged:
            raise Imprecise("Newton's method did not settle.")

    def _evaluate(self, barrier: float, point: np.ndarray) -> Local | None:
        thetas, dual = [arb(theta) for theta in point], self.dual
        self.evaluations += 1
        if (
            self.evaluations > EVALUATIONS
            or sum(block.work for block in dual.blocks) * (200 + dual.bits) > WORK
        ):
            raise PrecisionError(
                "the multipliers did not settle: the targets are too near ones that are impossible "
                "or have no maximum, or the integrals near the solution cannot be proved."
            )
        try:
            found = dual.at(thetas, dual.bits)
        except PrecisionError:
            found = None  # a shorter step follows
        if found is None:
            return None
        dual.refute(thetas, found)
        if (size := max(map(abs, point))) > _RUNAWAY * self.size:
            if self.size:
                check_direction(self.system, [float(theta / size) for theta in point])
            self.size = size
        gradient, hessian = dual.derivatives(found)
        for (row, is_steep), slope, before in zip(dual.rows, dual.slopes(thetas), self.before):
            if barrier and not is_steep and slope.mid() >= before.mid():
                push = arb_mat([[a / slope] for a in row[1:]])
                # -log(-slope), levelled off where it was set: it guards the edge, and drives nothing away.
                gradient -= push * barrier * (1 - slope / before)
                hessian += push * push.transpose() * barrier

        try:
            step = -(dual.inverse(hessian, gradient) * gradient.mid())
        except Imprecise:
            self.overshoots += 1  # a step too far, or the solution needs more bits
            if self.overshoots % _OVERSHOOTS == 0 or all(a == b for a, b in zip(thetas, self.point)):
                raise
            return None
        loss = dual.loss

        def newton() -> tuple[np.ndarray, Any]:
            self.point = thetas
            decrement = abs(self._numbers(gradient.transpose() * step)[0]) ** 0.5
            if all(slope.contains(0) for slope in gradient.entries()):
                decrement = 0  # this precision can do no better
            # Near an edge the decrement is small long before the multipliers have settled.
            return self._numbers(step), decrement * (
                1 if barrier else _SETTLED * 2 ** ((loss + dual.bits) // 2)
            )

        return self._numbers(gradient), newton

    def _numbers(self, column: arb_mat) -> np.ndarray:
        return objects(midpoint(value, self.ctx) for value in column.entries())


class Multipliers:
    """The solution of a system, in boxes of any width. Making one proves that it exists."""

    def __init__(
        self, system: MomentSystem, edges: Sequence[Edge], starts: Sequence[Sequence[sp.Expr]]
    ) -> None:
        self.system, self.edges = system, edges
        self.identity = fingerprint(system)
        point, self.loss = _Search(system, edges).run(starts)
        self.start = [(int(m), int(e)) for m, e in (theta.man_exp() for theta in point)]
        self._boxes = Refinable[list[arb]](growth=1.5)
        self.balls(FIRST_BITS)

    def numbers(self) -> list[sp.Expr]:
        return [
            ImplicitNumber(fingerprint(self.identity, j), partial(self._ball, j), self.equations)
            for j in range(len(self.system.features))
        ]

    def equations(self) -> tuple[sp.Basic, ...]:
        """The equations for the means, in the multipliers of a basis of the features."""
        return mean_equations(self.system, sp.symbols(f"theta_1:{len(self.system.features) + 1}"))

    def _ball(self, index: int, bits: int) -> arb:
        return self.balls(bits)[index]

    def balls(self, bits: int) -> list[arb]:
        with precision(bits):  # one thread at a time
            return self._boxes.at(max(bits, FIRST_BITS), self._refine)

    def _refine(self, bits: int) -> list[arb]:
        for extra in doubling(16 + 2 * self.loss, 1024 + 2 * self.loss):
            goal = bits + extra
            with precision(working_precision(goal)):
                known, box = self._boxes.held or (14, [arb(pair) for pair in self.start])
                try:
                    if proved := _enclose(_Dual(self.system, self.edges, goal), box, known, extra):
                        return proved
                except Imprecise:
                    continue
        raise PrecisionError("the multipliers could not be proved: the targets are too near an edge.")


def _enclose(dual: _Dual, box: list[arb], known: int, extra: int) -> list[arb] | None:
    """Newton steps from a point with `known` good bits, the last of them in Krawczyk's form."""
    point = arb_mat([[theta.mid()] for theta in box])
    for _ in range(24):
        bits = min(dual.bits, 2 * known + extra + 8)
        if (found := dual.at(point.entries(), bits)) is None:
            return None
        gradient, hessian = dual.derivatives(found)
        inverse = dual.inverse(hessian, gradient)
        step = inverse * gradient
        scales = [inverse[j, j].sqrt() for j in range(point.nrows())]
        size = max((value / scale).abs_upper() for value, scale in zip(step.entries(), scales))
        if bits == dual.bits and size < arb(2) ** -(bits // 2):
            break
        known = max(known, -2 * int(size.log().floor().unique_fmpz() or 0) * 10 // 7)
        point = (point - step).mid()
    else:
        return None
    offsets = arb_mat([[arb(0, (2 * size * scale).upper())] for scale in scales])
    box = (point + offsets).entries()
    if (found := dual.at(box, dual.bits // 2 + 8)) is None:
        return None
    return krawczyk(point, step, inverse, box, dual.derivatives(found)[1])
