"""The optimum of a principle under equations that leave every cell of the support positive."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, fmpq

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.cells.lumps import Lumps
from kangaroo_sym.domains.cells.multipliers import defining_equations, multipliers_of
from kangaroo_sym.domains.cells.optima.closed_form import algebraic_densities, can_be_algebraic, effort_for
from kangaroo_sym.domains.cells.optima.dual import Dual
from kangaroo_sym.domains.cells.system import Span
from kangaroo_sym.domains.principles import ENTROPY, Principle
from kangaroo_sym.errors import LimitError
from kangaroo_sym.exact.forms.products import log_of_product
from kangaroo_sym.exact.forms.shapes import size
from kangaroo_sym.exact.forms.shortening import as_cell, tidied
from kangaroo_sym.exact.linear.scalars import Scalar, exactly, expression, is_rational
from kangaroo_sym.exact.linear.systems import solve
from kangaroo_sym.exact.numbers.algebraic import Root
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.features import read_axes
from kangaroo_sym.probability.finite_laws import FiniteLaw, Table, indicator, summed
from kangaroo_sym.probability.implicit import ImplicitLaw
from kangaroo_sym.probability.law import Axes
from kangaroo_sym.probability.naming import Tilt

# Whether a closed form is sought unasked depends on the number of lumps, never on a clock.
ALGEBRAIC_LUMPS, ALGEBRAIC_DEGREE, ALGEBRAIC_EFFORT = 12, 10, 2e6
RATIONAL_LUMPS = 128
CLOSED_FORM_LUMPS = 4096
_SEED = 0x6B616E67  # none that a user would draw features with


class Optimum(Lazy):
    """The `law` that a principle picks, and a multiplier for each independent row."""

    def __init__(self, span: Span, principle: Principle, dual: Dual | None = None) -> None:
        self.span, self.principle = span, principle
        self.dual = dual if dual and dual.principle is principle else Dual.of(span, principle)

    @cached
    def law(self) -> FiniteLaw:
        cells = self._exact_cells()
        return ImplicitOptimum(self) if cells is None else self.table(cells)

    def table(self, cells: np.ndarray) -> Table:
        table = self.span.design.padded(cells, fmpq(0)).reshape(self.span.system.shape)
        is_tilted = self.principle is ENTROPY and not is_rational(cells)
        return AlgebraicOptimum(table, self.span) if is_tilted else Table(table)

    def lumps(self, most: int) -> Lumps | None:
        return Lumps.of(self.span.design, self.dual.weights, most)

    def _exact_cells(self) -> np.ndarray | None:
        dual, rank = self.dual, self.span.design.size
        lumps = self.lumps(max(rank, RATIONAL_LUMPS))
        if lumps is not None and len(lumps) == rank:
            return lumps.cells(solve(lumps.matrix, dual.targets) / lumps.weights)
        if self._is_start():
            return (
                np.full(dual.design.count, fmpq(1, dual.design.count))
                if dual.weights is None
                else dual.weights / dual.weights.sum()
            )
        if lumps is None and self._looks_rational():
            lumps = self.lumps(CLOSED_FORM_LUMPS)
        if lumps is None or not can_be_algebraic(dual, lumps):
            return None
        degree = ALGEBRAIC_DEGREE if len(lumps) <= ALGEBRAIC_LUMPS else 1
        densities = algebraic_densities(dual, lumps, degree, ALGEBRAIC_EFFORT)
        return None if densities is None else lumps.cells(densities)

    def _is_start(self) -> bool:
        """Whether the weights themselves satisfy the equations."""
        y, settled = self.dual.guess
        if settled and (np.abs(y) * self.dual.in_floats.design.largest)[1:].max() > 1e-6 * (1 + abs(y[0])):
            return False
        design, weights = self.span.design, self.dual.weights
        sums = design.exact.backward(np.ones(design.count, dtype=object) if weights is None else weights)
        return not any(sums - self.dual.targets * sums[0])

    def _looks_rational(self) -> bool:
        """Whether the floats show each multiplier to be the logarithm of a simple fraction."""
        y, settled = self.dual.guess
        if self.principle is not ENTROPY or not settled or np.abs(y).max() > 50:
            return False
        multiples = np.multiply.outer(np.exp(np.abs(y[1:])), np.arange(1, 1000))
        return bool((np.abs(multiples / np.rint(multiples) - 1).min(axis=1) < 1e-11).all())

    @cached
    def multipliers(self) -> dict[int, sp.Expr]:
        law = self.law
        if not isinstance(law, ImplicitOptimum):
            return multipliers_of(self.span, self.principle, law)
        return {
            j: law.number(("multiplier", j), partial(self._ball, k))
            for k, j in enumerate(self.span.independent)
        }

    def _ball(self, position: int, bits: int) -> arb:
        return self.dual.enclosure(bits)[0][position]

    def sign(self, row: int) -> int:
        """The proved sign of a row's multiplier."""
        if row not in self.span.independent:
            return 0
        enclosure = self._ball(self.span.independent.index(row), 64)
        return sign(self.multipliers[row]) if enclosure.contains(0) else 1 if enclosure > 0 else -1


