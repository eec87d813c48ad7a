"""Multipliers from exact cells, and the equations that define multipliers which have no closed form."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.domains.cells.design import Design
from kangaroo_sym.domains.cells.system import Span
from kangaroo_sym.domains.principles import ENTROPY, Principle, Q
from kangaroo_sym.domains.protocol import own_symbol
from kangaroo_sym.exact.forms.products import log_of_product
from kangaroo_sym.exact.forms.shortening import as_cell
from kangaroo_sym.exact.linear.scalars import entrywise, exactly, expression
from kangaroo_sym.exact.linear.systems import Echelon
from kangaroo_sym.probability.finite_laws import FiniteLaw


def multipliers_of(span: Span, principle: Principle, law: FiniteLaw) -> dict[int, sp.Expr]:
    """Solve `y @ A = f'(Q / w)` on as many independent cells as there are rows."""
    design, prior = span.design, span.system.prior
    # Unknown `count + k` is a multiplier; unknown `i` stands for the right side at cell `i`.
    echelon, count = Echelon(), design.count
    for cell, column in _sparsest_columns(design):
        equation = echelon.reduce({count + k: a for k, a in column} | {cell: -1}, 0)
        if max(equation[0]) >= count:
            echelon.add(*equation)
        if len(echelon.solved) == design.size:
            break

    @cache
    def density(position: int) -> Any:
        cell = design.cells[position]
        value = law.cell(tuple(map(int, np.unravel_index(cell, law.shape))))
        return as_cell(value if prior is None else value / as_cell(prior[cell]))

    multipliers = {}
    for k, j in enumerate(span.independent):
        terms = [(density(cell), -weight) for cell, weight in echelon.solved[count + k][0].items()]
        scores = (
            expression(weight) * principle.derivative.subs(Q, expression(value)) for value, weight in terms
        )
        multipliers[j] = log_of_product(terms) if principle is ENTROPY else sp.Add(*scores)
    return multipliers


def _sparsest_columns(design: Design) -> Iterator[tuple[int, Iterable[tuple[int, Any]]]]:
    """Each cell with its non-zero entries. Those that few features see come first: they give short formulas."""
    crowding = design.over(lambda values: (values != 0).astype(float)).forward(np.ones(design.size))
    order = np.argsort(crowding, kind="stable")
    for cells in np.array_split(order, -(-len(order) // 512)):
        for cell, column in zip(cells.tolist(), design.block(cells).T):
            rows = np.flatnonzero(column != 0)
            yield cell, zip(rows.tolist(), exactly(column[rows]))


def multiplier_symbols(span: Span) -> list[sp.Symbol]:
    """`lambda_j` for the j-th statement, and `lambda_0` for the normalisation."""
    system = span.system
    return [own_symbol(f"lambda_{system.rows[j].origin + 1}", system.parameters) for j in span.independent]


def defining_equations(span: Span, principle: Principle) -> tuple[sp.Basic, ...]:
    """The equations for the multipliers, then those that give the cells."""
    design = span.design
    limits.check(design.size * design.count, limits.FORMULA_TERMS, "terms are in these equations")
    matrix = [[expression(value) for value in row] for row in exactly(design.block(np.arange(design.count)))]
    symbols, cells = multiplier_symbols(span), [sp.Symbol(f"Q_{cell + 1}") for cell in design.cells]
    weights = entrywise(expression, span.system.weights(principle is not ENTROPY)[design.cells])
    scores = [sp.Add(*(y * a for y, a in zip(symbols, column))) for column in zip(*matrix)]
    targets = [expression(target) for target in span.targets]
    if principle is not ENTROPY:
        linear = [
            _equation(sp.Add(*(a * q for a, q in zip(row, cells))), b) for row, b in zip(matrix, targets)
        ]
        return *linear, *(
            _equation(principle.derivative.subs(Q, q / w), s) for q, w, s in zip(cells, weights, scores)
        )
    terms = [weight * sp.exp(score - symbols[0]) for weight, score in zip(weights, scores)]
    z = own_symbol("Z", span.system.parameters)
    means = [
        _equation(sp.Add(*(a * t for a, t in zip(row, terms))) / z, b)
        for row, b in zip(matrix[1:], targets[1:])
    ]
    return *means, _equation(z, sp.Add(*terms)), *(_equation(q, term / z) for q, term in zip(cells, terms))


def _equation(left: sp.Expr, right: sp.Expr) -> sp.Eq:
    return sp.Eq(left, right, evaluate=False)
