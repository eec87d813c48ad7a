"""Poincaré's half-space, in its own coordinates and in disguise, as it is for a normal family."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym.domains.charts import Coordinates
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.fraction import Fraction
from kangaroo_sym.exact.forms.normal_form import normal
from kangaroo_sym.exact.linear.contraction import array_inverse, contract, lowest
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.parameters.signs import decided
from kangaroo_sym.geometry.geodesics.differences import change_of_power, may_be_small
from kangaroo_sym.geometry.geodesics.routes import Route, squared_length
from kangaroo_sym.probability.evaluation import implicit_if_long, inverse_of


class Hyperbolic(Route):
    """The geodesic of a constant matrix over the square of one coordinate: Poincaré's half-space.

    `rise` is the change of that coordinate, in a form that does not cancel.
    """

    def __init__(
        self, start: Coordinates, end: Coordinates, matrix: sp.MatrixBase, height: int, rise: sp.Expr
    ) -> None:
        super().__init__(start, end)
        self.change = (*self.change[:height], rise, *self.change[height + 1 :])
        self.height, self.dual = height, inverse_of(matrix)[:, height]
        square = self.dual[height] * squared_length(matrix, self.change) / (4 * start[height] * end[height])
        self.angle = 2 * sp.asinh(sp.sqrt(trusted(square)))
        self.sinh = 2 * sp.sqrt(trusted(square)) * sp.sqrt(trusted(1 + square))

    @property
    def length(self) -> sp.Expr:
        k, angle = self.height, self.angle
        is_upright = not any(
            normal(d * self.change[k] - c * self.dual[k]) for d, c in zip(self.dual, self.change)
        )
        if is_upright and not may_be_small(angle):
            rise = trusted(sp.log(self.end[k] / self.start[k]))
            angle = rise * sign(rise)
        return angle / sp.sqrt(self.dual[k])

    def inside(self, t: sp.Expr) -> Coordinates:
        """On the hyperboloid `1 / height` is linear, as is each coordinate across it over the height."""
        k, ends = self.height, (self.start, self.end)
        weights = [sp.sinh(s * self.angle) / (self.sinh * end[k]) for s, end in zip((1 - t, t), ends)]
        height = 1 / sp.Add(*weights)
        return tuple(
            height * (sp.Add(*(w * normal(end[i] - shear * end[k]) for w, end in zip(weights, ends))) + shear)
            for i, shear in enumerate(self.dual / self.dual[k])
        )


@dataclass
class HalfSpace:
    """A metric that is `matrix / h**2` in the coordinates `z`, with `h = level**power` in place `axis`.

    `level` is the one factor of the metric's denominators, and is linear in the coordinate at `axis`. Its lines of
    steepest ascent are `feet + level * slopes`. Either they are parallel or they meet in a point, so that one of
    `feet` and `slopes` is constant, and the other tells the lines apart.
    """

    symbols: Coordinates
    level: sp.Expr
    axis: int
    feet: list[sp.Expr]
    slopes: list[sp.Expr]
    power: sp.Rational
    matrix: sp.Matrix

    @classmethod
    def find(cls, metric: sp.ImmutableMatrix, symbols: Coordinates) -> HalfSpace | None:
        if any(part.has(*symbols) for part in metric.atoms(sp.Function, sp.Derivative)):
            return None
        field, size = Field([*metric, *symbols], symbols, order=1), len(symbols)
        g = lowest(objects(map(field, metric))).reshape(size, size)
        factors = (
            Fraction(field, field.factors[k], {}) for k in {k for entry in g.flat for k in entry.bottom}
        )
        gradients = [(f, objects(f.diff(k) for k in range(size))) for f in factors]
        if len(moving := [pair for pair in gradients if any(pair[1])]) != 1:
            return None

        def is_constant(values: Iterable[Fraction]) -> bool:
            return not any(value.diff(k) for value in values for k in range(size))

        ((level, gradient),), x = moving, objects(map(field, symbols))
        axis = next((k for k in reversed(range(size)) if gradient[k] and is_constant([gradient[k]])), None)
        ascent = contract(array_inverse(g), gradient)
        if axis is None or not (steepness := contract(gradient, ascent).item()):
            return None
        slopes, across = lowest(ascent / steepness), [k for k in range(size) if k != axis]
        feet = lowest(x - slopes * level)
        if not (is_constant(feet[across]) or is_constant(slopes[across])):
            return None
        z = slopes if is_constant(feet[across]) else feet
        jacobian = np.array(
            [gradient if i == axis else [z[i].diff(k) for k in range(size)] for i in range(size)]
        )
        back = array_inverse(jacobian)
        moved = contract(contract(back.T, g), back)
        first = moved[across[0], across[0]]
        exponent = field.expression(
            -level * contract(objects(first.diff(k) for k in range(size)), slopes).item() / first
        )
        if not exponent.is_Integer or not exponent:
            return None
        moved = lowest(moved * level ** int(exponent))
        moved[axis, axis] = (level**2 / steepness * fmpq(4, int(exponent) ** 2)).cancelled()
        if not is_constant(moved.flat):
            return None
        side = -1 if exponent % 2 and decided(field.expression(moved[across[0], across[0]])) == -1 else 1
        moved[np.ix_(across, across)] *= side
        written = (list(field.expressions(part)) for part in (feet, slopes * side))
        return cls(
            symbols,
            side * field.expression(level),
            axis,
            next(written),
            next(written),
            exponent / 2,
            sp.Matrix(field.expressions(moved)),
        )

    def inward(self, point: Coordinates) -> Coordinates:
        at = dict(zip(self.symbols, point))
        z = [
            normal((slope if slope.has(*self.symbols) else foot).xreplace(at))
            for foot, slope in zip(self.feet, self.slopes)
        ]
        return (*z[: self.axis], normal(self.level.xreplace(at)), *z[self.axis + 1 :])

    def outward(self, point: Coordinates) -> Coordinates:
        level, last = point[self.axis] ** (1 / self.power), self.symbols[self.axis]
        x = [
            foot + level * z if slope.has(*self.symbols) else z + level * slope
            for foot, slope, z in zip(self.feet, self.slopes, point)
        ]
        x[self.axis] = sp.S.Zero
        x[self.axis] = (level - self.level.xreplace(dict(zip(self.symbols, x)))) / self.level.diff(last)
        return tuple(x)


class Disguised(Route):
    """A geodesic of the half-space, in the metric's own coordinates."""

    def __init__(self, start: Coordinates, end: Coordinates, space: HalfSpace) -> None:
        super().__init__(start, end)
        k, a, b = space.axis, space.inward(start), space.inward(end)
        if (both := a[k] * b[k]).is_number and sign(both) < 0:
            raise InputError(
                f"no path joins these points: the metric is infinite between them, at {space.level} = 0."
            )
        height = (level := sp.Dummy()) ** space.power
        ends = ((*point[:k], point[k] ** space.power, *point[k + 1 :]) for point in (a, b))
        rise = b[k] ** space.power - a[k] ** space.power
        rise = change_of_power(height, level, a[k], b[k]) if may_be_small(rise) else rise
        self.space, self.arc = space, Hyperbolic(next(ends), next(ends), space.matrix, k, rise)

    @property
    def length(self) -> sp.Expr:
        return self.arc.length

    def inside(self, t: sp.Expr) -> Coordinates:
        return tuple(
            implicit_if_long(x) if x.has(sp.sinh) and self.space.power != 1 else x
            for x in self.space.outward(self.arc.inside(t))
        )