class AlgebraicOptimum(Table):
    """The entropy's optimum under the equations of `span`."""

    def __init__(self, cells: np.ndarray, span: Span) -> None:
        super().__init__(cells)
        self.span = span

    @cached
    @quietly
    def tilt(self) -> Tilt | None:
        """Only if more cells hold roots than the multipliers and Z do."""
        system, rows = self.span.system, self.span.independent[1:]
        if len({cell for cell in self.cells.flat if _has_a_root(cell)}) <= len(rows) + 1:
            return None
        found = multipliers_of(self.span, ENTROPY, self)
        logs = [found[j].as_independent(sp.log, as_Add=False) for j in rows]
        if not all(multiple == 0 or isinstance(log, sp.log) for multiple, log in logs):
            return None
        features, weights = [system.rows[j].feature for j in rows], system.weights().reshape(self.shape)
        first = min(
            map(tuple, np.argwhere(self.support)), key=lambda index: size(expression(self.cells[index]))
        )
        values = (np.broadcast_to(exactly(feature), self.shape)[first] for feature in features)
        powers = [
            (as_cell(log.args[0]), as_cell(tidied(c * expression(value))))
            for (c, log), value in zip(logs, values)
            if c != 0
        ]
        log_partition = log_of_product([*powers, (weights[first], 1), (self.cells[first], -1)])
        return Tilt(
            features, [found[j] for j in rows], log_partition, None if system.prior is None else weights
        )


def _has_a_root(cell: Scalar) -> bool:
    roots = (power for power in expression(cell).atoms(sp.Pow) if power.exp is sp.S.Half)
    return isinstance(cell, Root) or any(root.free_symbols for root in roots)


