"""What makes a Fisher metric a statistical manifold."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.charts import Coordinates
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.linear.scalars import entrywise, objects
from kangaroo_sym.exact.parameters.signs import ParameterValues
from kangaroo_sym.geometry.region import Region
from kangaroo_sym.geometry.tensors.arrays import symmetric_array
from kangaroo_sym.geometry.written import pulled_back


class Statistics(Lazy):
    """`find_skewness` computes the formulas `T[i, j, k]`, when they are first needed."""

    def __init__(self, symbols: Coordinates, find_skewness: Callable[[], np.ndarray], region: Region) -> None:
        self.symbols, self.find_skewness, self.region = symbols, find_skewness, region

    @cached
    def skewness(self) -> np.ndarray:
        return self.find_skewness()

    @cached
    def slope(self) -> np.ndarray:
        field, size = Field(self.skewness.flat, self.symbols, order=1), len(self.symbols)
        slopes = objects(t.diff(k) for t in map(field, self.skewness.flat) for k in range(size))
        return field.expressions(slopes.reshape((size,) * 4))

    def subs(self, values: ParameterValues) -> Statistics:
        if (region := self.region.at(values)).known.is_impossible:
            raise InputError(f"these values lie outside the domain, {self.region.conditions.truth}.")
        return Statistics(self.symbols, partial(self._with_values, values), region)

    def _with_values(self, values: ParameterValues) -> np.ndarray:
        return entrywise(lambda entry: entry.subs(values, simultaneous=True), self.skewness)

    def changed(self, images: Coordinates, new: Coordinates) -> Statistics:
        region = self.region.at(dict(zip(self.symbols, images)))
        return Statistics(new, partial(self._pulled_back, images, new), region)

    def _pulled_back(self, images: Coordinates, new: Coordinates) -> np.ndarray:
        return symmetric_array(len(new), 3, pulled_back(self.skewness, self.symbols, images, new))
