"""The standard form of a problem: smooth pieces, and a basis of the features' span with its means."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.domains.gaussian.quadratic import is_quadratic
from kangaroo_sym.domains.line.supports.checks import confirm_pieces
from kangaroo_sym.domains.line.supports.counted import with_room_for_cuts
from kangaroo_sym.domains.line.supports.cutting import smooth_pieces
from kangaroo_sym.domains.line.supports.pieces import Formulas, Joint, Piece, Plane, Polytope, Support
from kangaroo_sym.domains.line.supports.requirements import require_nonnegative, required
from kangaroo_sym.domains.line.supports.terms import ONE, Terms, combined, formula_of, log_terms, terms_of
from kangaroo_sym.errors import InfeasibleError, InputError
from kangaroo_sym.exact.forms.normal_form import normal
from kangaroo_sym.exact.linear.scalars import expression, objects, scalar
from kangaroo_sym.exact.linear.systems import Echelon, solve
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.exact.parameters.signs import decided
from kangaroo_sym.numeric.graphs import independent
from kangaroo_sym.probability.space import Space

FEATURES = 600
Slot = tuple[int, sp.Expr]  # the position of a region, and a term
TermVector = dict[Slot, sp.Expr]


class Equation(NamedTuple):
    formula: sp.Expr
    mean: sp.Expr


def on(vector: TermVector, index: int) -> Terms:
    """The terms that a vector has on one region."""
    return {term: coefficient for (position, term), coefficient in vector.items() if position == index}


def blocks_of(regions: Sequence[Support]) -> list[list[int]]:
    """The positions of the regions, grouped by the traits that they are about."""
    groups: dict[tuple[sp.Symbol, ...], list[int]] = {}
    for index, region in enumerate(regions):
        groups.setdefault(region.variables, []).append(index)
    return list(groups.values())


class TermSpan:
    """The functions whose means follow from some given ones and from the total probability.

    `clashes` has, for each given function that depends on earlier ones, by how much its target is off.
    All that follows from them holds where none of the `pivots` is 0.
    """

    def __init__(
        self, regions: Sequence[Support], vectors: Sequence[TermVector], targets: Sequence[sp.Expr]
    ) -> None:
        totals = [{(index, ONE): ONE for index in block} for block in blocks_of(regions)]
        self._keys = sorted({key for vector in [*totals, *vectors] for key in vector}, key=_by_degree)
        self._positions = {key: position for position, key in enumerate(self._keys)}
        self._vectors, self._totals = vectors, totals
        self._echelon = Echelon()
        for total in totals:
            self._echelon.add(self._row(total), scalar(1))
        self._constants = set(self._echelon.solved)
        self.clashes: dict[int, sp.Expr] = {}
        self.pivots: list[sp.Expr] = []
        for index, (vector, target) in enumerate(zip(vectors, targets)):
            row, rest = self._echelon.reduce(self._row(vector), scalar(target))
            if row and (pivot := expression(row[max(row)])).free_symbols:
                self.pivots.append(pivot)
            if (excess := self._echelon.add(row, rest)) is not None:
                self.clashes[index] = expression(excess)

    def _row(self, vector: TermVector) -> dict[int, Any]:
        row = {self._positions[key]: scalar(coefficient) for key, coefficient in vector.items()}
        return {position: value for position, value in row.items() if value}

    def mean(self, vector: TermVector) -> sp.Expr | None:
        """The mean of a function, if it is fixed."""
        if not vector.keys() <= self._positions.keys():
            return None
        rest, total = {}, []
        for key, coefficient in vector.items():
            position = self._positions[key]
            others, target = self._echelon.solved.get(position, ({position: -1}, 0))
            rest[key] = {other: -expression(value) for other, value in others.items()}
            total.append(coefficient * expression(target))
        return None if combined((vector[key], row) for key, row in rest.items()) else normal(sp.Add(*total))

    def basis(self) -> list[tuple[Slot, TermVector, sp.Expr]]:
        """Independent functions that span the rest, each with the one key that only it has, and its mean."""
        return [
            (
                self._keys[k],
                {self._keys[j]: expression(v) for j, v in {**row, k: 1}.items()},
                expression(target),
            )
            for k, (row, target) in sorted(self._echelon.solved.items())
            if k not in self._constants
        ]

    def coordinates(self, vector: TermVector) -> list[sp.Expr]:
        """A function of the span in terms of the given ones, up to a constant. Dependent ones get 0."""
        used = [index for index in range(len(self._vectors)) if index not in self.clashes]
        columns = [*(self._vectors[index] for index in used), *self._totals]
        pivots = [self._keys[position] for position in self._echelon.solved]
        square = objects(scalar(column.get(key, 0)) for key in pivots for column in columns)
        unit = objects(scalar(i == j) for i in pivots for j in pivots)
        inverse = solve(square.reshape(len(pivots), -1), unit.reshape(len(pivots), -1))
        found = {
            index: sp.Add(*(expression(weight) * vector.get(key, 0) for weight, key in zip(row, pivots)))
            for index, row in zip(used, inverse)
        }
        return [found.get(index, sp.S.Zero) for index in range(len(self._vectors))]


def _by_degree(key: Slot) -> Any:
    index, term = key
    base, power = term.as_base_exp()
    degree = 0 if term == 1 else float(power) if base.is_Symbol and power.is_Integer and power > 0 else 0.5
    return degree, sp.default_sort_key(term), index


@dataclass(frozen=True)
class MomentSystem:
    """Find the density `exp(base + theta . features) / Z` on `regions` whose means are `targets`.

    Each of any `strata` is some regions and their probability. The density is then normalised on each.
    """

    regions: tuple[Support, ...]
    base: TermVector
    features: tuple[TermVector, ...] = ()
    targets: tuple[sp.Expr, ...] = ()
    strata: tuple[tuple[tuple[int, ...], sp.Expr], ...] = ()

    @property
    def blocks(self) -> Sequence[tuple[Sequence[int], sp.Expr]]:
        """The groups of regions that are normalised together, each with its weight in a mean."""
        return self.strata or [(block, ONE) for block in blocks_of(self.regions)]

    def fixing(self, vectors: Sequence[TermVector], targets: Sequence[sp.Expr]) -> MomentSystem:
        """The system with these means in place of its own. They must be consistent."""
        basis = TermSpan(self.regions, vectors, targets).basis()
        return replace(self, features=tuple(b[1] for b in basis), targets=tuple(b[2] for b in basis))

    @property
    def span(self) -> TermSpan:
        return TermSpan(self.regions, self.features, self.targets)

    @property
    def has_symbolic_terms(self) -> bool:
        """Whether anything but the targets depends on a parameter."""
        traits = {x for region in self.regions for x in region.variables}
        parts = [
            part for v in (self.base, *self.features) for (_, term), c in v.items() for part in (term, c)
        ]
        return any(r.parameters for r in self.regions) or any(part.free_symbols - traits for part in parts)

    @property
    def known(self) -> Conditions:
        return NOTHING & (condition for region in self.regions for condition in region.known)

    @property
    def is_symbolic(self) -> bool:
        return self.has_symbolic_terms or any(target.free_symbols for target in self.targets)

    def tilt(self, thetas: Iterable[sp.Expr]) -> TermVector:
        return combined(zip(thetas, self.features))

    def exponent(self, tilt: TermVector) -> TermVector:
        return combined([(ONE, self.base), (ONE, tilt)])

    def parts(
        self, tilt: TermVector, factor: TermVector | None = None
    ) -> list[list[tuple[Support, Terms, sp.Expr]]]:
        """For each block of traits, what there is to integrate for `factor * exp(base + tilt)`."""
        exponent = self.exponent(tilt)
        return [
            [
                (self.regions[i], on(exponent, i), ONE if factor is None else formula_of(on(factor, i)))
                for i in block
            ]
            for block, _ in self.blocks
        ]

    def formulas(self, index: int) -> Formulas:
        """The base and the features on one region."""
        return tuple(formula_of(on(vector, index)) for vector in (self.base, *self.features))

    def spread(self, formula: sp.Expr) -> TermVector:
        """A smooth formula in the one trait of the system, as a vector."""
        return vector_of(terms_of(formula, region) for region in self.regions)

    def shifted(self, centre: sp.Expr) -> MomentSystem:
        """The system of one trait less `centre`."""
        pieces = [
            replace(r, low=r.low - centre, high=r.high - centre) for r in self.regions if isinstance(r, Piece)
        ]
        base, *features = (
            vector_of(
                terms_of(formula_of(on(v, i)).xreplace({p.x: p.x + centre}), p) for i, p in enumerate(pieces)
            )
            for v in (self.base, *self.features)
        )
        return MomentSystem(tuple(pieces), base, tuple(features), self.targets, self.strata)

    def independent_parts(self) -> list[tuple[Sequence[int], MomentSystem]]:
        """Systems that share no trait, each with the positions of its regions."""
        reads = [{index for index, _ in feature} for feature in self.features]
        groups = independent(len(self.regions), reads, [block for block, _ in self.blocks])
        return [(indexes, self._part(indexes, own)) for indexes, own in groups]

    def _part(self, indexes: Sequence[int], own: Sequence[int]) -> MomentSystem:
        base, *features = (
            vector_of(on(v, i) for i in indexes) for v in [self.base, *(self.features[j] for j in own)]
        )
        regions, targets = tuple(self.regions[i] for i in indexes), tuple(self.targets[j] for j in own)
        strata = [(tuple(map(indexes.index, b)), share) for b, share in self.strata if b[0] in indexes]
        return MomentSystem(regions, base, tuple(features), targets, tuple(strata))


def vector_of(terms: Iterable[Terms]) -> TermVector:
    return {(index, term): c for index, own in enumerate(terms) for term, c in own.items()}


def weighted_pieces(
    support: Support, weight: sp.Expr, formulas: Sequence[sp.Expr]
) -> list[tuple[Support, Terms, list[Terms]]]:
    """The smooth pieces on which a weight is not 0, each with its logarithm and the formulas' terms.

    The pieces know what the formulas need of the parameters.
    """
    given = (weight, *formulas)
    if isinstance(support, Joint):
        return _over_cells(support, given)
    if isinstance(support, Polytope) and (plane := _as_plane(support, given)):
        support = plane
    if isinstance(support, Piece) and support.is_counted:
        support = with_room_for_cuts(support, given)
    pieces, known = smooth_pieces(support, given), support.known
    if support.parameters or sp.Tuple(*given).free_symbols - set(support.variables):
        for region, (own, *rest) in pieces:
            known = known if is_zero(own) else required(replace(region, known=known), own, rest)
        if known.is_impossible:
            raise InputError(f"no values of the parameters make {weight} positive and the features real.")
        if known != support.known:
            pieces = smooth_pieces(replace(support, known=known), given)
    found, written = [], []
    for region, (own, *rest) in pieces:
        if not is_zero(own):
            if isinstance(region, Piece):
                require_nonnegative(own, region)
            exponent, terms = log_terms(own, region), [terms_of(branch, region) for branch in rest]
            found.append((region, exponent, terms))
            own, rest = sp.exp(formula_of(exponent), evaluate=not exponent), list(map(formula_of, terms))
        if isinstance(region, Piece):
            written.append((region, (own, *rest)))
    if written:
        confirm_pieces(given, written, known)
    return found


def _over_cells(support: Joint, given: Formulas) -> list[tuple[Support, Terms, list[Terms]]]:
    found = []
    for section in support.sections():
        weight, *formulas = (formula.xreplace(dict(section.cell)) for formula in given)
        if not is_zero(weight):
            found += weighted_pieces(section, weight, formulas)
    known = support.known & (condition for region, _, _ in found for condition in region.known)
    return [(replace(region, known=known), log, terms) for region, log, terms in found]


def _as_plane(box: Polytope, given: Formulas) -> Plane | None:
    """The plane, if the traits take all real values and a weight's logarithm and some features are quadratic."""
    plane = Plane(box.variables, box.known, box.cell)
    if box.cuts or not all(piece.is_line for piece in box.pieces) or sp.Tuple(*given).has(sp.Piecewise):
        return None
    used = [log_terms(given[0], plane), *(terms_of(formula, plane) for formula in given[1:])]
    return plane if all(is_quadratic(plane, terms) for terms in used) else None


