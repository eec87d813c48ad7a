"""What a family and a hand-written metric have in common: connections and curvature from a `Jet`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.linear.scalars import entrywise, scalar
from kangaroo_sym.exact.linear.systems import row_reduce
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.geometry.tensors.arrays import (
    Christoffel,
    LoweredChristoffel,
    LoweredRiemann,
    LoweredSkewRiemann,
    Riemann,
    TensorArray,
    symmetric,
)
from kangaroo_sym.geometry.tensors.jets import Jet
from kangaroo_sym.probability.evaluation import Components, Index
from kangaroo_sym.probability.formulas import formula
from kangaroo_sym.probability.matrices import ShortMatrix
from kangaroo_sym.probability.operators import tree_of

COMPONENTS = 2_000_000  # of one tensor


@dataclass(frozen=True)
class TensorKind:
    """An attribute of a `Jet`. `order` counts the metric's derivatives in it; from 2 it is a curvature."""

    name: str
    order: int
    is_dual: bool = False
    alpha: sp.Expr = sp.S.Zero

    @property
    def needs_inverse(self) -> bool:
        return self.is_dual or self.name not in ("metric", "skewness", "lowered_christoffel")

    def of(self, jet: Jet, *arguments: np.ndarray) -> np.ndarray:
        value = getattr(jet.dual() if self.is_dual else jet, self.name)
        return value(*arguments) if arguments else value

    def __call__(
        self, derivatives: Sequence[np.ndarray], *arguments: np.ndarray, inverse: np.ndarray | None = None
    ) -> np.ndarray:
        """For Levi-Civita's connection."""
        return self.of(Jet(derivatives, inverse), *arguments)


class Geometry(Lazy):
    """A subclass says how to compute a `TensorKind`, and which of its coordinates never interact."""

    dimension: int
    _is_dually_flat = False  # then each α-curvature has the symmetries of Levi-Civita's

    @property
    def _names(self) -> tuple[sp.Symbol, ...]:
        """The symbols of the coordinates."""
        raise NotImplementedError

    def _blocks(self, quantity: TensorKind) -> list[list[int]]:
        """The coordinates of each factor of a product."""
        raise NotImplementedError

    def _components(self, quantity: TensorKind, at: Any, *arguments: np.ndarray) -> Components:
        raise NotImplementedError

    def _sparse(self, quantity: TensorKind, at: Any) -> Components:
        """The components, with exact zeros where a product's factors meet and in the curvature of a line."""
        component = self._components(quantity, at)
        owner = {axis: block for block in self._blocks(quantity) for axis in block}

        def value(index: Index) -> sp.Expr:
            block = owner[index[0]]
            if any(owner[axis] is not block for axis in index) or (quantity.order == 2 and len(block) == 1):
                return sp.S.Zero
            return component(index)

        return value

    def _tensor(self, kind: type[TensorArray], quantity: TensorKind, at: Any) -> TensorArray:
        limits.check(self.dimension**kind.order, COMPONENTS, "components in one tensor")
        return kind.of(self._names, self._sparse(quantity, at))

    def _matrix(self, quantity: TensorKind, at: Any) -> sp.ImmutableMatrix:
        entry, size = self._sparse(quantity, at), self.dimension
        if self._is_dually_flat or quantity.alpha == 0:
            return symmetric(size, entry)
        return ShortMatrix(size, size, lambda i, j: entry((int(i), int(j))))

    def _christoffel(self, at: Any, alpha: Any, lowered: bool, is_dual: bool = False) -> TensorArray:
        kind, name = (LoweredChristoffel, "lowered_christoffel") if lowered else (Christoffel, "christoffel")
        return self._tensor(kind, TensorKind(name, 1, is_dual, read_number(alpha)), at)

    def _riemann(self, at: Any, alpha: Any, lowered: bool, is_dual: bool = False) -> TensorArray:
        quantity = TensorKind("lowered_riemann" if lowered else "riemann", 2, is_dual, read_number(alpha))
        down = LoweredRiemann if self._is_dually_flat or quantity.alpha == 0 else LoweredSkewRiemann
        return self._tensor(down if lowered else Riemann, quantity, at)

    def _plane(self, u: Any, v: Any) -> np.ndarray:
        """Two directions, each a vector or the position of a coordinate, as columns."""
        columns = []
        for direction in (u, v):
            if isinstance(direction, Integral):
                if not 0 <= int(direction) < self.dimension:
                    raise InputError(
                        f"there is no coordinate {direction}: they run from 0 to {self.dimension - 1}."
                    )
                direction = [int(axis == direction) for axis in range(self.dimension)]
            columns.append(self._numbers(direction, "a direction"))
        plane = entrywise(scalar, np.array(columns, dtype=object).T)
        if len(row_reduce(plane)[0]) < 2:
            raise InputError("the two directions do not span a plane.")
        return plane

    def _numbers(self, values: Any, what: str, allow_infinite: bool = False) -> tuple[sp.Expr, ...]:
        return read_point(values, self._names, what, allow_infinite)

    def _images(self, old: Any, new: Any) -> tuple[tuple[sp.Symbol, ...], tuple[sp.Expr, ...]]:
        """New coordinates, and the present ones in terms of them."""
        new, images = read_formulas(
            new, in_order(old, self._names) if isinstance(old, Mapping) else listed(old)
        )
        return new, self._numbers(images, "the change of coordinates")


