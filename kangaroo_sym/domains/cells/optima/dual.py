"""The Legendre dual of a variational problem: guessed in floats, finished in mpmath, proved in balls.

The cells are `Q(y) = w * cells(y @ A)`. The dual is convex with gradient `g = A Q(y) - b` and Hessian
`H = A diag(dQ/ds) A.T`, and the multipliers are its minimum.

The proof is strong convexity. Scale the rows so that `H` has a unit diagonal, and let `mu` bound its least
eigenvalue from below. If no `dQ/ds` falls below half its value within a distance `r` of the iterate, then the
Hessian is at least `mu / 2` there. If also `2 |g| / mu < r`, the slope points outwards all round that ball, so
the minimum lies inside it, and within `2 |g| / mu` of any of its points, with `g` taken there.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.cells.design import Design
from kangaroo_sym.domains.cells.optima.float_proof import FLOAT_ERROR, float_cells
from kangaroo_sym.domains.cells.system import Span, System
from kangaroo_sym.domains.principles import ENTROPY, Principle, Q
from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.exact.linear.scalars import entrywise, floats, objects, scalar_ball
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.numeric.convexity import Certificate, bits_below, norm_bound
from kangaroo_sym.numeric.gram import least_eigenvalue
from kangaroo_sym.numeric.newton import Local, Unbounded, minimise
from kangaroo_sym.numeric.precision import context, doubling, midpoint, precision
from kangaroo_sym.numeric.refinable import Refinable
from kangaroo_sym.progress import progress

MOST_GUARD_BITS = 2**16  # working precision beyond the digits asked for


@dataclass
class Equations:
    """`A Q(y) = b` in one kind of number."""

    design: Design
    targets: np.ndarray
    weights: np.ndarray | None
    principle: Principle

    def weighted(self, values: np.ndarray) -> np.ndarray:
        return values if self.weights is None else values * self.weights

    def cells(self, scores: np.ndarray) -> np.ndarray:
        return self.weighted(self.principle.cells(scores))

    def slopes(self, scores: np.ndarray) -> np.ndarray:
        return self.weighted(self.principle.slopes(scores, self.principle.cells(scores)))

    def at(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scores, the cells and the gradient."""
        scores = self.principle.scores(self.design, y)
        cells = self.cells(scores)
        return scores, cells, self.design.backward(cells) - self.targets


class _Enclosure(NamedTuple):
    bits: int
    multipliers: np.ndarray
    cells: np.ndarray