def support_of(space: Space, axes: Sequence[int], known: Conditions, given: Formulas) -> Support:
    """The simplest kind that has some traits, under a weight and with some features."""
    joint = Joint.of(space, axes, known, given)
    if joint.listed:
        return joint
    if len(axes) == 1:
        return Piece.of(space, axes[0], known)
    return _as_plane(Polytope(joint.pieces, (), known), given) or joint


def is_zero(weight: sp.Expr) -> bool:
    return bool(weight.is_number and weight.is_finite and decided(weight) == 0)


class Decomposition:
    """Features and a base measure, taken apart into independent blocks of traits and into smooth pieces."""

    def __init__(
        self, space: Space, features: Sequence[sp.Expr], prior: sp.Expr, known: Conditions = NOTHING
    ) -> None:
        limits.check(len(features), FEATURES, "features of a density")
        self.space, self.features = space, features
        for axis in range(len(space.traits)):
            known = Piece.of(space, axis, known).known
        if known.is_impossible:
            raise InfeasibleError("No values of the parameters allow them.")
        pieces = {p.x: p for p in (Piece.of(space, axis, known) for axis in range(len(space.traits)))}
        summands = [apart(sp.Add, feature, pieces) for feature in features]
        factors = apart(sp.Mul, prior, pieces)
        read = [traits_in(part, space) for parts in [*summands, factors] for part in parts]
        blocks = [axes for axes, _ in independent(len(pieces), (), read)]
        groups = [tuple(list(pieces)[k] for k in axes) for axes in blocks]

        def share(parts: Sequence[sp.Expr], group: tuple[sp.Symbol, ...]) -> list[sp.Expr]:
            return [
                part for part in parts if part.has(*group) or (group is groups[0] and not part.has(*pieces))
            ]

        self.priors = [sp.Mul(*share(factors, group)) for group in groups]
        self.shares = [[sp.Add(*share(parts, group)) for parts in summands] for group in groups]
        self.supports = [
            support_of(space, axes, known, (weight, *shares))
            for axes, weight, shares in zip(blocks, self.priors, self.shares)
        ]
        found = []
        for support, weight, shares in zip(self.supports, self.priors, self.shares):
            if not (own := weighted_pieces(support, weight, shares)):
                raise InputError(f"the prior {prior} is 0 on the whole support.")
            found += own
            known &= own[0][0].known
            if all(isinstance(piece, Piece) and piece.may_be_empty for piece, _, _ in own):
                known &= [sp.Add(*(p.length for p, _, _ in own if isinstance(p, Piece)))]
        self.conditions = known
        self.system = MomentSystem(tuple(part[0] for part in found), vector_of(part[1] for part in found))
        self.vectors = [vector_of(terms[j] for _, _, terms in found) for j in range(len(features))]


