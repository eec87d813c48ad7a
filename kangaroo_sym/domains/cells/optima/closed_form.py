"""Algebraic solutions: proposed from digits, and proved by exact arithmetic in their number field.

The optimum is the only positive table that satisfies the statements and has the principle's form. So a guess is
built to have that form, or checked to have it, and is then put into the statements.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from flint import arb, fmpq, fmpz_mat

from kangaroo_sym.domains.cells.lumps import Lumps
from kangaroo_sym.domains.cells.optima.dual import Dual
from kangaroo_sym.domains.principles import ENTROPY, Power
from kangaroo_sym.exact.forms.shortening import as_cell
from kangaroo_sym.exact.linear.scalars import cleared, entrywise, exactly, is_rational, objects, scalar_ball
from kangaroo_sym.exact.linear.systems import flint_matrix, row_reduce
from kangaroo_sym.exact.numbers.algebraic import Algebraic
from kangaroo_sym.exact.numbers.recognition import algebraic_numbers, fractions
from kangaroo_sym.numeric.precision import precision

_LARGEST_POWER = 2_000
_LARGEST_LOG = 2_000  # of an unknown; no lattice in reach would show a larger one


@dataclass
class _Form:
    """Positive `unknowns(bits)`, and the lumps' relative densities that exact values of them give, if optimal."""

    unknowns: Callable[[int], np.ndarray]
    densities: Callable[[list[Any]], np.ndarray | None]


def can_be_algebraic(dual: Dual, lumps: Lumps) -> bool:
    """Whether the data are rational and the principle is one whose optimum is then algebraic."""
    rational = all(map(is_rational, (lumps.matrix, lumps.weights, dual.targets)))
    return rational and (dual.principle is ENTROPY or isinstance(dual.principle, Power))


def algebraic_densities(dual: Dual, lumps: Lumps, degree: int, effort: float) -> np.ndarray | None:
    """`Q / w` on each lump as fractions or algebraic numbers, or None if there are none within reach."""
    form = _entropy_form(dual, lumps) if dual.principle is ENTROPY else _power_form(dual, lumps)
    for guess in _guesses(form.unknowns, degree, effort):
        relative = form.densities(guess) if all(map(_is_positive, guess)) else None
        if relative is not None:
            means = exactly(lumps.matrix) @ (relative * lumps.weights)
            if not any(mean - means[0] * target for mean, target in zip(means, dual.targets)):
                return entrywise(_exact, relative * means[0] ** -1)
    return None


def _guesses(unknowns: Callable[[int], np.ndarray], degree: int, effort: float) -> Iterator[list[Any]]:
    with precision(64):
        if not all(abs(value.log()) < _LARGEST_LOG for value in unknowns(64)):
            return
    for bits in (100, 400) if effort < 1e7 else (100, 400, 3000):
        if (found := fractions(unknowns, bits)) is not None:
            yield found
    if degree > 1:
        yield from algebraic_numbers(unknowns, degree, effort)


def _entropy_form(dual: Dual, lumps: Lumps) -> _Form:
    """The densities are monomials in exponentials of the multipliers, whatever positive values those take.

    With a basis of the lattice that the columns' differences span, those exponentials are monomials in the cells
    too, and so lie in the same field.
    """
    whole, denominator = cleared(exactly(lumps.matrix[1:] - lumps.matrix[1:, :1]))
    hermite = fmpz_mat(whole.T.tolist()).hnf().tolist()[: len(whole)]
    basis = objects(fmpz_mat(hermite).lll().entries()).reshape(len(whole), -1)
    solved = flint_matrix(basis.T).solve(flint_matrix(whole))
    exponents = objects(int(entry.p) for entry in solved.entries()).reshape(whole.shape)

    exponents = exponents - exponents.min(axis=1, keepdims=True)  # a common factor spares all divisions

    @cache
    def unknowns(bits: int) -> np.ndarray:
        y = dual.enclosure(bits + 16)[0]
        with precision(bits + 32):
            return np.exp(basis @ y[1:] / denominator)

    def densities(values: list[Any]) -> np.ndarray | None:
        used = [(value, row) for value, row in zip(values, exponents) if value - 1]
        if any(np.abs(row).max() > _LARGEST_POWER for _, row in used):
            return None
        result = np.full(whole.shape[1], fmpq(1), dtype=object)
        for value, row in used:
            powers = {exponent: value**exponent for exponent in set(row)}
            result = result * objects(powers[exponent] for exponent in row)
        return result

    return _Form(unknowns, densities)


def _power_form(dual: Dual, lumps: Lumps) -> _Form:
    """With `f'(Q) = Q**(a/b)` and densities `u**b`, the form is that `u**a` is a combination of the features."""
    assert isinstance(dual.principle, Power)
    a, b = int(dual.principle.exponent.p), int(dual.principle.exponent.q)

    @cache
    def unknowns(bits: int) -> np.ndarray:
        cells = dual.enclosure(bits + 16)[1][lumps.firsts]
        with precision(bits + 32):
            densities = (
                cells if dual.weights is None else cells / entrywise(scalar_ball, dual.weights[lumps.firsts])
            )
            return entrywise(lambda value: value.root(b), densities[1:] / densities[0])

    def densities(values: list[Any]) -> np.ndarray | None:
        if max(abs(a), b) > _LARGEST_POWER:
            return None
        roots = objects([fmpq(1), *values])
        pivots, combinations = row_reduce(lumps.matrix)
        scores = entrywise(lambda value: value**a, roots)
        return (
            None if any(scores - scores[pivots] @ combinations) else entrywise(lambda value: value**b, roots)
        )

    return _Form(unknowns, densities)


def _is_positive(value: Any) -> bool:
    return bool(value and value.ball(8) > arb(0) if isinstance(value, Algebraic) else value > 0)


def _exact(value: Any) -> Any:
    return as_cell(value.expression()) if isinstance(value, Algebraic) else value


def effort_for(degree: int) -> float:
    """How hard to look when a closed form of up to `degree` is asked for: heights grow with the degree."""
    return (degree + 1) ** 2.5 * math.pow(max(4000, 14 * degree**2), 1.25)
