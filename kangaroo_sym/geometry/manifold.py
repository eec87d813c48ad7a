"""What a family and a hand-written metric have in common: connections and curvature from a `Jet`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.linear import row_reduce
from kangaroo_sym.exact.reading import read_number
from kangaroo_sym.exact.scalars import each, scalar
from kangaroo_sym.geometry.evaluation import Components, Index
from kangaroo_sym.geometry.jets import Jet
from kangaroo_sym.geometry.tensors import Tensor, symmetric

COMPONENTS = 2_000_000  # of one tensor


@dataclass(frozen=True)
class Quantity:
    """An attribute of a `Jet`. `order` counts the metric's derivatives in it; from 2 it is a curvature."""

    name: str
    order: int
    is_dual: bool = False

    def __call__(self, derivatives: Sequence[np.ndarray], *arguments: np.ndarray) -> np.ndarray:
        jet = Jet(derivatives)
        value = getattr(jet.dual() if self.is_dual else jet, self.name)
        return value(*arguments) if arguments else value


def unchanged(value: sp.Expr) -> sp.Expr:
    return value


class Manifold(Lazy):
    """A subclass says how to compute a `Quantity`, and which of its coordinates never interact."""

    dimension: int

    @property
    def _blocks(self) -> list[list[int]]:
        """The coordinates of each factor of a product."""
        raise NotImplementedError

    def _components(self, quantity: Quantity, at: Any, *arguments: np.ndarray) -> Components:
        raise NotImplementedError

    def _sparse(self, quantity: Quantity, at: Any, finish: Callable[[sp.Expr], sp.Expr]) -> Components:
        """The components, with exact zeros where a product's factors meet and in the curvature of a line."""
        component = self._components(quantity, at)
        owner = {axis: block for block in self._blocks for axis in block}

        def value(index: Index) -> sp.Expr:
            block = owner[index[0]]
            if any(owner[axis] is not block for axis in index) or (quantity.order == 2 and len(block) == 1):
                return sp.S.Zero
            return finish(component(index))

        return value

    def _tensor(
        self,
        kind: type[Tensor],
        quantity: Quantity,
        at: Any,
        finish: Callable[[sp.Expr], sp.Expr] = unchanged,
    ) -> Tensor:
        limits.check(self.dimension**kind.order, COMPONENTS, "components in one tensor")
        return kind.of(self.dimension, self._sparse(quantity, at, finish))

    def _matrix(
        self, quantity: Quantity, at: Any, finish: Callable[[sp.Expr], sp.Expr] = unchanged
    ) -> sp.ImmutableMatrix:
        return symmetric(self.dimension, self._sparse(quantity, at, finish))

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
        plane = each(scalar, np.array(columns, dtype=object).T)
        if len(row_reduce(plane)[0]) < 2:
            raise InputError("the two directions do not span a plane.")
        return plane

    def _numbers(self, values: Any, what: str, allow_infinite: bool = False) -> tuple[sp.Expr, ...]:
        """One exact value for each coordinate. With one coordinate, a bare number will do."""
        if isinstance(values, Mapping | Set) or (isinstance(values, np.ndarray) and values.ndim > 1):
            raise InputError(f"give {what} as a sequence, in the order of the coordinates.")
        is_sequence = isinstance(values, Iterable | sp.MatrixBase) and not isinstance(values, str)
        listed = list(values) if is_sequence else [values]
        if len(listed) != self.dimension:
            raise InputError(f"{what} needs {self.dimension} values here, but {len(listed)} were given.")
        return tuple(v if allow_infinite and (v is sp.oo or v is -sp.oo) else read_number(v) for v in listed)


def connected(size: int, are_linked: Callable[[int, int], bool]) -> list[list[int]]:
    """The connected components of a graph."""
    links = [(i, j) for i in range(size) for j in range(i) if are_linked(i, j)]
    return sorted(map(sorted, sp.utilities.iterables.connected_components((list(range(size)), links))))