class Dual(Lazy):
    """The dual of a principle under independent equations."""

    def __init__(self, system: System, rows: list[int], design: Design, principle: Principle) -> None:
        self.design, self.targets, self.principle = design, system.targets(rows), principle
        self.weights = None if system.prior is None else system.prior[design.cells]

    @classmethod
    def of(cls, span: Span, principle: Principle) -> Dual:
        return cls(span.system, span.independent, span.design, principle)

    def over(self, design: Design, convert: Callable[[np.ndarray], np.ndarray]) -> Equations:
        weights = None if self.weights is None else convert(self.weights)
        return Equations(design, convert(self.targets), weights, self.principle)

    def start(self) -> np.ndarray:
        """Balls for multipliers at which the cells are the weights, rescaled to sum to 1."""
        total = arb(self.design.count) if self.weights is None else entrywise(scalar_ball, self.weights).sum()
        return objects([ball(self.principle.derivative, {Q: 1 / total}), *[arb(0)] * (self.design.size - 1)])

    # In floats

    @cached
    def in_floats(self) -> Equations:
        return self.over(self.design.in_floats, floats)

    @cached
    def guess(self) -> tuple[np.ndarray, bool]:
        """Float multipliers, and whether Newton's method settled on them."""
        with precision(64):
            start = self.start().astype(float)
        try:
            with np.errstate(all="ignore"):
                return minimise(self.float_local(), start, 1e-7, 200 if self.principle.is_clipped else 40)
        except Unbounded as runaway:
            return runaway.point, False

    def float_local(self, barrier: np.ndarray | None = None) -> Callable[[np.ndarray], Local | None]:
        """The dual for Newton's method. A signed `barrier` keeps multipliers of inequalities to their side."""
        equations, largest = self.in_floats, self.in_floats.design.largest
        # Weak duality: the dual of a feasible problem is at least 1 plus the log of the least weight.
        floor = 1 + (0 if equations.weights is None else np.log(equations.weights.min()))
        sided = np.flatnonzero(barrier if barrier is not None else 0)

        def local(y: np.ndarray) -> Local | None:
            scores, cells, gradient = equations.at(y)
            stiffness = np.zeros(len(y))
            if barrier is not None:
                push = np.abs(barrier[sided]) / y[sided]
                gradient[sided] -= np.where(barrier[sided] * y[sided] > 0, push, np.nan)
                stiffness[sided] = push / y[sided]
            elif self.principle is ENTROPY and cells.sum() - equations.targets @ y < floor - 1e-3:
                raise Unbounded(y)
            if not np.isfinite(gradient).all():
                return None

            def newton() -> tuple[np.ndarray, float] | None:
                slopes = equations.slopes(scores)
                hessian = equations.design.gram(self._damped(slopes, cells, gradient / largest, 1e-9))
                hessian[sided, sided] += stiffness[sided]
                scale = np.sqrt(hessian.diagonal())
                try:
                    step = -np.linalg.solve(hessian / scale / scale[:, None], gradient / scale) / scale
                except np.linalg.LinAlgError:
                    return None
                size = np.abs(step) @ largest * slopes.max() / cells.max()
                return step, np.abs(step[sided] / y[sided]).max(initial=size)

            return gradient, newton

        return local

    def _damped(self, slopes: np.ndarray, cells: np.ndarray, gradient: np.ndarray, least: Any) -> np.ndarray:
        """Cells at 0 have no slope, and may leave the Hessian singular. They get a little of the largest cell's."""
        if not self.principle.is_clipped:
            return slopes
        share = max(min(np.abs(gradient).max() / 100, least * 0 + 1e-3), least)
        return slopes + slopes[np.argmax(cells)] * share

    @cached
    def _float_proof(self) -> tuple[np.ndarray, float]:
        y, settled = self.guess
        return float_cells(self.design, self.targets, self.weights, y) if settled else (y, np.inf)

    @property
    def is_interior(self) -> bool:
        """Whether floats prove that some feasible table is positive in every cell of the support."""
        with np.errstate(all="ignore"):
            return self._float_proof[1] < np.inf

    def refutation(self) -> np.ndarray | None:
        """A combination of the rows whose target is above its value in every cell, if the guess ran off along one."""
        y, settled = self.guess
        if settled or not np.isfinite(y).all():
            return None
        with np.errstate(all="ignore"):
            if not self.in_floats.design.forward(y).max() < self.in_floats.targets @ y:
                return None
        ray = objects(int(value) for value in np.ldexp(y / np.abs(y).max(), 60))
        return ray if self.design.exact.forward(ray).max() < self.targets @ ray else None

    def vanishing(self) -> np.ndarray | None:
        """Which cells the guess drives to 0, if a clear gap parts them from the rest."""
        with np.errstate(all="ignore"):
            scores = self.in_floats.design.forward(self.guess[0])
            ordered = np.sort(scores)
            gaps = np.diff(ordered) * (ordered[1:] > ordered[-1] - 25)
        return (
            scores <= ordered[np.argmax(gaps)]
            if np.isfinite(scores).all() and gaps.max(initial=0) > 5
            else None
        )

    def float_cells(self) -> np.ndarray:
        """The cells to 12 proved digits."""
        if self.principle is ENTROPY and self.is_interior and self._float_proof[1] < FLOAT_ERROR:
            return self._float_proof[0]
        return self.enclosure(56)[1].astype(float)

    # In mpmath and balls

    def proposals(self) -> Iterator[tuple[np.ndarray, int]]:
        """Ever better multipliers, as exact balls, each with the precision that it was found in."""
        y, settled = self.guess
        if settled and np.isfinite(y).all():
            yield entrywise(arb, y), 53
        for bits in doubling(128, MOST_GUARD_BITS):
            with precision(bits):
                found = self._newton(entrywise(arb, y) if settled and bits == 128 else self.start(), bits)
            if found is not None:
                yield found, bits
        raise PrecisionError(
            f"the multipliers could not be enclosed with {MOST_GUARD_BITS:,} bits of precision."
        )

    def _in_balls(self) -> Equations:
        return self.over(self.design.in_balls(), lambda values: entrywise(scalar_ball, values))

    def _newton(self, start: np.ndarray, bits: int) -> np.ndarray | None:
        """Newton's method in mpmath. The sums over cells are FLINT's, which are ten times as quick."""
        ctx, equations = context(bits), self._in_balls()
        largest = entrywise(lambda value: arb(value).mid(), equations.design.largest)

        def numbers(balls: np.ndarray) -> np.ndarray:
            return entrywise(lambda value: midpoint(value, ctx), balls)

        def local(y: np.ndarray) -> Local | None:
            scores, cells, gradient = equations.at(entrywise(arb, y))
            if not all(value.is_finite() and value.abs_upper() < arb(2) ** bits for value in gradient):
                return None

            def newton() -> tuple[np.ndarray, Any] | None:
                slopes = entrywise(arb.mid, equations.slopes(scores))
                damped = self._damped(
                    slopes, cells, entrywise(arb.mid, gradient / largest), arb(2) ** (-bits // 2)
                )
                step = _newton_step(equations.design.gram(damped), gradient)
                size = arb.nan() if step is None else np.abs(step) @ largest * slopes.max() / cells.max()
                return (numbers(step), midpoint(size, ctx)) if step is not None and size.is_finite() else None

            return numbers(gradient), newton

        y, settled = minimise(local, numbers(start), ctx.ldexp(1, -bits // 3), 100 + bits)
        return entrywise(arb, y) if settled else None

    @cached
    def _certificate(self) -> Certificate:
        for y, bits in self.proposals():
            with precision(bits + 75):
                certificate = self._certify(y, bits)
            if certificate is not None:
                break
        assert certificate is not None
        return certificate

    def _certify(self, y: np.ndarray, bits: int) -> Certificate | None:
        equations = self._in_balls()
        scores, _, gradient = equations.at(y)
        slopes = equations.slopes(scores)
        with np.errstate(all="ignore"):
            anchors, design = slopes.astype(float), self.in_floats.design
            hessian = design.gram(anchors)
            least: Any = least_eigenvalue(hessian, design.roundings)
        inverse = None
        if least > 1e-11:
            scale = np.sqrt(hessian.diagonal())
            inverse, scale, least = (
                np.linalg.inv(hessian / scale / scale[:, None]),
                entrywise(arb, scale),
                arb(least),
            )
        elif bits > 53:
            anchors = entrywise(arb.mid, slopes)
            hessian = entrywise(arb, equations.design.gram(anchors))
            scale = entrywise(lambda value: value.sqrt().mid(), hessian.diagonal())
            scaled = arb_mat((hessian / scale / scale[:, None]).tolist())
            least = 1 / norm_bound(objects(scaled.inv(nonstop=True).entries()))
        else:
            return None
        reach = norm_bound(entrywise(arb, equations.design.largest) / scale)
        radius = (8 * norm_bound(gradient / scale) / least).upper()
        radius = radius if not radius.is_zero() else arb(2) ** -bits
        if not radius.is_finite():
            return None
        if self.principle is ENTROPY:  # a score that moves by 1/4 changes its cell by under 30%
            holds = radius * reach < 0.25 and scores[0].rel_accuracy_bits() > 20
        else:
            nearby = equations.slopes(self.principle.shifted(scores, arb(0, (radius * reach).upper())))
            holds = (nearby * 2 >= anchors).all()
        return Certificate(y, radius, scale, least, reach, inverse) if holds else None

    @cached
    def _balls(self) -> Refinable[_Enclosure]:
        return Refinable(reached=lambda enclosure: enclosure.bits)

    def enclosure(self, bits: int) -> tuple[np.ndarray, np.ndarray]:
        """Balls for the multipliers, of radius `2**-bits`, and for the cells, of about that relative radius."""
        return self._balls.at(max(bits, 80), self._refine)[1:]

    def _refine(self, bits: int) -> _Enclosure:
        if bits > 600:  # the first steps are cheaper at half the precision
            self.enclosure(bits // 2)
        certificate, held = self._certificate, self._balls.held
        y = entrywise(arb.mid, held[1].multipliers) if held else certificate.centre
        for guard in doubling(48, MOST_GUARD_BITS):
            working = -(-(bits + guard) // 64) * 64
            with precision(working):
                equations, ctx, previous = self._in_balls(), context(working), arb.pos_inf()
                magnify = certificate.reach.max(1 / certificate.scale.min()).upper()
                for _ in progress(range(bits), "Refining the multipliers"):
                    scores, _, gradient = equations.at(y)
                    distance = certificate.distance(y, gradient)
                    if not distance < previous / 4:
                        break
                    best, previous = y, distance
                    if distance * magnify < arb(2) ** -bits:
                        slop = arb(0, (distance * certificate.reach).upper())
                        cells = equations.cells(self.principle.shifted(scores, slop))
                        reached = max(bits, min(working, bits_below(distance * magnify)))
                        return _Enclosure(
                            reached,
                            y + entrywise(lambda r: arb(0, r.upper()), distance / certificate.scale),
                            cells,
                        )
                    step = self._correction(equations, scores, gradient, bits_below(distance))
                    y = objects(arb(midpoint(a, ctx) + midpoint(b, ctx)) for a, b in zip(y, step))
                y = best if previous.is_finite() else certificate.centre
        raise PrecisionError("the multipliers could not be refined to the digits asked for.")

    def _correction(
        self, equations: Equations, scores: np.ndarray, gradient: np.ndarray, known: int
    ) -> np.ndarray:
        """A step with the float Hessian, which gains some 40 bits, or a true one where that is less work."""
        certificate, design = self._certificate, self.design
        sweep = design.count * (6 + 2 * len(design.whole))
        true_step = (
            sweep * (2 + len(design.whole) // 2) + design.size**3 // 8 + 3 * len(design.coefficients) ** 2
        )
        if certificate.inverse is None or true_step < sweep * known // 40:
            step = _newton_step(design.in_balls().gram(equations.slopes(scores)), gradient)
            return gradient * 0 if step is None else step
        scaled = gradient / certificate.scale
        size = norm_bound(scaled)
        return -entrywise(arb, certificate.inverse @ (scaled / size).astype(float)) * size / certificate.scale


def _newton_step(hessian: np.ndarray, gradient: np.ndarray) -> np.ndarray | None:
    right = arb_mat([[-value] for value in gradient])
    step = arb_mat(hessian.tolist()).solve(right, nonstop=True, algorithm="approx").entries()
    return entrywise(arb.mid, step) if all(value.is_finite() for value in step) else None
