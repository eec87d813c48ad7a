"""The maximum of the entropy for a system, or the reason that there is none.

The supremum is the minimum of the dual `log Z - theta . targets` over the multipliers at which `Z` is finite.
If that minimum lies on an edge of this set, the density there misses a target. Ever less mass, ever farther
out, then makes up the difference, and the supremum is approached but not reached.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.domains.gaussian.quadratic import ZERO, is_degenerate
from kangaroo_sym.domains.line.fitting.coupled import all_profiles, are_implied
from kangaroo_sym.domains.line.fitting.feasibility import check_moments, check_tangents, is_plainly_feasible
from kangaroo_sym.domains.line.fitting.inversion import (
    invert,
    invert_normal,
    invert_steps,
    partition_functions,
)
from kangaroo_sym.domains.line.fitting.multipliers import FIRST_BITS, Multipliers
from kangaroo_sym.domains.line.fitting.starts import starts
from kangaroo_sym.domains.line.fitting.strata import indicator, stratified
from kangaroo_sym.domains.line.fitting.symmetry import even_part, symmetrised
from kangaroo_sym.domains.line.growth.ends import Edge, coefficient_at, edges_of
from kangaroo_sym.domains.line.integrals.integration import integrate, quotient
from kangaroo_sym.domains.line.supports.pieces import Piece, Plane, ceiling
from kangaroo_sym.domains.line.supports.system import MomentSystem, TermVector, blocks_of, on, vector_of
from kangaroo_sym.domains.line.supports.terms import ONE, combined, logarithm, mean_root, terms_of
from kangaroo_sym.domains.line.supports.vanishing import vanishes
from kangaroo_sym.domains.protocol import NoFormula
from kangaroo_sym.errors import NoMaximumError, PrecisionError, UnsupportedError
from kangaroo_sym.exact.forms.normal_form import normal
from kangaroo_sym.exact.forms.primes import canonical_logs
from kangaroo_sym.exact.forms.shortening import shortened
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber, decimal
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.numeric.precision import precision

NUMERICAL_MULTIPLIERS = 40
_ZERO_BITS = 1024  # to which a multiplier that may be 0 is refined
_DENOMINATOR = 10**6  # of a fraction that is tried in place of a numerical multiplier


class Escape(NamedTuple):
    """Ever less mass ever nearer to an edge, which adds `amount` to the mean of the edge's monomial.

    That is NaN where the mean does not exist.
    """

    edge: Edge
    amount: sp.Expr


@dataclass(frozen=True)
class Minimum:
    """The minimiser of the dual, `theta . features`, and where it is valid.

    Unless `escapes` is empty, its density misses some targets, and those make up the difference.
    """

    tilt: TermVector
    conditions: Conditions = NOTHING
    escapes: tuple[Escape, ...] = ()


def maximise(system: MomentSystem) -> Minimum:
    """Raises InfeasibleError if no density has the means, and NoMaximumError if the entropy has no bound."""
    try:
        return _fit(system)
    except NoMaximumError:
        for _, part in system.independent_parts():
            if not (part.is_symbolic or is_plainly_feasible(part)):
                # Any base measure allows the same means, and under this one the integrals converge.
                bells = (terms_of(-sp.Add(*(x**2 for x in r.variables)), r) for r in part.regions)
                _fit(replace(part, base=vector_of(bells)))
        raise


def _fit(system: MomentSystem) -> Minimum:
    """As `maximise`, but the entropy is called unbounded without asking whether the means are possible."""
    if len(parts := system.independent_parts()) > 1:
        return _separately(parts)
    if system.strata:
        return _across_strata(system)
    for method in (*CLOSED_FORMS, *REFUTATIONS, *REDUCTIONS):
        if fit := method(system):
            return fit
    if not system.features:
        return Minimum({})
    if system.is_symbolic:
        raise NoFormula("the multipliers have no closed form that is known here. Give the parameters values.")
    return _inside(system)


def _of_steps(system: MomentSystem) -> Minimum | None:
    found = invert_steps(system)
    return None if found is None else Minimum(*found)


def _by_cells(system: MomentSystem) -> Minimum | None:
    """Where the probability of each cell is fixed, its constant is whatever gives it that."""
    if (layered := stratified(system)) is None:
        return None
    try:
        fit = _fit(layered)
    except (PrecisionError, UnsupportedError):
        if len(layered.independent_parts()) == len(layered.strata) and not system.is_symbolic:
            raise
        return None
    totals = [integrate(parts, fit.conditions, assuming=True) for parts in layered.parts(fit.tilt)]
    levels = [
        (as_one_number(canonical_logs(logarithm(share) - logarithm(shortened(z.value)))), indicator(cell))
        for (cell, share), z in zip(layered.strata, totals)
    ]
    conditions = fit.conditions & [share for _, share in layered.strata]
    conditions &= (condition for total in totals for condition in total.conditions)
    return Minimum(combined([(ONE, fit.tilt), *levels]), conditions, fit.escapes)


def _across_strata(system: MomentSystem) -> Minimum:
    """A stratum that shares no feature with another is a problem of its own."""
    if len(system.strata) == 1:
        share = system.strata[0][1]
        targets = [normal(target / share) for target in system.targets]
        fit = _fit(replace(system, strata=()).fixing(system.features, targets))
        return replace(fit, escapes=tuple(Escape(edge, share * amount) for edge, amount in fit.escapes))
    if exact := _by_inversion(system):
        return exact
    if system.is_symbolic or not all(isinstance(region, Plane) for region in system.regions):
        raise NoFormula("the multipliers have no closed form that is known here.")
    return _inside(system)


def _of_a_normal(system: MomentSystem) -> Minimum | None:
    found = invert_normal(system)
    return None if found is None else Minimum(system.tilt(found[0]), found[1])


def _by_inversion(system: MomentSystem, hints: Sequence[sp.Expr | None] = ()) -> Minimum | None:
    found = invert(system, hints)
    return None if found is None else Minimum(system.tilt(found[0]), found[1])


def _of_the_prior(system: MomentSystem) -> Minimum | None:
    """Z of a range with symbols is 0/0 where a multiplier is 0, so elimination misses that."""
    is_counted = any(isinstance(region, Piece) and region.is_counted for region in system.regions)
    return _by_inversion(system, [ZERO] * len(system.features)) if is_counted else None


def check_convergence(system: MomentSystem) -> None:
    """Raise NoMaximumError if Z is infinite for all multipliers."""
    if system.has_symbolic_terms:
        if not system.features and _never_converges(system, []):
            raise _unbounded(system)
    elif _never_converges(system, edges_of(system)):
        raise _unbounded(system)


def _separately(parts: Sequence[tuple[Sequence[int], MomentSystem]]) -> Minimum:
    fits = [(indexes, _fit(part)) for indexes, part in parts]
    return Minimum(
        {(indexes[i], term): c for indexes, fit in fits for (i, term), c in fit.tilt.items()},
        NOTHING & (condition for _, fit in fits for condition in fit.conditions),
        tuple(
            Escape(replace(edge, region=indexes[edge.region]), amount)
            for indexes, fit in fits
            for edge, amount in fit.escapes
        ),
    )


def _integrals(system: MomentSystem, tilt: TermVector, factor: TermVector | None = None) -> list[sp.Expr]:
    return [integrate(parts, assuming=factor is None).value for parts in system.parts(tilt, factor)]


def mean_under(system: MomentSystem, tilt: TermVector, feature: TermVector) -> sp.Expr:
    moments = _integrals(system, tilt, feature)
    if any(moment.has(ImplicitNumber) for moment in moments):
        moments = _integrals(system, tilt, symmetrised(system.regions, system.exponent(tilt), feature))
    if infinite := [moment for moment in moments if moment in (sp.oo, -sp.oo, sp.nan)]:
        return sp.Add(*infinite)
    means = map(quotient, moments, _integrals(system, tilt))
    return sp.Add(*(share * mean for (_, share), mean in zip(system.blocks, means)))


def _by_symmetry(system: MomentSystem) -> Minimum | None:
    """A symmetric fit gives each odd feature its mean only if that mean exists."""
    if (even := even_part(system)) is None:
        return None
    fit = _fit(even)
    parts = [part for feature in system.features for part in system.parts(fit.tilt, feature)]
    moments = [integrate(part, fit.conditions) for part in parts]
    if any(moment.value in (sp.nan, sp.oo, -sp.oo) for moment in moments):
        if not isinstance(system.regions[0], Piece):
            raise UnsupportedError("a stated mean does not exist under the fit to the symmetric statements.")
        return replace(fit, escapes=fit.escapes or tuple(Escape(edge, sp.nan) for edge in edges_of(system)))
    return replace(fit, conditions=fit.conditions & (c for moment in moments for c in moment.conditions))


def escaped(system: MomentSystem, fit: Minimum, feature: TermVector) -> sp.Expr:
    """What the mass that escapes adds to the mean of a function."""
    shares = [(coefficient_at(system, edge, feature), amount) for edge, amount in fit.escapes]
    return sp.Add(*(share * amount for share, amount in shares if share != 0))


def supremum(system: MomentSystem, fit: Minimum) -> sp.Expr:
    """The dual at its minimum: the entropy relative to the base measure."""
    value = sp.Add(*map(logarithm, _integrals(system, fit.tilt))) - system.span.mean(fit.tilt)
    return as_one_number(normal(value))


def _ratio(row: Sequence[sp.Expr], other: Sequence[sp.Expr]) -> sp.Expr | None:
    """The number `r` with `other = r * row`, if there is one and it is not 0."""
    ratio = next((b / a for a, b in zip(row, other) if a != 0), ZERO)
    return ratio if ratio != 0 and all(normal(b - ratio * a) == 0 for a, b in zip(row, other)) else None


def _never_converges(system: MomentSystem, edges: Sequence[Edge]) -> bool:
    for index, region in enumerate(system.regions):
        used = (on(vector, index) for vector in (system.base, *system.features))
        if isinstance(region, Plane) and is_degenerate(region, list(used)):
            return True
    if any(isinstance(region, Plane) for region in system.regions):
        return False
    inner = [] if system.has_symbolic_terms else all_profiles(system)
    if any(not own.assumed and (NOTHING & own.positive).is_impossible for own in inner):
        return True
    thetas = sp.symbols(f"theta:{len(system.features)}", cls=sp.Dummy)
    if not edges and (totals := partition_functions(system, system.tilt(thetas))):
        is_exact = not system.known.beyond(c for total in totals for c in total.assumed)
        return is_exact and reduce(lambda known, z: z.converging(known), totals, system.known).is_impossible

    def is_hopeless(constant: sp.Expr, *which: Edge) -> bool:
        return sign(constant) > 0 or (sign(constant) == 0 and all(edge.is_last for edge in which))

    for first, second in itertools.combinations(edges, 2):
        ratio = _ratio(first.row[1:], second.row[1:])
        if (
            ratio is not None
            and sign(ratio) < 0
            and is_hopeless(second.row[0] - ratio * first.row[0], first, second)
        ):
            return True
    return any(not any(a != 0 for a in edge.row[1:]) and is_hopeless(edge.row[0], edge) for edge in edges)


def _unbounded(system: MomentSystem) -> NoMaximumError:
    names = ", ".join(dict.fromkeys(str(x) for region in system.regions for x in region.variables))
    shares = (system.span.mean({(k, ONE): ONE}) for k, r in enumerate(system.regions) if not r.is_bounded)
    where = " or ".join(f"{share} > 0" for share in shares if share is not None and share.free_symbols)
    return NoMaximumError(
        f"there is no maximum{where and ' where ' + where}: the entropy has no bound, as nothing keeps the "
        f"mass of {names} from spreading out. Bound the support, or state a mean that holds the mass in, "
        "such as that of a square.",
        sp.oo,
    )


def _on_an_edge(system: MomentSystem) -> Minimum | None:
    """The minimiser of the dual, if it is where the multiplier of a fastest-growing feature leaves off.

    By the Karush-Kuhn-Tucker conditions it is, if what escapes at each edge is not negative.
    """
    edges = [] if system.has_symbolic_terms else edges_of(system)
    for position, edge in enumerate(edges):
        constant, *row = edge.row
        ratios = [_ratio(edge.row, other.row) for other in edges]
        if edge.is_steep or not any(a != 0 for a in row) or any(ratios[:position]):
            continue
        # `fastest` grows like the edge's monomial. The other features are freed of that growth.
        j = max(k for k, a in enumerate(row) if a != 0)
        fastest, target = combined([(1 / row[j], system.features[j])]), system.targets[j] / row[j]
        others = [k for k in range(len(row)) if k != j]
        face = MomentSystem(
            system.regions,
            combined([(ONE, system.base), (-constant, fastest)]),
            tuple(combined([(ONE, system.features[k]), (-row[k], fastest)]) for k in others),
            tuple(normal(system.targets[k] - row[k] * target) for k in others),
        )
        opposite = [other for other, ratio in zip(edges, ratios) if ratio is not None and sign(ratio) < 0]
        try:
            fit = _fit(face)
        except (NoMaximumError, PrecisionError, UnsupportedError):
            if opposite:  # as for x^3 on the line, whose multiplier can only be 0
                raise
            continue
        places = {(other.region, other.place) for other, ratio in zip(edges, ratios) if ratio}
        is_same_end = any((other.region, other.place) in places for other, _ in fit.escapes)
        if is_same_end and not opposite:
            continue
        excess = sp.nan
        if not is_same_end:
            excess = target - mean_under(face, fit.tilt, fastest) - escaped(face, fit, fastest)
        side = _side(excess, fit.conditions)
        if opposite and side is None and excess.free_symbols:
            return None
        if side in (0, 1) or opposite:
            escape = Escape(edge, excess if side is not None else sp.nan)
            if side == -1:
                escape = Escape(opposite[0], excess * row[j] / opposite[0].row[j + 1])
            tilt = combined([(ONE, fit.tilt), (-constant, fastest)])
            return Minimum(tilt, fit.conditions, fit.escapes if side == 0 else (*fit.escapes, escape))
    return None


def _at_an_assumed_sign(system: MomentSystem) -> Minimum | None:
    """The dual is convex, so the fit without a feature of coupled traits shows the sign of its multiplier."""
    if system.is_symbolic:
        return None
    for j, side in {j: side for own in all_profiles(system) for j, side in own.signs.items()}.items():
        others = [k for k in range(len(system.features)) if k != j]
        face = system.fixing([system.features[k] for k in others], [system.targets[k] for k in others])
        try:
            fit = _fit(face)
            gap = _side(system.targets[j] - mean_under(face, fit.tilt, system.features[j]), fit.conditions)
        except (NoMaximumError, PrecisionError, UnsupportedError):
            continue
        if gap == 0:
            return fit
        if gap == -side and not all(region.is_bounded for region in system.regions):
            raise UnsupportedError(
                f"the multiplier of {system.formulas(0)[j + 1]} would have a sign at which the integrals over "
                "these coupled traits diverge or have no closed form. There may be no maximum."
            )
    return None


def _side(excess: sp.Expr, known: Conditions) -> int | None:
    if excess.has(sp.nan, sp.oo, -sp.oo):
        return None
    return 0 if vanishes(excess, known) else known.sign(excess)


def _nearer_to_zero(system: MomentSystem) -> Minimum | None:
    """Powers of x are nearly dependent far from 0."""
    if system.is_symbolic or not system.features or (centre := _far_centre(system)) is None:
        return None
    near = system.shifted(centre)
    near = near.fixing(near.features, near.targets)
    return Minimum(replace(near, base=_inside(near).tilt).shifted(-centre).base)


def _inside(system: MomentSystem) -> Minimum:
    """By Newton's method. Multipliers that look like fractions are tried exactly."""
    if not system.features:
        return Minimum({})
    if not all(isinstance(region, Plane) for region in system.regions):
        limits.check(len(system.features), NUMERICAL_MULTIPLIERS, "multipliers of a density need quadrature")
    edges = edges_of(system)
    multipliers = Multipliers(system, edges, starts(system, edges))
    hints = []
    for box in multipliers.balls(FIRST_BITS):
        centre = box.mid().fmpq()
        guess = Fraction(int(centre.p), int(centre.q)).limit_denominator(_DENOMINATOR)
        is_telling = box.rad() * _DENOMINATOR**3 < 1  # a wide box holds fractions by chance
        with precision(2 * FIRST_BITS):
            is_near = (box * guess.denominator).contains(guess.numerator)
        hints.append(sp.Rational(guess) if is_near and (is_telling or guess == 0) else None)
    if any(hint is not None for hint in hints):
        with suppress(PrecisionError):
            if exact := _by_inversion(system, hints):
                return Minimum(exact.tilt)
        if None in hints and are_implied(system, hints):
            exact_tilt = system.tilt(hint or ZERO for hint in hints)
            free = [(f, t) for f, t, hint in zip(system.features, system.targets, hints) if hint is None]
            rest = MomentSystem(system.regions, system.exponent(exact_tilt), *map(tuple, zip(*free)))
            return Minimum(combined([(ONE, exact_tilt), (ONE, _inside(rest).tilt)]))
    if 0 in hints:  # the other statements may imply these ones
        kept = [j for j, hint in enumerate(hints) if hint != 0]
        fewer = system.fixing([system.features[j] for j in kept], [system.targets[j] for j in kept])
        fit = _nearer_to_zero(fewer) or _inside(fewer)
        implied = [pair for pair, hint in zip(zip(system.features, system.targets), hints) if hint == 0]
        with suppress(PrecisionError):
            if all(vanishes(mean_under(fewer, fit.tilt, feature) - target) for feature, target in implied):
                return fit
        if any(box.contains(0) for box in multipliers.balls(_ZERO_BITS)):
            raise PrecisionError(
                "a multiplier is 0 to 300 places, and could not be proved to be 0 or not to be. "
                "Leave out a statement that the solution of the others meets."
            )
    return Minimum(system.tilt(multipliers.numbers()))


