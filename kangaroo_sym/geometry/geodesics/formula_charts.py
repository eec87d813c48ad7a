"""Metrics that are formulas, as the numerical methods see them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import sympy as sp
from flint import arb

from kangaroo_sym.caching import cached
from kangaroo_sym.domains.charts import Chart, Coordinates
from kangaroo_sym.domains.line.chart import RuleOfIntegrals
from kangaroo_sym.errors import PrecisionError, UnsupportedError
from kangaroo_sym.exact.linear.scalars import entrywise, objects
from kangaroo_sym.exact.numbers.balls import ball, working_bits
from kangaroo_sym.exact.numbers.programs import Program
from kangaroo_sym.numeric.collocation import centres
from kangaroo_sym.numeric.precision import precision

_KINK_HALVINGS = 30


class FormulaChart(Chart):
    """A metric and its derivatives as formulas, where each of `positive` is positive.

    Even floats come from balls, at a precision that makes up for whatever the formulas cancel.
    """

    _standing: tuple[sp.Expr, ...] = ()  # parts of the formulas whose values `_inputs` adds

    def __init__(
        self,
        derivatives: Sequence[np.ndarray],
        symbols: Sequence[sp.Symbol],
        origin: Coordinates,
        positive: Sequence[sp.Expr] = (),
    ) -> None:
        self.derivatives, self.symbols, self.origin, self.positive = derivatives, symbols, origin, positive

    def local(self, x: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        new = {key: point for point in x if (key := point.tobytes()) not in self._floats}
        if new:
            found = zip(*(part.astype(float) for part in self._values(np.array(list(new.values())), 52)))
            self._floats.update(zip(new, found))
        g, dg = map(np.array, zip(*(self._floats[point.tobytes()] for point in x)))
        along = np.einsum("mijk,mj->mik", dg, v)
        pull = np.einsum("mik,mi->mk", along, v)
        return g, np.einsum("mik,mk->mi", along, v) - pull / 2, pull

    def balance(self, x: np.ndarray, v: np.ndarray, a: np.ndarray) -> np.ndarray:
        g, dg = self._values(x, working_bits() - 24)
        along = (dg * v[:, None, :, None]).sum(axis=2)
        return (g * a[:, None] + (along - along.transpose(0, 2, 1) * 0.5) * v[:, None]).sum(axis=2)

    @cached
    def _floats(self) -> dict[bytes, tuple[np.ndarray, np.ndarray]]:
        return {}

    def _inputs(self, points: np.ndarray) -> np.ndarray:
        return points

    def _evaluate(self, formulas: tuple[sp.Expr, ...], points: np.ndarray) -> np.ndarray:
        """A row for each point."""
        try:
            program = _program(formulas, (*self.symbols, *self._standing), working_bits())
            return np.array(program(*self._inputs(points).T.tolist()), dtype=object).T
        except PrecisionError as error:
            raise UnsupportedError(
                f"a geodesic needs the metric's values, and these cannot be evaluated: {error}"
            ) from None

    def _values(self, x: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
        count, size = x.shape
        formulas = (*self.positive, *self.derivatives[0].flat, *self.derivatives[1].flat)
        table, open_rows = np.full((count, len(formulas)), arb("nan"), dtype=object), np.arange(count)
        for working in (bits + 12, 2 * bits + 64, 8 * bits + 256, 24 * bits + 512):
            with precision(working):
                # A formula such as (exp(x) - 1) / x has no value at 0, though the metric has one.
                nudge = (
                    arb(2) ** (-bits - 32) * arb(2).sqrt() ** (np.arange(size) + 1).astype(object)
                    if working > 4 * bits
                    else 0
                )
                points = centres(entrywise(ball, self.origin) + centres(x[open_rows]) + nudge)
                found = self._evaluate(formulas, points)
                is_inside = ~(found[:, : len(self.positive)] <= 0).any(axis=1)
                diagonal = found[:, len(self.positive) :: size + 1][:, :size]
                is_accurate = np.array(
                    [all(value.rel_accuracy_bits() >= bits for value in row) for row in diagonal], bool
                )
                is_accurate &= np.array([_is_accurate(row, bits - 8) for row in found], bool)
            table[open_rows[is_inside & is_accurate]] = found[is_inside & is_accurate]
            if not len(open_rows := open_rows[is_inside & ~is_accurate]):
                break
        g, dg = np.split(table[:, len(self.positive) :], [size * size], axis=1)
        return g.reshape(count, size, size), dg.reshape(count, size, size, size)


class WrittenChart(FormulaChart):
    """A metric that a user wrote, which may have any shape. It is smooth where none of `kinks` is 0.

    Gauss rules of any two degrees agree on a wrong value if a kink lies between a panel's end and their nodes.
    """

    def __init__(
        self,
        derivatives: Sequence[np.ndarray],
        symbols: Sequence[sp.Symbol],
        origin: Coordinates,
        towards: Coordinates,
        kinks: Sequence[sp.Expr],
    ) -> None:
        super().__init__(derivatives, symbols, origin)
        self.towards, self.kinks = towards, kinks
        self._standing = tuple(
            sp.ordered(
                sp.Tuple(*(entry for array in derivatives for entry in array.flat)).atoms(sp.Integral, sp.Sum)
            )
        )

    @cached
    def _rule(self) -> RuleOfIntegrals:
        return RuleOfIntegrals(self._standing, tuple(self.symbols), [self.origin, self.towards])

    def _inputs(self, points: np.ndarray) -> np.ndarray:
        return np.hstack([points, self._rule(points, working_bits() - 8)]) if self._standing else points

    def follow(self, points: np.ndarray) -> None:
        for kink in self.kinks:
            with precision(256):
                start = entrywise(ball, self.origin)
                panels = start + points
                # A given end may lie on a kink, and its float beyond it.
                for end in (start, entrywise(ball, self.towards)):
                    gaps = abs(points - (end - start).astype(float)).max(axis=2)
                    panels[gaps <= 1e-12 * abs(points).max()] = end
                if any(self._meets(kink, *chord) for panel in panels for chord in itertools.pairwise(panel)):
                    raise PrecisionError(
                        f"this geodesic crosses {kink} = 0, where the metric is not smooth, so its digits "
                        "cannot be confirmed."
                    )

    def _meets(self, kink: sp.Expr, a: np.ndarray, b: np.ndarray) -> bool:
        """Whether `kink` is 0 between two points, but not at them, as far as halving the chord can tell."""
        if self._value(kink, a).contains(0) or self._value(kink, b).contains(0):
            return False
        pending = [(a, b, 0)]
        while pending:
            a, b, depth = pending.pop()
            if self._value(kink, objects(map(arb.union, a, b))).contains(0):
                if depth == _KINK_HALVINGS:
                    return True
                pending += [(a, (a + b) / 2, depth + 1), ((a + b) / 2, b, depth + 1)]
        return False

    def _value(self, formula: sp.Expr, point: np.ndarray) -> arb:
        return self._evaluate((formula,), point[None])[0, 0]


@lru_cache(maxsize=64)
def _program(formulas: tuple[sp.Expr, ...], symbols: Coordinates, bits: int) -> Program:
    """Kinks are found apart, and never sampled. Central differences err by far less than the balls' own radius."""

    def difference(formula: sp.Expr, *counts: sp.Tuple) -> sp.Expr:
        step = sp.Rational(1, 2 ** (bits // 4))
        for x in (x for x, count in counts for _ in range(count)):
            formula = (formula.xreplace({x: x + step}) - formula.xreplace({x: x - step})) / (2 * step)
        return formula

    written = (
        sp.Tuple(*formulas).replace(sp.DiracDelta, lambda *_: sp.S.Zero).replace(sp.Derivative, difference)
    )
    return Program(written, symbols, analytic=False)


def _is_accurate(row: np.ndarray, bits: int) -> bool:
    return all(map(arb.is_finite, row)) and bool(
        max(map(arb.rad, row)) <= max(map(arb.abs_lower, row)) * arb(2) ** -bits
    )
