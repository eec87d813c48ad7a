"""A finite space that is too large to list, as a `Domain`. Its small independent blocks are solved as `Cells`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from flint import fmpq

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.blocks import Blocks
from kangaroo_sym.domains.cells.domain import Cells
from kangaroo_sym.domains.cells.system import substituted_scalar
from kangaroo_sym.domains.cliques.block import CliqueBlock
from kangaroo_sym.domains.cliques.family import CliqueMembers
from kangaroo_sym.domains.cliques.frame import Span
from kangaroo_sym.domains.cliques.programs import Program
from kangaroo_sym.domains.members import Members, Tilting
from kangaroo_sym.domains.principle_names import read_principle
from kangaroo_sym.domains.principles import ENTROPY, Principle
from kangaroo_sym.domains.protocol import Contradiction, Dependence, Extreme, Row
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.linear.scalars import Scalar, entrywise, expression, parameters_in, scalar
from kangaroo_sym.exact.numbers.balls import sp
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.exact.parameters.signs import ParameterValues
from kangaroo_sym.numeric.junction import Factor
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.distribution import Distribution, as_distribution
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.forests import Forest
from kangaroo_sym.probability.law import Axes, Law
from kangaroo_sym.probability.networks import Network, refuse_unlisted, require_no_parameters
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.splitting import Split
from kangaroo_sym.probability.traits import is_listed

FEW_CELLS = 2**12  # up to which it is as quick to list them


class Cliques(Lazy):
    """`prior` is None, a formula that is a product of small tables, or a distribution."""

    parameters: set[sp.Symbol] = set()  # noqa: RUF012

    def __init__(self, space: Space, prior: object = None) -> None:
        self.space, self.prior, self.weights = space, prior, _weights(space, prior)
        if self.weights and self.block([], ()).frame.is_empty:
            raise InputError("in the prior: the weights are all 0.")

    @cached
    def identity(self) -> Identity:
        return fingerprint(self.space.sizes, self.weights)

    @property
    def ties(self) -> list[Axes]:
        return [tuple(range(len(self.space.traits)))] if self.weights else []

    def principle(self, source: object) -> Principle:
        if read_principle(source, None) is not ENTROPY:
            self.space.require_finite(f"the principle {source}")
        return ENTROPY

    def compile(self, feature: Feature) -> Split:
        return feature.split

    def reads(self, feature: Split) -> Axes:
        return feature.axes

    def parameters_in(self, feature: Split | np.ndarray) -> set[sp.Symbol]:
        return feature.parameters if isinstance(feature, Split) else parameters_in(feature)

    def at(self, values: ParameterValues, rows: Sequence[Row[Split]]) -> tuple[Cliques, list[Row[Split]]]:
        put = partial(substituted_scalar, values)
        rows = [
            replace(row.mapped(lambda feature: feature.mapped(put)), target=put(row.target)) for row in rows
        ]
        return Cliques(self.space.at(values), self.prior), rows

    def _is_small(self, axes: Axes) -> bool:
        sizes = [self.space.sizes[axis] for axis in axes]
        return is_listed(sizes) and math.prod(sizes) <= FEW_CELLS

    def part(self, axes: Axes) -> Tilting[Any]:
        space = self.space.subspace(axes)
        return Cells(space, None) if self._is_small(axes) else Cliques(space)

    def restricted(self, feature: Split, axes: Axes) -> Any:
        return feature.on(axes).table(len(axes)) if self._is_small(axes) else feature.on(axes)

    def product(self, laws: Sequence[tuple[Axes, Any]]) -> Law:
        return Forest(self.space.sizes, laws)

    def without_zeros(self) -> Cliques | None:
        return None if all(table.astype(bool).all() for _, table in self.weights) else Cliques(self.space)

    def block(
        self, rows: Sequence[Row[Split]], assumptions: Sequence[sp.Basic], *held: Split | None
    ) -> CliqueBlock:
        features = [*(row.feature for row in rows), *filter(None, held)]
        require_no_parameters(*features, *(Split.constant(row.target) for row in rows))
        scopes = [scope for feature in held if feature is not None for scope, _ in feature.tables]
        return CliqueBlock(self.space.sizes, self.weights, rows, scopes)

    def _span(self, rows: Sequence[Row[Split]], *held: Split) -> Span:
        return Span(
            self.block(rows, (), *held).frame, {j: row for j, row in enumerate(rows) if not row.sense}
        )

    def dependencies(self, rows: Sequence[Row[Split]]) -> dict[int, Dependence]:
        return self._span(rows).dependencies()

    def fixed_mean(self, rows: Sequence[Row[Split]], feature: Split) -> Scalar | None:
        parts = Blocks(self, rows, joined=feature.axes).parts
        axes, block = next(part for part in parts if {*feature.axes} <= {*part.axes})
        if len(parts) > 1:
            return self.part(axes).fixed_mean(block.rows, self.restricted(feature, axes))
        return self._span(rows, feature).fixed(feature)

    @quietly
    def extremes(
        self, rows: Sequence[Row[Split]], feature: Split, given: Split | None = None
    ) -> list[Extreme] | None:
        block = self.block(rows, (), feature if given is None else feature * given, given)
        try:
            return Program(block.frame, rows).extremes(feature, given)
        except Contradiction:
            if given is None:
                raise
            return None

    def member(self, rows: Sequence[Row[Split]]) -> Law:
        return cast(list[Extreme], self.extremes(rows, Split.constant(fmpq(0))))[0].law

    def interior(self, rows: Sequence[Row[Split]]) -> Law:
        face = self.block(rows, ()).face
        return face.inside or face.optimum.law

    def members(self, features: Sequence[Split]) -> Members[Split]:
        return CliqueMembers(self, features, self.block([], (), *features), self.weights)

    def mean(self, law: Law, feature: Split) -> sp.Expr:
        return cast(Network, law).total(feature)

    def objective(self, law: Law, principle: Principle) -> sp.Expr:
        logs = (
            (scope, entrywise(lambda w: scalar(sp.log(expression(w))) if w else w, table))
            for scope, table in self.weights
        )
        return law.entropy(None) + self.mean(law, Split(tuple((factor,) for factor in logs)))

    tilted = within = slope = prior_slope = notation = closed_partition = refuse_unlisted


def _weights(space: Space, prior: object) -> Sequence[Factor]:
    if prior is None:
        return ()
    if isinstance(prior, Distribution):
        law = cast(Network, as_distribution(prior, space).law)
        return [(scope, entrywise(scalar, table)) for scope, table in law.factors]
    weights = Feature.read(space, prior).split
    require_no_parameters(weights)
    factors = weights.product("the prior")
    if any(value < 0 for _, table in factors for value in table.flat):
        raise InputError(
            "in the prior: a factor has a negative weight. Write it with factors that have none."
        )
    return factors