def from_derivatives(quantity: TensorKind, count: int, *arrays: np.ndarray) -> np.ndarray:
    """`quantity` from the first `count` arrays, with the others as its arguments."""
    return quantity(arrays[:count], *arrays[count:])


def in_order(values: Mapping[Any, Any], symbols: Sequence[sp.Symbol]) -> list[Any]:
    """A user's values by symbol or name, as a list. A symbol that has none stands for itself."""
    by_name = {str(name): value for name, value in values.items()}
    for name in by_name.keys() - {x.name for x in symbols}:
        raise InputError(f"{name} is not one of the coordinates {tuple(symbols)}.")
    return [by_name.get(x.name, x) for x in symbols]


def listed(values: Any) -> list[Any]:
    """A user's sequence, or a single item, as a list."""
    if isinstance(values, Mapping | Set):
        raise InputError("give a sequence here, in the order of the coordinates.")
    return (
        list(values)
        if isinstance(values, Iterable | sp.MatrixBase) and not isinstance(values, str)
        else [values]
    )


def read_formulas(coordinates: Any, formulas: Sequence[Any]) -> tuple[tuple[sp.Symbol, ...], list[sp.Expr]]:
    """Coordinates and formulas, each text or SymPy. Symbols match by name, and the user's own come back."""
    names = listed(coordinates)
    for name in names:
        if not isinstance(name, sp.Symbol) and not (isinstance(name, str) and name.isidentifier()):
            raise InputError(f"a coordinate must be a symbol or a name, not {name!r:.60}.")
    if not names or len(set(map(str, names))) < len(names):
        raise InputError("give at least one coordinate, and none twice.")
    given = [read_number(value) for value in formulas if not isinstance(value, str)]
    known = {
        s.name: s for s in [*sp.Tuple(*given).free_symbols, *(n for n in names if isinstance(n, sp.Symbol))]
    }
    read = [
        formula(tree_of(value), None) if isinstance(value, str) else read_number(value) for value in formulas
    ]
    renamed = [
        value.xreplace({s: known[s.name] for s in value.free_symbols if known.get(s.name, s) != s})
        for value in read
    ]
    return tuple(known.get(str(name)) or sp.Symbol(name) for name in names), renamed


@contextmanager
def regular(point: object) -> Iterator[None]:
    """Name a metric with no inverse as the cause."""
    try:
        yield
    except ZeroDivisionError:
        raise InputError(
            "the metric is singular" + (f" at {point}." if point else ": its determinant is 0.")
        ) from None


def read_point(
    values: Any, symbols: Sequence[sp.Symbol], what: str, allow_infinite: bool = False
) -> tuple[sp.Expr, ...]:
    """One exact value for each symbol. For one symbol, a bare number will do."""
    given = in_order(values, symbols) if isinstance(values, Mapping) else listed(values)
    if len(given) != len(symbols):
        raise InputError(f"{what} needs {len(symbols)} values here, but {len(given)} were given.")
    return tuple(v if allow_infinite and (v is sp.oo or v is -sp.oo) else read_number(v) for v in given)
