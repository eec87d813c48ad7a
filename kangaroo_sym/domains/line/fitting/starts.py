"""Guesses at the multipliers, for Newton's method to start from the best of."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import sympy as sp

from kangaroo_sym.domains.gaussian.quadratic import ZERO
from kangaroo_sym.domains.line.fitting.coupled import all_profiles
from kangaroo_sym.domains.line.growth.ends import Edge
from kangaroo_sym.domains.line.supports.pieces import Piece, Plane, Polytope
from kangaroo_sym.domains.line.supports.system import MomentSystem, TermSpan, TermVector, blocks_of, on
from kangaroo_sym.domains.line.supports.terms import ONE, combined, formula_of, terms_of
from kangaroo_sym.exact.numbers.ball_numbers import decimal
from kangaroo_sym.exact.numbers.digits import sign

Start = tuple[sp.Expr, ...]


def starts(system: MomentSystem, edges: Sequence[Edge]) -> list[Start]:
    """Some need not converge."""
    inside = list(_inside_the_edges(system, edges))
    found = [(ZERO,) * len(system.features), *inside, *_round(system), *_where_closed(system)]
    span = system.span
    bells = [bell for block in blocks_of(system.regions) for bell in _bells(system, span, block)]
    if bells:
        bell = tuple(span.coordinates(combined((ONE, part) for part in bells)))
        found += [bell, *(tuple(a + b / 64 for a, b in zip(bell, start)) for start in inside[:1])]
    return list(dict.fromkeys(found))


def _inside_the_edges(system: MomentSystem, edges: Sequence[Edge]) -> Iterator[Start]:
    """Least-squares fits to given slopes at all edges: first on the scale of the targets, then -1."""
    edges = [edge for edge in edges if any(a != 0 for a in edge.row[1:])]
    if not edges:
        return
    matrix = sp.Matrix([[a if a.is_Rational else sp.Rational(decimal(a, 30)) for a in e.row] for e in edges])
    means = [ZERO if edge.is_steep else edge.slope(system.targets) - edge.row[0] for edge in edges]
    slopes = [[1 / mean if mean.is_positive else ONE for mean in means], [ONE] * len(edges)]
    if any(term.has(sp.sin, sp.cos) for feature in system.features for _, term in feature):
        slopes.append([32 * ONE] * len(edges))  # waves under a heavy tail take too many panels
    inverse = matrix[:, 1:].pinv()
    yield from (tuple(-inverse * (matrix[:, 0] + sp.Matrix(column))) for column in slopes)


def _where_closed(system: MomentSystem) -> Iterator[Start]:
    """For coupled traits: each positive feature damped on its own scale, and a fit to the inner integrals' needs."""
    if not (profiles := all_profiles(system)):
        return
    polytopes = [(k, region) for k, region in enumerate(system.regions) if isinstance(region, Polytope)]
    damped = tuple(
        ZERO
        if sign(target) <= 0 or any(-1 in r.interior.signs(formula_of(on(feature, k))) for k, r in polytopes)
        else -1 / sp.Rational(decimal(target, 6))
        for feature, target in zip(system.features, system.targets)
    )
    yield damped
    yield tuple(theta or -ONE / 64 for theta in damped)
    rows = [
        [need.xreplace(dict.fromkeys(own.thetas, ZERO)), *(need.diff(theta) for theta in own.thetas)]
        for own in profiles
        for need in own.positive + own.assumed
    ]
    if rows := [row for row in rows if all(a.is_Rational for a in row)]:
        matrix = sp.Matrix(rows)
        yield tuple(matrix[:, 1:].pinv() * (sp.ones(len(rows), 1) - matrix[:, 0]))


def _round(system: MomentSystem) -> Iterator[Start]:
    """The combination of quadratic features that is most like minus the sum of squares."""
    planes = [
        (index, region.variables) for index, region in enumerate(system.regions) if isinstance(region, Plane)
    ]
    if keys := [(index, a * b) for index, xs in planes for a in xs for b in xs]:
        forms = [[float(f.get(key, 0)) / (2 - key[1].is_Pow) for f in system.features] for key in keys]
        nearest = np.linalg.lstsq(np.array(forms), [-float(term.is_Pow) for _, term in keys])[0]
        yield tuple(map(sp.Rational, nearest))


def _bells(system: MomentSystem, span: TermSpan, block: Sequence[int]) -> Iterator[TermVector]:
    """For each trait whose variance is known, the exponent of a bell, bent down by the highest power."""

    def spread(formula: sp.Expr) -> TermVector:
        return {(i, term): c for i in block for term, c in terms_of(formula, system.regions[i]).items()}

    first, last = system.regions[block[0]], system.regions[block[-1]]
    ends = [end for end in (getattr(first, "low", sp.oo), getattr(last, "high", sp.oo)) if end.is_finite]
    for x in first.variables:
        mean = span.mean(spread(x)) or ZERO
        variance = span.mean(spread((x - mean) ** 2))
        if variance is not None and sign(variance) > 0:
            z = (x - mean) / sp.sqrt(variance)
            powers = range(3, 3 if not isinstance(first, Piece) else len(system.features) + 3)
            top = max((n for n in powers if span.mean(spread(x**n)) is not None), default=0)
            reach = min((abs(z.xreplace({x: end})) for end in ends), default=ONE) * (top % 2)
            skew, fourth = (span.mean(spread(z**n)) if top == 4 else None for n in (3, 4))
            if (
                skew
                and fourth
                and not ends
                and sign(fourth - 3) > 0
                and sign((fourth + 3) ** 2 - (20 * skew) ** 2) > 0
            ):
                # Heavy tails with little skew put a small second bell far out, which Newton's method would
                # only creep towards. Its mass makes up the excess in the fourth moment.
                far = (fourth + 3) / skew
                mass = sp.Rational(decimal(sp.log((fourth - 3) / far**4), 6))
                yield spread(mass * (z / far) ** 4 - 3 * z / far - (z - z**2 / far) ** 2 / 2)
                continue
            yield spread(-(z**2) / 2 - z**top / sp.factorial(top) / (1 + reach) ** (top - 2))
