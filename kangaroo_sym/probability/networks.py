"""Laws on spaces that are too large to list: products of small tables."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NoReturn, cast

import numpy as np
from flint import arb, fmpq

from kangaroo_sym import limits
from kangaroo_sym.caching import cached
from kangaroo_sym.display.style import Style
from kangaroo_sym.errors import InputError, LimitError, UnsupportedError
from kangaroo_sym.exact.forms.logarithms import infinite_nats, log_sum, one_nat
from kangaroo_sym.exact.linear.contraction import contract
from kangaroo_sym.exact.linear.scalars import Scalar, entrywise, expression, is_rational, objects, scalar_ball
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.balls import sp
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.numeric.graphs import connected
from kangaroo_sym.numeric.junction import Factor, Scope, Tables, Tree, flat
from kangaroo_sym.numeric.precision import precision, quietly
from kangaroo_sym.numeric.refinable import Refinable
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.finite_laws import Table, indicator
from kangaroo_sym.probability.implicit import ImplicitLaw
from kangaroo_sym.probability.law import Axes, Law
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.splitting import Split, is_mirrored
from kangaroo_sym.probability.traits import is_listed

Weights = Callable[[int], Sequence[np.ndarray]]  # the tables as balls of so many bits
_SHORT = 256  # bits in a fraction whose logarithm is written out
_LOGARITHMS = 2_000


def refuse_unlisted(*_: object, **__: object) -> NoReturn:
    raise LimitError("this needs every cell, and the space has too many to list.")


class Network(Law):
    """The law that is proportional to a product of tables over `scopes`: fractions, or a function that gives balls."""

    is_even = False  # whether it is known to be its own mirror image

    def __init__(
        self,
        sizes: Sequence[int],
        scopes: Sequence[Scope],
        tables: Sequence[np.ndarray] | Weights,
        name: Identity | None = None,
    ) -> None:
        self.sizes, self.scopes, self.tables, self.name = sizes, scopes, tables, name

    @classmethod
    def of(cls, sizes: Sequence[int], factors: Sequence[Factor]) -> Network:
        """From tables of any exact numbers."""
        scopes, tables = [scope for scope, _ in factors], [table for _, table in factors]
        if all(map(is_rational, tables)):
            return cls(sizes, scopes, tables)
        law = cls(sizes, scopes, partial(_as_balls, tables), fingerprint(sizes, factors))
        law.is_even = all(map(is_mirrored, tables))
        return law

    @cached
    def identity(self) -> Identity:
        return self.name or fingerprint(self.sizes, self.scopes, self.tables)

    @property
    def proved(self) -> bool:
        return self.name is None or self.name.proved

    @cached
    def tree(self) -> Tree:
        return Tree(self.sizes, self.scopes)

    def weights(self, bits: int | None) -> list[Factor]:
        """As balls or, with no bits, as fractions."""
        if callable(self.tables):
            return list(zip(self.scopes, self.tables(cast(int, bits))))
        return list(zip(self.scopes, self.tables if bits is None else _as_balls(self.tables, bits)))

    @cached
    def _laws(self) -> dict[bool, Refinable[tuple[Tables, Tables]]]:
        return {True: Refinable(), False: Refinable(step=64)}

    def laws(self, bits: int | None) -> tuple[Tables, Tables]:
        """The conditionals and the marginals of the cliques."""

        def compute(reached: int) -> tuple[Tables, Tables]:
            with precision(reached + 48), np.errstate(all="ignore"):
                conditionals = self.tree.conditionals(
                    self.tree.gathered(self.weights(bits and reached + 48), _unit(bits))
                )
                return conditionals, self.tree.marginals(conditionals)

        return self._laws[bits is None].at(bits or 0, compute)

    def numbers(
        self, name: object, compute: Callable[[int | None], np.ndarray], is_exact: bool = True
    ) -> np.ndarray:
        """What `compute` gives: in fractions if the law and `is_exact` allow that, and else as implicit numbers."""
        with np.errstate(all="ignore"):
            if is_exact and not callable(self.tables):
                return entrywise(expression, compute(None))
        balls, identity = (
            partial(Refinable[np.ndarray](step=64).at, compute=partial(_guarded, compute)),
            fingerprint(self.identity, name),
        )
        shape = balls(64).shape
        return objects(
            expression(ball.fmpq())
            if (ball := _entry(balls, index, 64)).is_exact()
            else ImplicitNumber(fingerprint(identity, index), partial(_entry, balls, index))
            for index in np.ndindex(shape)
        ).reshape(shape)

    def joint(self, scope: Scope, bits: int | None) -> np.ndarray:
        """The table of some traits."""
        if (k := self.tree.home(scope)) is not None:
            return self.tree.margin(self.laws(bits)[1][k], k, scope)
        return Network(
            self.sizes,
            [*self.scopes, scope],
            self._with(np.full([self.sizes[a] for a in scope], fmpq(1))),
            self.name,
        ).joint(scope, bits)

    def _with(self, *tables: np.ndarray) -> Sequence[np.ndarray] | Weights:
        return partial(_and_balls, self.tables, tables) if callable(self.tables) else [*self.tables, *tables]

    def fixed(self, feature: Split) -> Scalar | None:
        """A mean that is known exactly."""
        return feature.even.level if self.is_even else None

    def total(self, feature: Split) -> sp.Expr:
        if (fixed := self.fixed(feature)) is not None:
            return expression(fixed)
        require_no_parameters(feature)
        return self.numbers(feature.identity, partial(self._total, feature), _is_rational(feature))[0]

    def _total(self, feature: Split, bits: int | None) -> np.ndarray:
        total = _unit(bits) * 0
        for term in feature.terms:
            factors = [(scope, _in_kind(table, bits)) for scope, table in term]
            if len(term) == 1 and self.tree.home(term[0][0]) is not None:
                total += np.sum(self.joint(term[0][0], bits) * factors[0][1])
            else:
                tree = Tree(self.sizes, [*self.tree.cliques, *(scope for scope, _ in term)])
                total += tree.total(
                    tree.gathered([*zip(self.tree.cliques, self.laws(bits)[0]), *factors], _unit(bits))
                )
        return total

    def mean(self, feature: Feature) -> sp.Expr:
        return self.total(feature.split)

    def conditional_mean(self, feature: Feature, given: Feature) -> sp.Expr | None:
        return self.conditional_total(feature.split, given.split)

    def conditional_total(self, feature: Split, given: Split) -> sp.Expr | None:
        """A conditional mean, where there is a better form than the ratio of two means."""
        if not callable(self.tables) or self.parameters or feature.parameters:
            return None
        joint, chance = self.total(feature * given), self.total(given)
        return as_one_number(joint / chance) if chance != 0 and (joint / chance).has(ImplicitNumber) else None

    def has_mean(self, feature: Feature) -> bool:
        return True

    def covariance(self, f: Feature, g: Feature) -> sp.Expr:
        features = [f.split, g.split]
        if (
            all(
                len(term) == 1 and self.tree.home(term[0][0]) is not None
                for one in features
                for term in one.terms
            )
            and len(f.split.terms) * len(g.split.terms) > 1
        ):
            return self.covariances(features)[0, 1]
        return super().covariance(f, g)

    def covariances(self, features: Sequence[Split]) -> np.ndarray:
        """Of sums of tables that lie in the cliques."""
        require_no_parameters(*features)
        name = "covariances", [feature.identity for feature in features]
        found = self.numbers(name, partial(self._covariances, features), all(map(_is_rational, features)))
        if self.is_even:
            is_apart = np.outer([f.is_even for f in features], [f.even.level is not None for f in features])
            found[is_apart | is_apart.T] = sp.S.Zero
        return found

    def _covariances(self, features: Sequence[Split], bits: int | None) -> np.ndarray:
        conditionals, marginals = self.laws(bits)
        steps = self.tree.innovations(
            conditionals, [[(scope, _in_kind(table, bits)) for scope, table in f.tables] for f in features]
        )
        return contract(steps.T * flat(marginals), steps)

    def mean_log(self, top: Network | None, bottom: Network, base: Any) -> sp.Expr:
        if top is not None and top.identity == bottom.identity:
            return log_sum([], base)
        laws = [(-1, bottom)] if top is None else [(-1, bottom), (1, top)]
        with precision(128):
            if any(p != 0 and q == 0 for p, q in self._pairs(bottom, 64)):
                return infinite_nats(base)
        if not any(callable(law.tables) for law in (self, bottom)):
            terms: dict[fmpq, fmpq] = {}
            for side, law in laws:
                for p, q in self._pairs(law, None):
                    terms[q] = terms.get(q, fmpq(0)) + side * p
            if len(terms) <= _LOGARITHMS and all(q.height_bits() <= _SHORT for q in terms):
                return log_sum([(weight, q) for q, weight in terms.items() if weight], base)
        name = "mean log", top is None, bottom.identity
        return self.numbers(name, partial(self._mean_log, laws), is_exact=False)[0] * one_nat(base)

    def _pairs(self, law: Network, bits: int | None) -> Iterator[tuple[Any, Any]]:
        """Each conditional of a law, with this law's probability of its cell, where that is not 0."""
        for clique, conditional in zip(law.tree.cliques, law.laws(bits)[0]):
            yield from (
                pair
                for pair in zip(self.joint(clique, bits).flat, conditional.flat)
                if pair[0] != 0 or (isinstance(pair[0], arb) and not pair[0].is_zero())
            )

    def _mean_log(self, laws: Sequence[tuple[int, Network]], bits: int | None) -> np.ndarray:
        return objects(
            [sum((side * p * q.log() for side, law in laws for p, q in self._pairs(law, bits)), arb(0))]
        )

    def marginal(self, axes: Axes) -> Law:
        sizes = [self.sizes[axis] for axis in axes]
        if is_listed(sizes):
            limits.check(math.prod(sizes), limits.CLIQUE, "cells are in this marginal")
            if callable(self.tables):
                return _Margin(self, axes).plainest()
            with np.errstate(all="ignore"):
                return Table(self.joint(axes, None))
        if axes == tuple(range(len(self.sizes))):
            return self
        tree, place = Tree(self.sizes, self.scopes, axes), {axis: k for k, axis in enumerate(axes)}
        scopes = [tuple(map(place.__getitem__, clique)) for clique in tree.cliques[-len(axes) :]]
        tables = partial(self._last_conditionals, tree, len(axes))
        if callable(self.tables):
            return Network(sizes, scopes, tables, fingerprint(self.identity, axes))
        return Network(sizes, scopes, tables(None))

    @quietly
    def _last_conditionals(self, tree: Tree, count: int, bits: int | None) -> Tables:
        with precision((bits or 0) + 48):
            return tree.conditionals(tree.gathered(self.weights(bits and bits + 48), _unit(bits)))[-count:]

    def given(self, event: Feature) -> Network:
        if self.mean(event) == 0:
            raise InputError(f"the condition {event} is impossible: its probability is 0.")
        scopes, tables = zip(*event.split.product("this condition"))
        return Network(
            self.sizes,
            [*self.scopes, *scopes],
            self._with(*tables),
            self.name and fingerprint(self.name, event.split.identity),
        )

    @cached
    def _roots(self) -> dict[int, int]:
        roots: dict[int, int] = {}
        for first, *rest in reversed(self.tree.cliques):
            roots[first] = roots[rest[0]] if rest else first
        return roots

    def separates(self, first: Axes, second: Axes) -> bool:
        return {self._roots[axis] for axis in first}.isdisjoint(self._roots[axis] for axis in second)

    def screens(self, first: Axes, second: Axes, known: Axes) -> bool:
        groups = connected({*scope} - {*known} for scope in (*self.scopes, *zip(first), *zip(second)))
        return not any(group & {*first} and group & {*second} for group in groups)

    @property
    def conditionals(self) -> Tables:
        """The law of each trait given some earlier ones, as numbers to hand out. Its own axis is the first."""
        values = iter(self.numbers("conditionals", self._conditionals))
        return [
            objects(itertools.islice(values, math.prod(shape))).reshape(shape) for shape in self.tree.shapes
        ]

    @cached
    def factors(self) -> list[Factor]:
        return list(zip(self.tree.cliques, self.conditionals))[::-1]

    def _conditionals(self, bits: int | None) -> np.ndarray:
        return flat(self.laws(bits)[0])

    def named_factors(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        """Each with a row for each cell of its condition."""
        labels = (
            " | ".join(filter(None, [names[first], ", ".join(names[k] for k in rest)]))
            for (first, *rest), _ in self.factors
        )
        return {name: table.reshape(len(table), -1).T for name, (_, table) in zip(labels, self.factors)}

    def layout(self, space: Space, style: Style, finish: Callable[[sp.Expr], sp.Expr]) -> str:
        factors, lines = list(self.named_factors(space.names).items()), [style("the product of")]
        for k in style.shown(len(factors)):
            if k is None:
                lines.append(style("..."))
                continue
            name, table = factors[k]
            rows = (
                style("...") if i is None else ", ".join(style(finish(x)) for x in table[i])
                for i in style.shown(len(table), 8)
            )
            lines.append(style(f"P({name})") + style.relation("=") + style.pick("; ", r";\ ").join(rows))
        return style.lines(lines)

    mixed = log_overlap = log_overlap_ball = log_greatest_ratio = random_variable = refuse_unlisted


class _Margin(ImplicitLaw):
    def __init__(self, source: Network, axes: Axes) -> None:
        self.source, self.axes, self.shape = source, axes, tuple(source.sizes[axis] for axis in axes)
        self.identity = fingerprint(source.identity, axes)

    def compute_balls(self, bits: int) -> np.ndarray:
        return _guarded(partial(self.source.joint, self.axes), bits)

    @cached
    def support(self) -> np.ndarray:
        return ~(self.balls(64) == 0)

    def known_total(self, table: np.ndarray) -> Scalar | None:
        return self.source.fixed(Split.of(table, self.axes))

    def known_sums(self, axes: Axes) -> dict[Axes, Any]:
        shape = [self.shape[axis] for axis in axes]
        indices = np.ndindex(*shape) if math.prod(shape) <= 64 else ()
        sums = {index: self.known_total(indicator(self.shape, axes, index)) for index in indices}
        return {index: value for index, value in sums.items() if value}


def _unit(bits: int | None) -> np.ndarray:
    return objects([fmpq(1) if bits is None else arb(1)])


def _in_kind(table: np.ndarray, bits: int | None) -> np.ndarray:
    return table if bits is None else entrywise(scalar_ball, table)


def _as_balls(tables: Sequence[np.ndarray], bits: int) -> Tables:
    with precision(bits):
        return [entrywise(scalar_ball, table) for table in tables]


def _and_balls(weights: Weights, tables: Sequence[np.ndarray], bits: int) -> Tables:
    return [*weights(bits), *_as_balls(tables, bits)]


def _guarded(compute: Callable[[int], np.ndarray], bits: int) -> np.ndarray:
    with precision(bits + 48), np.errstate(all="ignore"):
        return compute(bits)


def _entry(balls: Callable[[int], np.ndarray], index: tuple[int, ...], bits: int) -> arb:
    return arb(balls(bits)[index])


def _is_rational(feature: Split) -> bool:
    return all(is_rational(table) for term in feature.terms for _, table in term)


def require_no_parameters(*features: Split | Law) -> None:
    for name in (name for feature in features for name in sorted(map(str, feature.parameters))):
        raise UnsupportedError(
            f"{name} is no trait. Where the cells are too many to list, a parameter must stay in a small block."
        )
