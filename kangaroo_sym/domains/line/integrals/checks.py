"""Closed-form integrals and exact multipliers, confirmed by quadrature in balls.

A fixed double-exponential rule settles most of them in a millisecond. Where it does not agree, the proved
integrator decides. Where that cannot either, the formula stands on the theorem that gave it.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

import sympy as sp
from flint import arb, arb_mat

from kangaroo_sym.domains.gaussian.quadratic import quadratic_form
from kangaroo_sym.domains.line.growth.ends import divergence
from kangaroo_sym.domains.line.integrals.proved import ProvedIntegral
from kangaroo_sym.domains.line.integrals.table import ZERO, substituted
from kangaroo_sym.domains.line.supports.checks import disagreement, points_for
from kangaroo_sym.domains.line.supports.pieces import Formulas, Piece, Plane, Support
from kangaroo_sym.domains.line.supports.rules import rule_on
from kangaroo_sym.domains.line.supports.samples import balls
from kangaroo_sym.domains.line.supports.system import MomentSystem, TermVector, blocks_of, on
from kangaroo_sym.domains.line.supports.terms import ONE, Terms, formula_of, terms_of
from kangaroo_sym.errors import PrecisionError, UnsupportedError
from kangaroo_sym.exact.numbers.balls import value_at
from kangaroo_sym.exact.numbers.programs import Program
from kangaroo_sym.exact.parameters.conditions import Conditions
from kangaroo_sym.exact.parameters.signs import ParameterValues, real_where
from kangaroo_sym.numeric.precision import precision

_Claim = tuple[Support, Terms, Formulas]  # a region, the logarithm of the weight on it, and some factors
_Rule = Callable[[_Claim, ParameterValues], list[arb]]
_BITS = 160
_STEPS, _REACH = 12, 4  # of the quick rule
_PASSES = 3
_TERMS = 100  # of a series, in the quick rule
_TOLERANCE = 2.0**-22  # of the quick rule


def confirm_integral(
    region: Support, exponent: Terms, factor: sp.Expr, value: sp.Expr, known: Conditions
) -> None:
    """That the integral of `factor * exp(exponent)` is `value`."""
    _confirm(
        [[(region, exponent, (factor,))]], operator.itemgetter(0), [value], known, "a closed-form integral"
    )


def confirm_means(system: MomentSystem, tilt: TermVector, known: Conditions) -> None:
    """That the features of a system have their targets under a tilt."""
    exponent = system.exponent(tilt)
    blocks = [
        [(system.regions[i], on(exponent, i), (ONE, *system.formulas(i)[1:])) for i in block]
        for block in blocks_of(system.regions)
    ]

    def means(totals: list[list[arb]]) -> list[arb]:
        return [sum((own[j + 1] / own[0] for own in totals), arb(0)) for j in range(len(system.features))]

    _confirm(blocks, means, system.targets, known, "the exact multipliers")


def _confirm(
    blocks: Sequence[Sequence[_Claim]],
    read: Callable[[list[list[arb]]], list[arb]],
    claims: Sequence[sp.Expr],
    known: Conditions,
    what: str,
) -> None:
    parts = [part for block in blocks for part in block]
    formulas = [f for _, exponent, factors in parts for f in (formula_of(exponent), *factors)]
    ends = [end for piece, _, _ in parts if isinstance(piece, Piece) for end in (piece.low, piece.high)]

    def agrees(rule: _Rule, point: ParameterValues) -> bool | None:
        try:
            totals = [[rule(part, point) for part in block] for block in blocks]
        except (PrecisionError, UnsupportedError):
            return None
        found = read([[sum(column, arb(0)) for column in zip(*block)] for block in totals])
        if not all(value.is_finite() for value in found):
            return None
        return all(a.overlaps(value_at(b, balls(point))) for a, b in zip(found, claims))

    variables = {x for region, _, _ in parts for x in region.variables}
    known &= real_where(sp.Tuple(*formulas), variables)  # a family's multipliers may be any formulas
    for point in points_for(known, (*formulas, *ends, *claims), variables):
        with precision(_BITS):
            if agrees(_quickly, point):
                continue
            if any(_diverges(part, point) for part in parts) or agrees(_proved, point) is False:
                raise disagreement(what, point)


def _quickly(part: _Claim, point: ParameterValues) -> list[arb]:
    region, exponent, factors = part
    known = balls(point)
    if isinstance(region, Plane):
        return _of_a_normal(region, exponent, factors, known)
    assert isinstance(region, Piece), "a polytope is confirmed trait by trait"
    used = [factor for factor in factors if factor != 0]

    def values(formulas: Sequence[sp.Expr], nodes: list[arb]) -> list[list[arb]]:
        program = Program(formulas, [region.x, *point])
        return program(nodes, *([known[symbol]] * len(nodes) for symbol in point))

    centre, width, totals = arb(0), arb(1), {}
    try:
        for _ in range(_PASSES):
            nodes, weights = rule_on(region, known, _STEPS, _REACH, _TERMS, centre, width)
            (logs,) = values([formula_of(exponent)], nodes)
            masses = [log.exp() * weight for log, weight in zip(logs, weights)]
            if region.discrete or region.is_bounded or not all(mass.is_finite() for mass in masses):
                break
            peak = max(range(1, len(nodes) - 1), key=lambda k: masses[k].mid())
            if masses[peak] * 10 < sum(masses) and abs(peak - len(nodes) // 2) < _STEPS // 2:
                break
            spacing = abs(nodes[peak + 1] - nodes[peak - 1])
            centre, width = nodes[peak].mid(), (spacing * sum(masses) / masses[peak] / 3).mid()
        for factor, column in zip(used, values(used, nodes)):
            terms = list(map(operator.mul, masses, column))
            totals[factor] = sum(terms, arb(0)) + sum(map(abs, terms), arb(0)) * arb(0, _TOLERANCE)
    except (ValueError, ZeroDivisionError):
        return [arb.nan()] * len(factors)
    return [totals.get(factor, arb(0)) for factor in factors]


def _at(
    piece: Piece, exponent: Terms, factor: sp.Expr, point: ParameterValues
) -> tuple[Piece, sp.Expr, sp.Expr]:
    low, high, *formulas = substituted(point, sp.Tuple(piece.low, piece.high, formula_of(exponent), factor))
    if piece.discrete and low.is_Rational and not low.is_Integer:
        formulas, low, high = (
            [formula.xreplace({piece.x: piece.x + low}) for formula in formulas],
            ZERO,
            high - low,
        )
    return Piece(piece.x, low, high, piece.discrete), formulas[0], formulas[1]


def _has_mass(piece: Piece, exponent: sp.Expr, factor: sp.Expr) -> bool:
    return factor != 0 and (piece.discrete or piece.low != piece.high)


def _diverges(part: _Claim, point: ParameterValues) -> bool:
    region, exponent, factors = part
    integrands = [_at(region, exponent, f, point) for f in factors] if isinstance(region, Piece) else []
    return any(end.is_infinite for own in integrands if _has_mass(*own) for end in divergence(*own))


def _proved(part: _Claim, point: ParameterValues) -> list[arb]:
    region, exponent, factors = part
    if not isinstance(region, Piece):
        return _quickly(part, point)
    integrands = (_at(region, exponent, factor, point) for factor in factors)
    return [ProvedIntegral([own])(28) if _has_mass(*own) else arb(0) for own in integrands]


def _of_a_normal(plane: Plane, exponent: Terms, factors: Formulas, known: dict[sp.Expr, arb]) -> list[arb]:
    """The integrals of quadratics, from the mean and the covariance matrix."""
    matrix, vector = (
        arb_mat(part.shape[0], part.shape[1], [value_at(entry, known) for entry in part])
        for part in quadratic_form(plane, exponent)
    )
    spread, xs = matrix.inv(nonstop=True), plane.variables
    centre = spread * vector
    height = value_at(exponent.get(ONE, ZERO), known) + (vector.transpose() * centre)[0, 0] / 2
    total = height.exp() * (spread * 2 * arb.pi()).det().sqrt()
    means = {ONE: arb(1)} | {x: centre[i, 0] for i, x in enumerate(xs)}
    means |= {a * b: spread[i, j] + means[a] * means[b] for i, a in enumerate(xs) for j, b in enumerate(xs)}
    return [
        total * sum((value_at(c, known) * means[term] for term, c in terms_of(f, plane).items()), arb(0))
        for f in factors
    ]