class ImplicitOptimum(ImplicitLaw):
    """An optimum with no closed form at hand. What its equations fix is still exact."""

    def __init__(self, optimum: Optimum) -> None:
        self.optimum, self.span, self.shape = optimum, optimum.span, optimum.span.system.shape
        self.support = self.span.support.reshape(self.shape)

    @cached
    def identity(self) -> Identity:
        return fingerprint(
            self.span.system.identity, self.span.independent, self.optimum.principle.derivative
        )

    def equations(self) -> tuple[sp.Basic, ...]:
        return defining_equations(self.span, self.optimum.principle)

    def balls(self, bits: int) -> np.ndarray:
        return self.span.design.padded(self.optimum.dual.enclosure(bits)[1], arb(0)).reshape(self.shape)

    def cell(self, index: Axes) -> Any:
        """Cells that no statement tells apart are the same number."""
        lumps, cells = self._lumps, self.span.design.cells
        if lumps is not None and self.support[index] and self.span.system.prior is None:
            index = np.unravel_index(cells[lumps.firsts[lumps.labels[self._position(index)]]], self.shape)
        return super().cell(index)

    def _position(self, index: Axes) -> int:
        return int(np.searchsorted(self.span.design.cells, np.ravel_multi_index(index, self.shape)))

    def cell_ball(self, index: Axes, bits: int) -> arb:
        return self.optimum.dual.enclosure(bits)[1][self._position(index)]

    def floats(self) -> np.ndarray:
        return self.span.design.padded(self.optimum.dual.float_cells()).reshape(self.shape)

    @cached
    def _wander(self) -> np.ndarray:
        """A random direction in which the cells can move. A sum that it changes is not fixed."""
        design = self.span.design.in_floats
        noise, gram = (
            np.random.default_rng(_SEED).normal(size=design.count),
            design.gram(np.ones(design.count)),
        )
        scale = np.sqrt(gram.diagonal())
        with np.errstate(all="ignore"):
            gram = gram / scale / scale[:, None] + 1e-14 * np.eye(design.size)
            for _ in range(2 if np.isfinite(gram).all() else 0):
                noise -= design.forward(np.linalg.solve(gram, design.backward(noise) / scale) / scale)
        return design.padded(noise).reshape(self.shape)

    def known_sums(self, axes: Axes) -> dict[Axes, Any]:
        counts = summed(self.support, axes)
        is_still = np.abs(summed(self._wander, axes)) < 1e-7 * np.sqrt(counts)
        is_cheap = self.support.size <= 16 and self.span.design.is_modest
        candidates = [
            tuple(map(int, index)) for index in np.argwhere(counts if is_cheap else is_still & (counts > 0))
        ]
        tables = [indicator(self.shape, axes, index) for index in candidates]
        values = self.span.fixed(tables) if tables else []
        return {index: value for index, value in zip(candidates, values) if value is not None}

    @cached
    def _lumps(self) -> Lumps | None:
        return self.optimum.lumps(self.span.design.count - 1)

    @quietly
    def known_total(self, table: np.ndarray) -> Any:
        value = self.span.fixed([table])[0]
        if value is None and (lumps := self._lumps) is not None:
            # The table has the same mean as its average over each lump, which the equations may fix.
            averages = lumps.totals(np.broadcast_to(exactly(table), self.shape)[self.support]) / lumps.weights
            value = self.span.fixed([self.span.design.padded(averages[lumps.labels]).reshape(self.shape)])[0]
        return value

    def ratio(self, table: np.ndarray, event: np.ndarray) -> sp.Expr | None:
        value = self.span.fixed_ratio(table, event)
        return None if value is None else expression(value)

    def separates(self, first: Axes, second: Axes) -> bool:
        return self._unlinked(first, second, ()) or super().separates(first, second)

    def screens(self, first: Axes, second: Axes, known: Axes) -> bool:
        return self._unlinked(first, second, known) or super().screens(first, second, known)

    @quietly
    def _unlinked(self, first: Axes, second: Axes, known: Axes) -> bool:
        """Traits that no chain of interactions links, but through known ones, are independent (Hammersley-Clifford)."""
        system, reached = self.span.system, list(first)
        if self.optimum.principle is not ENTROPY or system.prior is not None or not system.allowed.all():
            return False
        scopes = [(row.feature, set(read_axes(row.feature)) - set(known)) for row in system.rows]
        for axis in reached:  # which grows
            for table, scope in scopes:
                if axis in scope and set(reached).isdisjoint(second):
                    change = np.diff(exactly(table), axis=axis)
                    reached += [
                        other
                        for other in scope - set(reached)
                        if np.diff(change, axis=other).astype(bool).any()
                    ]
        return set(reached).isdisjoint(second)

    @quietly
    def closed_form(self, degree: int) -> FiniteLaw:
        dual, lumps = self.optimum.dual, self.optimum.lumps(CLOSED_FORM_LUMPS)
        usable = "The implicit numbers stay usable, to any digits."
        if lumps is None:
            raise LimitError(
                f"a closed form is sought for at most {CLOSED_FORM_LUMPS:,} distinct cells. {usable}"
            )
        if not can_be_algebraic(dual, lumps):
            raise LimitError(f"a closed form needs rational data, and entropy or a sum of powers. {usable}")
        densities = algebraic_densities(dual, lumps, degree, effort_for(degree))
        if densities is None:
            raise LimitError(
                f"no closed form of degree {degree} or less was found within the work allowed for that degree. "
                f"Pass a higher degree to search longer. {usable}"
            )
        return self.optimum.table(lumps.cells(densities))
