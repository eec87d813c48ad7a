"""Users' probabilities and counts, read into exact cells."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.errors import InputError, PrecisionError
from kangaroo_sym.exact.forms.shortening import as_cell, factored, tidy, weighted_sum
from kangaroo_sym.exact.linear.scalars import entrywise, expression, is_rational
from kangaroo_sym.exact.numbers.algebraic import adopt
from kangaroo_sym.exact.numbers.ball_numbers import decimal
from kangaroo_sym.exact.numbers.digits import nearest_float, sign
from kangaroo_sym.exact.numbers.printing import PlainPrinter
from kangaroo_sym.exact.numbers.reading import read_scalar, rounding
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.labels import ArrayLike, by_label, has_labels
from kangaroo_sym.probability.space import Space

_COMMON_BITS = 512  # of the common denominator of the simplest fractions, past which floats count as binary
_SLIGHT = fmpq(1, 1000)  # the most by which a cell is moved, as 1 - 0.999999999999 must be


@dataclass(frozen=True)
class Rounding:
    """Which cells were given as floats, which of those are too long to be typed, and their relative error."""

    is_float: np.ndarray
    is_long: np.ndarray
    error: float


def read_cells(values: Any, space: Space | None) -> tuple[np.ndarray, Rounding, Space]:
    """The exact non-negative values in the shape of their space, how they were rounded, and that space."""
    if space is not None and not isinstance(space, Space):
        raise InputError(f"space must be a Space, not {space!r:.60}.")
    if has_labels(values):
        values, space = by_label(values, space, Space)
    given = _array(values)
    space = space or Space.anonymous(given.shape)
    if given.shape not in (space.shape, (int(np.prod(space.shape)),)):
        found, wanted = (" x ".join(map(str, shape)) for shape in (given.shape, space.shape))
        raise InputError(f"{found} values were given, but the space has {wanted} cells.")
    items = list(given.flat) if given.dtype == np.float32 else given.ravel().tolist()
    errors = (
        np.zeros(len(items)) if given.dtype.kind in "iub" else np.array([rounding(item) for item in items])
    )
    long_floats = (
        item for item, error in zip(items, errors) if error and isinstance(item, float | np.floating)
    )
    commons = itertools.accumulate((int(read_scalar(item).q) for item in long_floats), math.lcm)
    is_binary = any(common.bit_length() > _COMMON_BITS for common in commons)
    cells = np.empty(len(items), dtype=object)
    for index, item in enumerate(items):
        try:
            use_bits = is_binary and errors[index] and isinstance(item, float | np.floating)
            cell = fmpq(*item.as_integer_ratio()) if use_bits else read_scalar(item)
        except InputError as error:
            raise InputError(f"cell {index + 1}: {error}") from None
        if not isinstance(cell, fmpq):
            cell = adopt(cell)
            if cell.is_number and not cell.atoms(sp.Function) - cell.atoms(sp.log):
                cell = tidy(cell)  # so that equal cells, and zeros, are seen to be such
            cell = as_cell(cell)
        direction = cell if isinstance(cell, fmpq) else sign(cell) if cell.is_number else 1
        if direction < 0:
            raise InputError(f"cell {index + 1} is negative: {PlainPrinter().doprint(item):.60}.")
        cells[index] = cell if direction else fmpq(0)
    is_float = np.full(len(items), given.dtype.kind == "f")
    if given.dtype == object:
        is_float = np.array([isinstance(item, float | np.floating | sp.Float) for item in items])
    largest = max(errors.max(), np.finfo(given.dtype if given.dtype == np.float32 else float).eps)
    rounded = Rounding(is_float.reshape(space.shape), errors.reshape(space.shape) > 0, float(largest))
    return cells.reshape(space.shape), rounded, space


@quietly
def probabilities(cells: np.ndarray, rounded: Rounding) -> np.ndarray:
    """The cells, which must sum to 1. A defect that rounded floats explain is shared out among those floats."""
    excess = tidy(total(cells) - 1)
    if excess == 0:
        return cells
    if not isinstance(excess, fmpq):
        if _is_zero(excess):
            return cells
    elif abs(excess) < 1 and float(abs(excess)) <= rounded.error * _roundings(cells.size):
        for bearers in _bearers(cells, rounded):
            mass = total(cells[bearers]) if bearers.any() else 0
            if isinstance(mass, fmpq) and abs(excess) < mass * _SLIGHT:
                return np.where(bearers, cells * (1 - excess / mass), cells)
    shown = PlainPrinter().doprint(expression(excess + 1))
    shown = shown if len(shown) < 60 else decimal(expression(excess + 1), 20)
    raise InputError(
        f"the probabilities sum to {shown}, not 1. Use Distribution.from_counts to rescale them."
    )


def _roundings(count: int) -> float:
    """How many may have added up in a sum of floats: one after another they wander, and in pairs they barely grow."""
    return float(8 + 2 * np.log2(count) + 4 * np.sqrt(count))


def _bearers(cells: np.ndarray, rounded: Rounding) -> Iterator[np.ndarray]:
    """The cells that may be moved: long floats, or else the largest. 1 - 1e-17 is 1.0, which only looks typed."""
    yield rounded.is_long
    if rounded.is_float.any():
        largest, floats = rounded.is_float.copy(), cells[rounded.is_float]
        largest[rounded.is_float] = 2 * floats >= floats.max()
        yield largest


@quietly
def total(cells: np.ndarray) -> Any:
    """The exact sum of the cells."""
    return cells.sum() if is_rational(cells) else weighted_sum(np.ones(cells.size, dtype=bool), cells.ravel())


@quietly
def rescaled(cells: np.ndarray, by: Any) -> np.ndarray:
    """The cells divided by their total."""
    if by == 0:
        raise InputError("the counts are all 0.")
    return (
        cells / by
        if isinstance(by, fmpq) and is_rational(cells)
        else entrywise(lambda c: tidy(c / by), cells)
    )


def _is_zero(excess: sp.Expr) -> bool:
    """Irrational cells pass if their excess is 0, or so small that no digit within reach could show it."""
    if excess.free_symbols:
        return bool(factored(excess) == 0)
    try:
        return sign(excess) == 0
    except PrecisionError:
        if nearest_float(excess):  # the error was another, and the excess is not small
            raise
        return True


def _array(values: Any) -> np.ndarray:
    if isinstance(values, sp.MatrixBase):
        values = list(values) if 1 in values.shape else values.tolist()
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable | ArrayLike):
        raise InputError(f"give one value per cell as a list or an array, not {values!r:.60}.")
    array = np.asarray(values) if isinstance(values, ArrayLike) else np.array(list(values), dtype=object)
    limits.check(array.size, limits.CELLS, "cells")
    if array.size == 0 or array.ndim == 0:
        raise InputError("a distribution needs at least one cell.")
    if array.dtype == object and any(isinstance(item, list | tuple | np.ndarray) for item in array.flat):
        raise InputError("the rows do not all have the same length.")
    return array
