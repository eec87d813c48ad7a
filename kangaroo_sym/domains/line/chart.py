"""A family of densities with no closed form for Z, as a family on the nodes of a quadrature rule."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import sympy as sp
from flint import arb

from kangaroo_sym.domains.charts import CellChart, Coordinates
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.domains.line.supports.rules import rule_on
from kangaroo_sym.errors import PrecisionError, UnsupportedError
from kangaroo_sym.exact.linear.contraction import contract
from kangaroo_sym.exact.linear.scalars import entrywise, objects
from kangaroo_sym.exact.numbers.balls import ball, truth
from kangaroo_sym.exact.numbers.programs import Program
from kangaroo_sym.numeric.collocation import centres
from kangaroo_sym.numeric.precision import precision

LEVELS = 12  # halvings of the rule's step
_REACH = 5  # of a rule for `RuleOfIntegrals`
_DIVERGED = "the integrals along this path did not converge: a peak is too narrow, or a tail too heavy."


class IntegralChart(CellChart):
    """`pieces` have the logarithm of the prior and the features on each smooth part of the support.

    The rule is double-exponential, or the first terms of a series. It is the coarsest one whose moments agree
    with those of the next at points all along the path.
    """

    def __init__(
        self,
        pieces: Sequence[tuple[Piece, Sequence[sp.Expr]]],
        symbols: Coordinates,
        domain: sp.Basic,
        origin: Coordinates,
        towards: Coordinates,
    ) -> None:
        self.pieces, self.symbols, self.domain = pieces, symbols, domain
        self.origin, self.towards = origin, towards
        self.visited = np.zeros((0, len(origin)))
        self.frame = self._find_frame()

    def follow(self, points: np.ndarray) -> None:
        self.visited = self.outward(points[:, -1]).astype(float)
        self._along_the_axes.held = None

    def local(self, x: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        with precision(64):
            points = entrywise(ball, self.origin) + contract(centres(x), self._axes[0])
            # Points that balls cannot place count as inside.
            is_inside = [truth(self.domain, dict(zip(self.symbols, point))) is not False for point in points]
        return super().local(np.where(np.reshape(is_inside, (-1, 1)), x, np.nan), v)

    def cells(self, bits: int) -> tuple[np.ndarray, np.ndarray]:
        a, b = entrywise(ball, self.origin), entrywise(ball, self.towards)
        probes = centres(np.array([a + (b - a) * k / 4 for k in range(5)] + list(a + self.visited)))
        coarse = None
        for level in range(2, LEVELS):
            table = np.hstack([_nodes(piece, formulas, level, bits) for piece, formulas in self.pieces])
            heights, features = table[0], table[1:]
            masses = centres(np.exp(contract(probes, features) + heights))
            sizes = 1 + (features * features * features * features).sum(axis=0)
            sums = np.array([masses.sum(axis=1), masses @ sizes])
            if coarse and (abs(sums - coarse[0]) < sums * arb(2) ** (16 - bits)).all():
                return coarse[1], coarse[2]
            shares = np.maximum(masses / sums[0, :, None], centres(masses * sizes / sums[1, :, None]))
            kept = (shares > arb(2) ** (-bits - 40)).any(axis=0)
            coarse = sums, features[:, kept], heights[kept]
        raise PrecisionError(_DIVERGED)


def _nodes(piece: Piece, formulas: Sequence[sp.Expr], level: int, bits: int) -> np.ndarray:
    """A column for each node: the logarithm of its weight, and then the features."""
    nodes, weights = rule_on(piece, {}, 2**level, math.log(4 * bits), 16 << level)
    table = np.array(Program(formulas, [piece.x], analytic=False)(nodes), dtype=object)
    table[0] += np.log(objects(weights))
    is_known = [all(value.rad() < 1 + abs(value.mid()) / 2**32 for value in column) for column in table.T]
    return centres(table[:, is_known])


class RuleOfIntegrals:
    """Integrals and sums with parameters, by one rule. It meets their proved values at some `points`.

    Elsewhere the radius of a value is an estimate, from its change as the rule is refined.
    """

    def __init__(
        self, integrals: Sequence[sp.Expr], symbols: Coordinates, points: Sequence[Coordinates]
    ) -> None:
        ((x, low, high),) = integrals[0].limits
        if (
            any(integral.limits != integrals[0].limits for integral in integrals)
            or sp.Tuple(low, high).free_symbols
        ):
            raise UnsupportedError(
                "a geodesic is not supported for integrals over different or moving ranges."
            )
        self.piece, self.symbols = Piece(x, low, high, isinstance(integrals[0], sp.Sum)), symbols
        self.formulas, self.level = [integral.function for integral in integrals], 2
        with precision(64):
            for point in points:
                proved = [ball(integral.xreplace(dict(zip(symbols, point)))) for integral in integrals]
                margin = max(map(abs, proved), key=arb.mid) * arb(0, 1e-8)
                while not all(
                    (value + margin).contains(own)
                    for value, own in zip(proved, self(entrywise(ball, point)[None], 40)[0])
                ):
                    self._refine()

    def _refine(self) -> None:
        self.level += 1
        if self.level == LEVELS:
            raise PrecisionError(_DIVERGED)

    def __call__(self, points: np.ndarray, bits: int) -> np.ndarray:
        """A row of values for each point. It is NaN where there are none."""
        program = Program(self.formulas, [self.piece.x, *self.symbols], analytic=False)
        return np.array([self._at(program, point, bits) for point in points])

    def _at(self, program: Program, point: np.ndarray, bits: int) -> np.ndarray:
        """Each level halves the step, between the outermost nodes that counted at the first."""

        def terms(level: int, places: slice) -> np.ndarray:
            nodes, weights = (part[places] for part in rule_on(self.piece, {}, 2**level, _REACH, 8 << level))
            values = np.array(program(nodes, *([x] * len(nodes) for x in point)), dtype=object) * weights
            return np.where(
                [all(term.is_finite() for term in column) for column in values.T], values, objects([arb(0)])
            )

        first = terms(self.level, slice(None))
        totals, sizes = first.sum(axis=1), centres(np.abs(first).sum(axis=0))
        scale, counted = sizes.sum(), np.flatnonzero(sizes > sizes.sum() * arb(2) ** (-bits - 8))
        for halvings in range(1, 6) if len(counted) else ():
            coarse, level = totals, self.level + halvings
            if self.piece.discrete:
                totals = terms(level, slice(None)).sum(axis=1)
            else:
                new = slice((max(counted[0] - 1, 0) << halvings) + 1, (counted[-1] + 1) << halvings, 2)
                totals = coarse / 2 + terms(level, new).sum(axis=1)
            gap = (max(abs(totals - coarse), key=arb.mid) / scale).abs_upper()
            if (error := gap if self.piece.discrete else gap * gap.sqrt()) < arb(2) ** -bits:
                return centres(totals) + scale * error * arb(0, 1)
        return objects([arb("nan")] * len(self.formulas))
