"""log Z with its gradient and Hessian, as balls at the current precision, for each block of a system."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, Protocol

import numpy as np
from flint import arb, arb_mat

from kangaroo_sym.domains.gaussian.quadratic import ZERO, quadratic_form
from kangaroo_sym.domains.line.fitting.coupled import Coupled
from kangaroo_sym.domains.line.growth.charts import stretches_of
from kangaroo_sym.domains.line.supports.pieces import Piece, Plane, Polytope
from kangaroo_sym.domains.line.supports.system import MomentSystem, on
from kangaroo_sym.domains.line.supports.terms import ONE, Terms
from kangaroo_sym.exact.linear.contraction import leading_minors
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.numeric.quadrature import Imprecise, Integrator

_REFUTING_PANELS = 200


class Cumulants(NamedTuple):
    log_total: arb
    means: arb_mat
    covariance: arb_mat


class Source(Protocol):
    """Some regions of a system."""

    @property
    def work(self) -> int: ...

    def cumulants(self, thetas: Sequence[arb], bits: int) -> Cumulants | None:
        """None if the integral may diverge."""

    def is_below(self, thetas: Sequence[arb], level: arb) -> bool:
        """Whether `theta . features` is proved to stay below a level."""


class _Line:
    """One trait, by quadrature."""

    def __init__(self, system: MomentSystem, block: Sequence[int]) -> None:
        pieces = [
            (region, system.formulas(i)) for i in block if isinstance(region := system.regions[i], Piece)
        ]
        self.integrator = Integrator([chart for piece in pieces for chart in stretches_of(*piece)])

    @property
    def work(self) -> int:
        return self.integrator.work

    def cumulants(self, thetas: Sequence[arb], bits: int) -> Cumulants | None:
        return _of_moments(self.integrator.moments([arb(1), *thetas], 2, bits))

    def is_below(self, thetas: Sequence[arb], level: arb) -> bool:
        return self.integrator.is_below([arb(0), *thetas], level, _REFUTING_PANELS)


class _Coupled(Coupled):
    def cumulants(self, thetas: Sequence[arb], bits: int) -> Cumulants | None:
        moments = self.moments(thetas, bits)
        return None if moments is None else _of_moments(moments)


def _of_moments(moments: arb_mat) -> Cumulants:
    total = moments[0, 0]
    if total.rel_accuracy_bits() < 16:
        raise Imprecise("the working precision is too low.")
    rows = (moments / total).tolist()[1:]
    means = arb_mat([row[:1] for row in rows])
    return Cumulants(total.log(), means, arb_mat([row[1:] for row in rows]) - means * means.transpose())


Quadratic = tuple[arb_mat, arb_mat, arb]  # A, b and c of b.x - x.A.x / 2 + c


class _Normal:
    """Several traits with quadratic features, by the formulas for quadratic forms in normal variables."""

    work = 0

    def __init__(self, system: MomentSystem, index: int, plane: Plane) -> None:
        def read(terms: Terms) -> Quadratic:
            square, linear = quadratic_form(plane, terms)
            matrix, vector = (
                arb_mat(part.shape[0], part.shape[1], list(map(ball, part))) for part in (square, linear)
            )
            return matrix, vector, ball(terms.get(ONE, ZERO))

        self.base, *self.features = (read(on(vector, index)) for vector in (system.base, *system.features))

    def _peak(self, thetas: Sequence[arb], base: int) -> tuple[arb_mat, arb_mat, arb] | None:
        """The exponent's `A^-1`, its maximiser and its maximum, if `A` is positive definite."""
        matrix, vector, constant = self.base[0] * base, self.base[1] * base, self.base[2] * base
        for (square, linear, offset), theta in zip(self.features, thetas):
            matrix, vector, constant = (
                matrix + square * theta,
                vector + linear * theta,
                constant + offset * theta,
            )
        if not (leading_minors(np.array(matrix.tolist(), dtype=object)) > 0).all():
            return None
        inverse = matrix.inv(nonstop=True)
        centre = inverse * vector
        return inverse, centre, constant + (vector.transpose() * centre)[0, 0] / 2

    def cumulants(self, thetas: Sequence[arb], bits: int) -> Cumulants | None:
        if (peak := self._peak(thetas, 1)) is None:
            return None
        spread, centre, top = peak
        products = [a * spread for a, _, _ in self.features]
        slopes = arb_mat([(b - a * centre).entries() for a, b, _ in self.features])
        means = [
            [((b - a * centre / 2).transpose() * centre)[0, 0] + c - product.trace() / 2]
            for (a, b, c), product in zip(self.features, products)
        ]
        flat = arb_mat([product.entries() for product in products])
        turned = arb_mat([product.transpose().entries() for product in products])
        covariance = flat * turned.transpose() / 2 + slopes * spread * slopes.transpose()
        return Cumulants(top + (spread * 2 * arb.pi()).det().log() / 2, arb_mat(means), covariance)

    def is_below(self, thetas: Sequence[arb], level: arb) -> bool:
        peak = self._peak(thetas, 0)
        return peak is not None and bool(peak[2] < level)


class _Union:
    """Regions whose integrals add up, and which have the weight `share` in the dual."""

    def __init__(self, parts: Sequence[Source], share: arb) -> None:
        self.parts, self.share = parts, share

    @property
    def work(self) -> int:
        return sum(part.work for part in self.parts)

    def cumulants(self, thetas: Sequence[arb], bits: int) -> Cumulants | None:
        found = [own for part in self.parts if (own := part.cumulants(thetas, bits)) is not None]
        if len(found) < len(self.parts):
            return None
        log_total, means, covariance = _mixture(found)
        return Cumulants(log_total * self.share, means * self.share, covariance * self.share)

    def is_below(self, thetas: Sequence[arb], level: arb) -> bool:
        return all(part.is_below(thetas, level / self.share) for part in self.parts)


def _mixture(parts: Sequence[Cumulants]) -> Cumulants:
    """By the law of total covariance."""
    if len(parts) == 1:
        return parts[0]
    top = max(part.log_total.mid() for part in parts)
    masses = [(part.log_total - top).exp() for part in parts]
    total = sum(masses, arb(0))
    means = reduce(operator.add, (part.means * mass for part, mass in zip(parts, masses))) / total
    spreads = (part.covariance + (part.means - means) * (part.means - means).transpose() for part in parts)
    return Cumulants(
        top + total.log(), means, reduce(operator.add, map(operator.mul, spreads, masses)) / total
    )


def cumulants_of(system: MomentSystem) -> list[Source]:
    def source(index: int) -> Source:
        region = system.regions[index]
        if isinstance(region, Polytope):
            return _Coupled(region, system.formulas(index))
        assert isinstance(region, Plane)
        return _Normal(system, index, region)

    return [
        _Union(
            [_Line(system, block)]
            if isinstance(system.regions[block[0]], Piece)
            else list(map(source, block)),
            ball(share),
        )
        for block, share in system.blocks
    ]
