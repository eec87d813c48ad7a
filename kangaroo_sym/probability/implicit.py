"""Finite laws whose cells are known as balls of any precision, and become SymPy numbers only when asked for."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, fmpq

from kangaroo_sym.caching import cached
from kangaroo_sym.exact.forms.shortening import as_cell, tidy
from kangaroo_sym.exact.linear.scalars import entrywise, exactly, expression, parameters_in, scalar_ball
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.numeric.refinable import Refinable
from kangaroo_sym.probability.features import Feature, read_axes
from kangaroo_sym.probability.finite_laws import FiniteLaw, Table, summed
from kangaroo_sym.probability.law import Axes


class ImplicitLaw(FiniteLaw):
    """A subclass gives `compute_balls`, `support` and `identity`, and says which sums it knows exactly."""

    is_implicit = True

    def compute_balls(self, bits: int) -> np.ndarray:
        raise NotImplementedError

    @cached
    def _balls(self) -> Refinable[np.ndarray]:
        return Refinable()

    def balls(self, bits: int) -> np.ndarray:
        return self._balls.at(bits, self.compute_balls)

    def equations(self) -> tuple[sp.Basic, ...]:
        """The equations that define the cells."""
        return ()

    def known_sums(self, axes: Axes) -> dict[Axes, Any]:
        """Those cells of a marginal that are known exactly and are not 0."""
        return {}

    def known_total(self, table: np.ndarray) -> Any:
        """The mean of a table if it is known exactly, else None."""
        return None

    def number(self, what: object, compute: Callable[[int], arb]) -> ImplicitNumber:
        return ImplicitNumber(fingerprint(self.identity, what), compute, self.equations)

    @cached
    def _known_cells(self) -> dict[Axes, Any]:
        return self.known_sums(tuple(range(len(self.shape))))

    def cell(self, index: Axes) -> Any:
        index = tuple(map(int, index))
        if not self.support[index]:
            return fmpq(0)
        if index in self._known_cells:
            return as_cell(self._known_cells[index])
        return self.number(index, partial(self.cell_ball, index))

    def cell_ball(self, index: Axes, bits: int) -> arb:
        return self.balls(bits)[index]

    def floats(self) -> np.ndarray:
        return self.balls(64).astype(float)

    def total(self, table: np.ndarray) -> sp.Expr:
        if parameters_in(table):
            return super().total(table)
        possible = self.support.any(
            axis=tuple(a for a, size in enumerate(table.shape) if size == 1), keepdims=True
        )
        values = set(table[possible].tolist())
        known = values.pop() if len(values) == 1 else self.known_total(table)
        if known is not None:
            return expression(known)
        if (
            table.dtype == bool and np.count_nonzero(table) == 1
        ):  # so that it equals that cell of the marginal
            axes = read_axes(table)
            return expression(self.marginal(axes).cell(tuple(np.argwhere(table)[0][list(axes)])))
        return self.number(table, partial(self._total_ball, table))

    def _total_ball(self, table: np.ndarray, bits: int) -> arb:
        balls = self.balls(bits)
        with precision(bits + 24):
            return entrywise(scalar_ball, exactly(table)).ravel() @ np.ravel(summed(balls, read_axes(table)))

    def marginal(self, axes: Axes) -> FiniteLaw:
        if axes == tuple(range(len(self.shape))):
            return self
        return _Marginal(self, axes).plainest()

    def plainest(self) -> FiniteLaw:
        """A table, if every cell is known exactly."""
        return Table(self.cells) if len(self._known_cells) == np.count_nonzero(self.support) else self

    def given(self, event: Feature) -> FiniteLaw:
        inside = self.support & event.table
        if inside.sum() <= 1 or all(tuple(index) in self._known_cells for index in np.argwhere(inside)):
            return super().given(event)
        return _Conditional(self, event.table)

    def conditional_total(self, table: np.ndarray, event: np.ndarray) -> sp.Expr | None:
        return _Conditional(self, event).total(table)

    def subs(self, values: dict[sp.Symbol, sp.Expr]) -> FiniteLaw:
        return self


class _Derived(ImplicitLaw):
    """A law whose balls are computed from those of an implicit `source`."""

    source: ImplicitLaw

    def derive(self, cells: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def compute_balls(self, bits: int) -> np.ndarray:
        with precision(bits + 24):
            return self.derive(self.source.balls(bits))

    def equations(self) -> tuple[sp.Basic, ...]:
        return self.source.equations()

    def closed_form(self, degree: int) -> FiniteLaw:
        return Table(entrywise(tidy, self.derive(self.source.closed_form(degree).cells)))


class _Marginal(_Derived):
    def __init__(self, source: ImplicitLaw, axes: Axes) -> None:
        self.source, self.axes = source, axes
        self.shape = tuple(source.shape[axis] for axis in axes)
        self.identity = fingerprint(source.identity, axes)

    @cached
    def support(self) -> np.ndarray:
        return summed(self.source.support, self.axes) > 0

    def derive(self, cells: np.ndarray) -> np.ndarray:
        return summed(cells, self.axes)

    def floats(self) -> np.ndarray:
        return self.derive(self.source.floats())

    def marginal(self, axes: Axes) -> FiniteLaw:
        if axes == tuple(range(len(self.shape))):
            return self
        return self.source.marginal(tuple(self.axes[axis] for axis in axes))

    def known_sums(self, axes: Axes) -> dict[Axes, Any]:
        return self.source.known_sums(tuple(self.axes[axis] for axis in axes))

    def known_total(self, table: np.ndarray) -> Any:
        return self.source.known_total(self._lifted(table))

    def ratio(self, table: np.ndarray, event: np.ndarray) -> sp.Expr | None:
        return self.source.ratio(self._lifted(table), self._lifted(event))

    def _lifted(self, table: np.ndarray) -> np.ndarray:
        padded = table.reshape(table.shape + (1,) * (len(self.source.shape) - table.ndim))
        return np.moveaxis(padded, range(table.ndim), self.axes)


class _Conditional(_Derived):
    def __init__(self, source: ImplicitLaw, event: np.ndarray) -> None:
        self.source, self.event, self.shape = source, event, source.shape
        self.support = source.support & event
        self.identity = fingerprint(source.identity, self.support)

    def derive(self, cells: np.ndarray) -> np.ndarray:
        return cells * self.support / cells[self.support].sum()

    def known_total(self, table: np.ndarray) -> Any:
        chance, joint = map(self.source.known_total, (self.event, np.where(self.event, exactly(table), 0)))
        return self.source.ratio(table, self.event) if chance is None or joint is None else joint / chance
