"""Explicit optima in the parameters, for equations. Each holds wherever the problem is feasible."""

from __future__ import annotations

import math

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.domains.cells.lumps import Lumps
from kangaroo_sym.domains.cells.system import Span
from kangaroo_sym.domains.principles import ENTROPY, Principle
from kangaroo_sym.exact.forms.shortening import factored, tidy
from kangaroo_sym.exact.linear.scalars import cleared, entrywise, exactly, expression, is_rational, objects
from kangaroo_sym.exact.linear.systems import row_reduce, solve


def explicit_densities(span: Span, lumps: Lumps, principle: Principle) -> np.ndarray | None:
    """`Q / w` on each lump, if one of the known kinds of formula gives it."""
    free = len(lumps) - span.design.size
    if free == 0:
        return entrywise(tidy, solve(lumps.matrix, span.targets) / lumps.weights)
    if principle is not ENTROPY:
        return None
    found = _quadratic(span, lumps) if free == 1 and is_rational(lumps.matrix) else None
    if found is None and span.design.size == 2:
        found = _two_sided(span, lumps)
        return _linear_factor(span, lumps) if found is None else found
    return found


def _quadratic(span: Span, lumps: Lumps) -> np.ndarray | None:
    """With one free lump `x`, stationarity is one polynomial equation. It is solved if its degree is 1 or 2.

    The cells move along a direction `u`, and `prod(Q / w)**u` rises through 1 at the optimum. So with
    `g(x)` its numerator minus its denominator, the root that is wanted is the one where `g` rises.
    """
    pivots, combinations = row_reduce(lumps.matrix)
    spare = next(k for k in range(len(lumps)) if k not in pivots)
    direction, start = np.full(len(lumps), fmpq(1), dtype=object), np.full(len(lumps), fmpq(0), dtype=object)
    direction[pivots], start[pivots] = -combinations[:, spare], solve(lumps.matrix[:, pivots], span.targets)
    powers = [int(u * math.lcm(*(int(v.q) for v in direction))) for u in direction]
    if sum(map(abs, powers)) > 12:
        return None
    x = sp.Dummy()
    densities = [
        (expression(a) + expression(u) * x) / expression(w)
        for a, u, w in zip(start, direction, lumps.weights)
    ]
    sides = [
        sp.Mul(*(d ** (side * n) for d, n in zip(densities, powers) if side * n > 0)) for side in (1, -1)
    ]
    coefficients = [factored(c) for c in sp.Poly(sp.expand(sides[0] - sides[1]), x).all_coeffs()]
    if len(coefficients) == 2:
        return objects(tidy(d.subs(x, -coefficients[1] / coefficients[0])) for d in densities)
    if len(coefficients) != 3 or not coefficients[0].is_number:
        return None
    a, b, c = coefficients
    content, radicand = sp.expand(b * b - 4 * a * c).as_content_primitive()
    root = (-b + sp.sqrt(content) * sp.sqrt(radicand)) / (2 * a)
    return objects(sp.expand_mul(d.subs(x, root)) for d in densities)


def _linear_factor(span: Span, lumps: Lumps) -> np.ndarray | None:
    """One statement whose polynomial in `t = exp(multiplier)` has a linear factor with the parameters in it.

    That is so for a binomial prior. The optimum's `t` moves with the parameters, so it is that factor's root.
    """
    values = exactly(lumps.matrix[1])
    if not is_rational(values) or not is_rational(lumps.weights):
        return None
    steps = cleared(values - values.min())[0]
    steps = steps // math.gcd(*steps)
    if steps.max() > limits.DEGREE:
        return None
    t = sp.Dummy()
    terms = [expression(weight) * t**step for weight, step in zip(lumps.weights, steps)]
    equation = sp.Add(*(expression(value - span.targets[1]) * term for value, term in zip(values, terms)))
    moving = [f for f, _ in sp.factor_list(sp.numer(sp.together(equation)), t)[1] if f.free_symbols > {t}]
    if len(moving) != 1 or sp.degree(moving[0], t) != 1:
        return None
    slope, constant = sp.Poly(moving[0], t).all_coeffs()
    total = factored(sp.Add(*terms))
    return objects(factored((t**step / total).subs(t, -constant / slope)) for step in steps)


def _two_sided(span: Span, lumps: Lumps) -> np.ndarray | None:
    """One statement whose feature, less its target, is 0 but on two lumps, as for `P(a | b) = c`."""
    gaps = exactly(lumps.matrix[1]) - span.targets[1]
    sides = [k for k, gap in enumerate(gaps) if gap]
    if len(sides) != 2:
        return None
    (f, v), (g, w) = ((expression(gaps[k]), expression(lumps.weights[k])) for k in sides)
    # The two lumps share their total as s to t. In this form it is right also where one of these is 0.
    s, t = factored(g / (g - f)), factored(f / (f - g))
    both = v**s * w**t * s**-s * t**-t
    relative = [sp.S.One] * len(gaps)
    relative[sides[0]], relative[sides[1]] = s * both / v, t * both / w
    if span.system.rows[span.independent[1]].given is None:
        # Where the two gaps do not differ in sign, a lump whose gap is not 0 is empty.
        for k, gap in zip(sides, (f, g)):
            relative[k] = sp.Piecewise((relative[k], f * g < 0), (1, sp.Eq(gap, 0)), (0, True))
    total = sp.Add(*(r * expression(weight) for r, weight in zip(relative, lumps.weights)))
    return objects(r / total for r in relative)
