"""The length of a polygon of distributions, from their multipliers and the metric of a family."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from functools import partial
from typing import cast

import numpy as np
import sympy as sp
from flint import arb, fmpq

from kangaroo_sym.caching import cached
from kangaroo_sym.domains.cells.domain import Cells
from kangaroo_sym.domains.cells.face import find_face
from kangaroo_sym.domains.cells.family import CellMembers
from kangaroo_sym.domains.cells.optima.optimum import ImplicitOptimum, Optimum
from kangaroo_sym.domains.principles import ENTROPY
from kangaroo_sym.domains.protocol import Row
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.linear.scalars import Scalar, entrywise, is_rational, scalar
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.geometry import sphere
from kangaroo_sym.geometry.family import Family
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.numeric.refinable import Refinable
from kangaroo_sym.probability.finite_laws import FiniteLaw, Table
from kangaroo_sym.probability.implicit import ImplicitLaw

_FIRST_BITS = 80  # enough for a float, so that most sums take one solve for each point


def segment_sum(family: Family, points: Iterable[FiniteLaw]) -> sp.Expr:
    """The sum of `sqrt(Δλ · G Δλ)` from each point to the next."""
    laws: list[FiniteLaw] = []
    for point in points:
        laws.append(_Projection(family, point))
        if (laws[-1].support != laws[0].support).any():
            raise InputError("a cell is 0 on part of the curve, so a multiplier there is infinite.")
    identities = [law.identity for law in laws]
    if len(set(identities)) == 1:
        return sp.S.Zero
    return ImplicitNumber(fingerprint("segments", identities), partial(_sum_ball, laws))


class _Projection(ImplicitLaw):
    """The member `Q` of a family whose features have the same means as under `p`.

    The Lagrange equations are solved for fractions `p'` near `p`, with the same zeros, which gives `Q'`. By
    Pythagoras' theorem for KL, `(Q - Q') · log(Q / Q') = (p - p') · log(Q / Q')`. In the cell where
    `|log(Q / Q')|` is largest, `|Q - Q'|` is therefore at most the sum of `|p - p'|`.
    """

    def __init__(self, family: Family, point: FiniteLaw) -> None:
        self.point, self.shape = point, family.space.shape
        self.members = members = family._members
        if (point.support.ravel() & ~cast(CellMembers, members).support.ravel()).any():
            raise InputError("the curve has mass in a cell where the family's prior has none.")
        is_exact = not point.is_implicit and is_rational(point.cells)
        self.identity = fingerprint(
            members.identity, self._means(point.cells) if is_exact else point.identity
        )

    @cached
    def support(self) -> np.ndarray:
        return self._solutions.at(_FIRST_BITS, self._solve)[0].support

    @cached
    def _solutions(self) -> Refinable[tuple[FiniteLaw, arb]]:
        return Refinable()

    def _means(self, cells: np.ndarray) -> list[Scalar]:
        law = Table(cells.reshape(self.shape))
        return [scalar(law.total(table)) for table in self.members.features]

    def _solve(self, bits: int) -> tuple[FiniteLaw, arb]:
        """`Q'`, and the sum of `|p - p'|`."""
        cells, inside = self.point.balls(bits + 32).ravel(), self.point.support.ravel()
        with precision(bits + 32):
            near = np.where(inside, entrywise(lambda cell: cell.abs_upper().fmpq(), cells), np.array(fmpq(0)))
            near /= near.sum()
            gap = np.abs(cells - near).sum()
        rows = map(Row, self.members.features, self._means(near))
        with np.errstate(all="ignore"):
            face = find_face(cast(Cells, self.members.domain).system(rows))
        return ImplicitOptimum(Optimum(face.span, ENTROPY, face.dual)), gap

    def balls(self, bits: int) -> np.ndarray:
        law, gap = self._solutions.at(max(bits, _FIRST_BITS), self._solve)
        cells = law.balls(bits)
        with precision(bits + sphere.GUARD_BITS):
            most = -(-gap / min(cell.abs_lower() for cell in cells[self.support])).log1p()
            return cells * arb(0).union(most).union(-most).exp()


def _sum_ball(laws: Sequence[FiniteLaw], bits: int) -> arb:
    """`Δλ · F` is the change of `log Q` up to a constant, and `Δλ · G Δλ` is its variance."""
    cells = [law.balls(bits)[laws[0].support] for law in laws]
    with precision(bits + sphere.GUARD_BITS):
        total = arb(0)
        for here, there in itertools.pairwise(cells):
            change = np.log(there / here)
            centred = change - here @ change
            total += sphere.root(here @ (centred * centred))
        return total