def apart(kind: type[sp.Expr], formula: sp.Expr, traits: Collection[sp.Symbol]) -> Sequence[sp.Expr]:
    """The summands or factors of a formula, opened up where they read several traits."""
    parts: list[sp.Expr] = []
    for part in kind.make_args(formula):
        is_joint = len(part.free_symbols.intersection(traits)) > 1
        if is_joint and kind is sp.Add:
            parts += kind.make_args(sp.expand(part, log=False))
        elif is_joint and isinstance(part, sp.exp):
            parts += map(sp.exp, apart(sp.Add, part.exp, traits))
        else:
            parts.append(part)
    return parts


def rename(formula: sp.Expr, space: Space) -> sp.Expr:
    """A formula in the space's own symbols, which match by name."""
    return formula.xreplace({s: space.symbol(s.name) for s in formula.free_symbols if s.name in space.names})


def traits_in(formula: sp.Basic, space: Space) -> tuple[int, ...]:
    """The positions of the traits that a formula reads."""
    read = {symbol.name for symbol in formula.free_symbols}
    return tuple(axis for axis, name in enumerate(space.names) if name in read)


def implied_mean(
    space: Space, weight: sp.Expr, facts: Sequence[Equation], formula: sp.Expr, known: Conditions = NOTHING
) -> tuple[sp.Expr | None, Conditions]:
    """The mean of a formula if it follows from some others, and what they all need of the parameters."""
    layout = Decomposition(space, [formula, *(fact.formula for fact in facts)], weight, known)
    vector, *others = layout.vectors
    return TermSpan(layout.system.regions, others, [fact.mean for fact in facts]).mean(
        vector
    ), layout.conditions
