"""Explicit optima in the parameters, for equations. Each holds wherever the problem is feasible."""

from __future__ import annotations

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym.domains.cells.lumps import Lumps
from kangaroo_sym.domains.cells.symbolic.radicals import radical_densities
from kangaroo_sym.domains.cells.system import Span
from kangaroo_sym.domains.principles import ENTROPY, Power, Principle, Q
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.forms.shortening import factored, tidied, tidy, with_powers_joined
from kangaroo_sym.exact.linear.scalars import (
    cleared,
    entrywise,
    exactly,
    expression,
    is_rational,
    objects,
    parameters_in,
)
from kangaroo_sym.exact.linear.systems import row_reduce, solve


def explicit_densities(span: Span, lumps: Lumps, principle: Principle) -> np.ndarray | None:
    """`Q / w` on each lump, if one of the known kinds of formula gives it."""
    free = len(lumps) - span.design.size
    if free == 0:
        return entrywise(tidy, solve(lumps.matrix, span.targets) / lumps.weights)
    matrix, targets = _without_scales(lumps.matrix, span.targets)
    found = (
        _quadratic(matrix, lumps.weights, targets, principle) if free == 1 and is_rational(matrix) else None
    )
    if found is None and span.design.size == 2 and principle is ENTROPY:
        found = _two_sided(span, lumps)
    return radical_densities(matrix, lumps.weights, targets, principle) if found is None else found


def _without_scales(matrix: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same equations with no parameter in their features, if parameters only scale and mix them."""
    if is_rational(matrix):
        return matrix, targets
    pivots, reduced = row_reduce(matrix)
    if not is_rational(reduced):
        return matrix, targets
    means = solve(matrix[:, pivots], targets)
    return np.vstack([exactly(matrix[:1]), exactly(reduced[1:])]), objects([targets[0], *means[1:]])


def _quadratic(
    matrix: np.ndarray, weights: np.ndarray, targets: np.ndarray, principle: Principle
) -> np.ndarray | None:
    """With one free lump `x`, stationarity is one polynomial equation. It is solved if its degree is 1 or 2.

    The cells move along a direction `u`, and `prod(Q / w)**u` rises through 1 at the entropy's optimum. So with
    `g(x)` its numerator minus its denominator, the root that is wanted is the one where `g` rises. For a higher power
    than squares `g` is the slope itself, and the optimum may be where a cell is 0.
    """
    is_power = isinstance(principle, Power) and principle.exponent > 1 and principle.exponent.q == 1
    pivots, combinations = row_reduce(matrix)
    spare = next(k for k in range(len(weights)) if k not in pivots)
    direction, start = np.full((2, len(weights)), fmpq(0), dtype=object)
    direction[pivots], direction[spare] = -combinations[:, spare], fmpq(1)
    start[pivots], powers = solve(matrix[:, pivots], targets), list(map(int, cleared(direction)[0]))
    if not (is_power or principle is ENTROPY) or sum(map(abs, powers)) > 12:
        return None
    x = sp.Dummy()
    densities = [
        (expression(a) + expression(u) * x) / expression(w) for a, u, w in zip(start, direction, weights)
    ]
    if is_power:
        g = sp.Add(*(n * principle.derivative.subs(Q, d) for d, n in zip(densities, powers)))
    else:
        sides = [
            [
                (d * expression(w), expression(w), side * n)
                for d, w, n in zip(densities, weights, powers)
                if side * n > 0
            ]
            for side in (1, -1)
        ]
        above, below = (
            sp.Mul(*(q**n for q, _, n in own), *(w**n for _, w, n in other))
            for own, other in (sides, sides[::-1])
        )
        g = above - below
    coefficients = [factored(c) for c in sp.Poly(sp.expand(g), x).all_coeffs()]
    if parameters_in(weights):  # a square that divides them all changes no sign
        square = sp.Mul(*(base ** (n - n % 2) for base, n in sp.factor_list(sp.gcd_list(coefficients))[1]))
        coefficients = [factored(c / square) for c in coefficients]
    if len(coefficients) == 2:
        inside = [tidied(d.subs(x, -coefficients[1] / coefficients[0])) for d in densities]
    elif len(coefficients) == 3:
        a, b, c = coefficients
        content, radicand = sp.expand(b * b - 4 * a * c).as_content_primitive()
        inside = [
            presented(sp.expand_mul(d.subs(x, (sp.sqrt(content) * sp.sqrt(radicand) - b) / (2 * a))))
            for d in densities
        ]
    else:
        return None
    if not is_power:
        return objects(inside)
    ends = [(expression(-a / u), n) for a, u, n in zip(start, direction, powers) if n]
    edges = [
        ([tidied(d.subs(x, end)) for d in densities], factored(n * g.subs(x, end)) >= 0) for end, n in ends
    ]
    cases = [(cells, sp.And(is_held, *(cell >= 0 for cell in cells))) for cells, is_held in edges]
    return objects(
        sp.Piecewise(*((cells[k], case) for cells, case in cases), (d, True)) for k, d in enumerate(inside)
    )


def _two_sided(span: Span, lumps: Lumps) -> np.ndarray | None:
    """One statement whose feature, less its target, is 0 but on two lumps, as for `P(a | b) = c`."""
    gaps = exactly(lumps.matrix[1]) - span.targets[1]
    sides = [k for k, gap in enumerate(gaps) if gap]
    if len(sides) != 2:
        return None
    weights, unit = cleared(lumps.weights) if is_rational(lumps.weights) else (lumps.weights, 1)
    (f, v), (g, w) = ((expression(gaps[k]), expression(weights[k])) for k in sides)
    # The two lumps share their total as s to t. In this form it is right also where one of these is 0.
    s, t = factored(g / (g - f)), factored(f / (f - g))
    both = v**s * w**t * s**-s * t**-t
    relative = [sp.S.One] * len(gaps)
    relative[sides[0]], relative[sides[1]] = map(with_powers_joined, (s * both / v, t * both / w))
    if span.system.rows[span.independent[1]].given is None:
        # Where the two gaps do not differ in sign, a lump whose gap is not 0 is empty.
        for k, gap in zip(sides, (f, g)):
            relative[k] = sp.Piecewise((relative[k], f * g < 0), (1, sp.Eq(gap, 0)), (0, True))
        both = v * relative[sides[0]] + w * relative[sides[1]]
    total = both + sp.Add(*(expression(weight) for k, weight in enumerate(weights) if k not in sides))
    return objects(expression(unit) * r / total for r in relative)
