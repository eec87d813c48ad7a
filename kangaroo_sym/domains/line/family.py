"""Exponential families of densities and series."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import sympy as sp
from flint import arb

from kangaroo_sym.caching import cached
from kangaroo_sym.domains.charts import Chart, Coordinates
from kangaroo_sym.domains.line.chart import IntegralChart
from kangaroo_sym.domains.line.fitting.inversion import partition_functions
from kangaroo_sym.domains.line.growth import ends
from kangaroo_sym.domains.line.growth.charts import stretches_of
from kangaroo_sym.domains.line.integrals.elimination import Goal, attempt
from kangaroo_sym.domains.line.integrals.integration import integrate, quotient
from kangaroo_sym.domains.line.integrals.proved import working_precision
from kangaroo_sym.domains.line.integrals.table import Closed
from kangaroo_sym.domains.line.law import Density
from kangaroo_sym.domains.line.supports.pieces import Piece, Polytope
from kangaroo_sym.domains.line.supports.system import Decomposition, MomentSystem, TermSpan, blocks_of, rename
from kangaroo_sym.domains.line.supports.terms import ONE, logarithm
from kangaroo_sym.domains.line.weights import weight_of
from kangaroo_sym.domains.members import Derivatives, Members, Tilting, as_given
from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.forms.shortening import shortened
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.exact.numbers.balls import truth, value_at
from kangaroo_sym.exact.parameters.conditions import NOTHING
from kangaroo_sym.numeric.graphs import independent
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.numeric.quadrature import Integrator
from kangaroo_sym.numeric.refinable import Refinable
from kangaroo_sym.numeric.tilting import Partition
from kangaroo_sym.probability.codes import with_labels
from kangaroo_sym.probability.cumulants import central
from kangaroo_sym.probability.evaluation import arrays_at, for_exp, for_powers
from kangaroo_sym.probability.law import Law


class DensityMembers(Members[sp.Expr]):
    """Tensors come from the partition function where that has a closed form, and otherwise from integrals."""

    def __init__(self, domain: Tilting[sp.Expr], features: Sequence[sp.Expr], weight: sp.Expr) -> None:
        super().__init__(domain, features)
        self.space, self.weight = domain.space, weight

    @property
    def prior(self) -> sp.Expr | None:
        return None if self.domain.prior is None else with_labels(self.weight, self.space)

    @cached
    def layout(self) -> Decomposition:
        return Decomposition(self.space, self.features, self.weight)

    @cached
    def system(self) -> MomentSystem:
        return replace(self.layout.system, features=tuple(self.layout.vectors))

    def factor(self, block: Sequence[int]) -> Members[sp.Expr]:
        """On its own traits, since Z over the others may be infinite."""
        features = [self.features[k] for k in block]
        groups = independent(len(self.space.traits), list(map(self.domain.reads, features)), self.domain.ties)
        return self.domain.part(next(axes for axes, members in groups if members)).members(features)

    def _partition_at(self, multipliers: Sequence[sp.Expr]) -> sp.Expr:
        """Z in closed form. Failing that, an implicit number or, for symbols, an `Integral` or a `Sum`."""
        totals = (
            integrate(parts, assuming=True).value
            for parts in self.system.parts(self.system.tilt(multipliers))
        )
        return sp.Mul(*(quotient(total, ONE) for total in totals))

    @cached
    def partition(self) -> sp.Expr:
        return self._partition_at(self.parameters)

    @cached
    def generic_partition(self) -> sp.Expr:
        """Without the cases that a closed form needs where a multiplier is 0."""

        def generic(*pieces: sp.Tuple) -> sp.Expr:
            value, condition = next(piece for piece in pieces if not isinstance(piece[1], sp.Eq))
            return value if condition is sp.true or isinstance(condition, sp.Ne) else sp.Piecewise(*pieces)

        is_open = self.partition.has(sp.Integral, sp.Sum)
        if self.partition is sp.oo or (is_open and ends.domain(self.system, self.parameters) is sp.false):
            raise InputError("the family is empty: Z is infinite for all multipliers.")
        return self.partition.replace(sp.Piecewise, generic)

    @cached
    def has_closed_partition(self) -> bool:
        return not self.generic_partition.has(sp.Integral, sp.Sum, sp.Piecewise, sp.Max, sp.Min)

    @cached
    def is_closed(self) -> bool:
        """Whether the derivatives of Z have closed forms too, which those of `zeta`, for one, have not."""
        return self.has_closed_partition and not any(base.has(sp.Derivative) for base, _ in self.field.keys)

    @cached
    def formulas(self) -> list[np.ndarray]:
        if self.is_closed:
            return super().formulas
        derivative, symbols = np.frompyfunc(sp.Derivative, 2, 1).outer, objects(self.parameters)
        metric = derivative(
            derivative(objects([sp.log(self.generic_partition)]).reshape(()), symbols), symbols
        )
        return [metric, derivative(metric, symbols)]

    @cached
    def finite_where(self) -> sp.Basic:
        condition = ends.domain(self.system, self.parameters)
        return self._from_the_table(self.layout, self.parameters) if condition is None else condition

    def _from_the_table(self, layout: Decomposition, thetas: Sequence[sp.Expr]) -> sp.Basic:
        system = replace(layout.system, features=tuple(layout.vectors))
        totals = partition_functions(system, system.tilt(thetas))
        is_coupled = any(isinstance(region, Polytope) for region in system.regions)
        if is_coupled and (totals is None or any(total.assumed for total in totals)):
            totals = _over_finite_sums(system, thetas)  # what coupled traits assume is only sufficient
        if totals is None:
            raise UnsupportedError("the multipliers at which Z is finite are not known for this family.")
        assumed = [shortened(c) for total in totals for c in total.assumed]
        found = layout.conditions & assumed
        for total in totals:
            for need in total.positive:
                absent = layout.conditions.beyond(total.without(need))
                found &= [
                    shortened(need)
                    if absent.is_impossible
                    else (NOTHING & [shortened(need)]).truth | absent.truth
                ]
        for sign in assumed:  # the table takes one sign of an exponent for granted
            if not sign.has(*thetas) and not (opposite := layout.conditions & [-sign]).is_impossible:
                other = Decomposition(self.space, self.features, self.weight, opposite)
                return found.truth | self._from_the_table(other, thetas)
        return found.truth

    def law(self, multipliers: Sequence[sp.Expr]) -> Density:
        weight = weight_of(self.layout, self._safe(multipliers))
        law = Density(self.space, weight, (), self.layout.conditions).normalised()
        return Density(self.space, weight, (), law.conditions) if law.conditions else law

    check = law

    def locate(self, law: Law, match: Callable[[], tuple[Law, Coordinates]]) -> Coordinates | None:
        """The logarithm of the density over the prior must be a combination of the features."""
        assert isinstance(law, Density)
        pieces = [[Piece.of(space, k) for k in range(len(space.traits))] for space in (law.space, self.space)]
        if any((a.low, a.high, a.discrete) != (b.low, b.high, b.discrete) for a, b in zip(*pieces)):
            return None
        ratio = rename(law.log_weight, self.space) - Density(self.space, self.weight).log_weight
        layout = Decomposition(self.space, [ratio, *self.features], self.weight)
        vector, *known = layout.vectors
        span = TermSpan(layout.system.regions, known, [sp.S.Zero] * self.dimension)
        if span.mean(vector) is None:
            return None
        multipliers = tuple(span.coordinates(vector))
        if law.zeros != 1 or self.weight.has(sp.Piecewise):
            member = self.law(multipliers)
            if any(p.mean_log(p, q, None).has(sp.oo) for p, q in ((member, law), (law, member))):
                return None
        return multipliers

    def log_partition(self, multipliers: Coordinates, law: Law) -> sp.Expr:
        return logarithm(self._partition_at(self._safe(multipliers)))

    def derivatives(self, multipliers: Coordinates, law: Callable[[], Law], order: int) -> Derivatives:
        if self.is_closed:
            values = dict(zip(self.parameters, multipliers))
            found = [arrays_at(formulas, values) for formulas in self.formulas[: 1 + bool(order)]]
            if all(array is not None for array in found):
                return as_given, [array for array in found if array is not None]
        return _of_moments, [self._moments(law(), count) for count in range(1, 3 + bool(order))]

    def _moments(self, law: Law, count: int) -> np.ndarray:
        """The means of all products of so many features."""
        products = list(map(math.prod, itertools.product(self.features, repeat=count)))
        means = {product: self.domain.mean(law, product) for product in dict.fromkeys(products)}
        if sp.Tuple(*means.values()).has(sp.oo, -sp.oo, sp.nan):
            raise InputError(
                "this point is on the edge of the family, where the features' moments are infinite."
            )
        return objects(map(means.get, products)).reshape([self.dimension] * count)

    def chart(self, start: Coordinates, end: Coordinates) -> Chart | None:
        # A series such as Zipf's falls too slowly to be summed term by term.
        if self.is_closed or (self.has_closed_partition and self.system.regions[0].discrete):
            return None
        if len(blocks_of(self.system.regions)) > 1 or not isinstance(self.system.regions[0], Piece):
            raise UnsupportedError(
                "a geodesic of several joined traits is supported only if Z has a closed form."
            )
        regions = enumerate(self.system.regions)
        pieces = [(region, self.system.formulas(k)) for k, region in regions if isinstance(region, Piece)]
        return IntegralChart(pieces, self.parameters, self.finite_where, start, end)

    def partition_ball(self) -> Partition:
        return self._partition_ball

    def _partition_ball(self, multiplier: arb, bits: int) -> arb:
        at = {self.parameters[0]: multiplier}
        if not truth(self.finite_where, dict(at)):
            return arb.nan()
        if self.has_closed_partition:
            with precision(4 * bits + 64):
                if (value := value_at(self.generic_partition, at)).rel_accuracy_bits() >= bits:
                    return value
        with precision(working_precision(bits)):
            integrators = self._integrators.at(bits, self._integrators_at)
            return math.prod(
                (one.moments([arb(1), multiplier], 1, bits)[0, 0] for one in integrators), start=arb(1)
            )

    @cached
    def _integrators(self) -> Refinable[list[Integrator]]:
        return Refinable()

    def _integrators_at(self, bits: int) -> list[Integrator]:
        regions = self.system.regions
        if not all(isinstance(region, Piece) for region in regions):
            raise UnsupportedError("joined traits are not integrated numerically.")
        return [
            Integrator(
                [
                    chart
                    for k in block
                    for chart in stretches_of(cast(Piece, regions[k]), self.system.formulas(k))
                ]
            )
            for block in blocks_of(regions)
        ]

    def _safe(self, multipliers: Sequence[sp.Expr]) -> Coordinates:
        """The multiplier of a logarithm is an exponent."""
        values = dict(zip(self.parameters, map(for_exp, multipliers)))
        powers = (feature**x for x, feature in zip(values, self.features) if feature.has(sp.log))
        return tuple(for_powers(values, sp.Tuple(*powers)).values())


def _over_finite_sums(system: MomentSystem, thetas: Sequence[sp.Expr]) -> list[Closed] | None:
    """What the inner integrals need, if all that is left of Z is a finite sum."""
    needs = []
    for part in itertools.chain(*system.parts(system.tilt(thetas))):
        found = attempt(part, Goal(1, for_quadrature=True)) if isinstance(part[0], Polytope) else None
        if not found or found.assumed or not all(r.discrete and r.is_bounded for r, _, _ in found.parts):
            return None
        needs.append(Closed(ONE, found.positive))
    return needs


def _of_moments(*moments: np.ndarray) -> list[np.ndarray]:
    return central(moments)