def _far_centre(system: MomentSystem) -> sp.Expr | None:
    """A point near the mass, if that is far from 0 and the features are polynomials past squares."""
    first, span = system.regions[0], system.span
    if not isinstance(first, Piece) or len(blocks_of(system.regions)) > 1:
        return None
    terms = {term for feature in system.features for _, term in feature}
    if not all(term.is_polynomial(first.x) for term in terms) or terms <= {ONE, first.x, first.x**2}:
        return None
    centres = [span.mean(system.spread(first.x)), *(mean_root(on(f, 0), first.x) for f in system.features)]
    for centre in filter(None, centres):
        spread = span.mean(system.spread((first.x - centre) ** 2))
        if spread is not None and sign(spread) > 0 and sign(centre**2 - 256 * spread) > 0:
            # Not the centre itself, about which some multipliers may be too near 0 to have a provable sign.
            near = centre + sp.Rational(str(decimal(sp.sqrt(spread), 1)))
            return (ceiling(near) if first.discrete else near) or None
    return None


# They are tried in this order, and Newton's method last. A closed form needs no refutation, which costs more.
CLOSED_FORMS = (_of_steps, _by_cells, _of_a_normal, _by_inversion, _of_the_prior)
REFUTATIONS = (check_moments, check_tangents, check_convergence)
REDUCTIONS = (_by_symmetry, _on_an_edge, _at_an_assumed_sign, _nearer_to_zero)
