"""Least squares with parameters: an affine formula on each of finitely many polyhedra.

Solving at a point shows which cells are 0 there. That gives a formula, and the polyhedron of parameters on which
it meets the optimality conditions. What is left of the feasible parameters is covered in the same way.
"""

from __future__ import annotations

import random
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym.domains.cells.blocks import CellBlock
from kangaroo_sym.domains.cells.lumps import Lumps
from kangaroo_sym.domains.cells.shape import Shape
from kangaroo_sym.domains.cells.system import Span, System
from kangaroo_sym.domains.principles import NAMED
from kangaroo_sym.domains.protocol import Row
from kangaroo_sym.exact.forms.shortening import tidy
from kangaroo_sym.exact.linear.polyhedra import CONSTANT, Inequality, Polyhedron
from kangaroo_sym.exact.linear.scalars import Scalar, exactly, objects
from kangaroo_sym.exact.parameters.polyhedron import Form
from kangaroo_sym.probability.finite_laws import FiniteLaw
from kangaroo_sym.progress import progress

MOST_PIECES = 100


@dataclass
class _Piece:
    densities: list[Form]
    facets: list[Form]

    def holds_at(self, point: dict[int, Scalar]) -> bool:
        return all(_at(facet, point) > 0 for facet in self.facets)


def least_squares_densities(span: Span, lumps: Lumps) -> np.ndarray | None:
    """`Q / w` on each lump as a `Piecewise`, or None if that would have too many pieces."""
    system, rows = span.system, sorted([*span.independent, *span.nulls])
    matrix = exactly(system.design(rows, span.support).block(lumps.firsts))
    lumped = System(
        (len(lumps),), [Row(a, system.rows[j].target) for a, j in zip(matrix[1:], rows[1:])], lumps.weights
    )
    shape = Shape(lumped, sp.symbols(f"q:{len(lumps)}", cls=sp.Dummy))
    count, feasible = shape.first_cell, shape.polyhedron
    ties = [feasible.value(k) | {k: -1} for k in range(count) if k not in feasible.free]
    borders = [one for k in range(count) for one in feasible.chain.get(k, [])]
    pieces: list[_Piece] = []
    pending, chance = [borders], random.Random(0)
    for _ in progress(range(50 * MOST_PIECES), "Covering the parameters"):
        if not pending or len(pieces) > MOST_PIECES:
            break
        rest = Polyhedron(count, ties, pending[-1])
        if rest.is_empty or len(rest.free) < count - len(ties):
            pending.pop()
            continue
        point = _inside(rest, chance)
        piece = next((piece for piece in pieces if piece.holds_at(point)), None) or _piece(
            lumped, shape, ties, borders, point
        )
        if piece is not None:
            if piece not in pieces:
                pieces.append(piece)
            inside = pending.pop()
            for facet in piece.facets:
                pending.append([*inside, Inequality({k: -c for k, c in facet.items()})])
                inside = [*inside, Inequality(facet)]
    if pending:
        return None
    pieces.sort(key=lambda piece: len(piece.facets))  # the piece with the longest condition needs none
    conditions = [sp.And(*map(shape.relation, piece.facets)) for piece in pieces[:-1]] + [sp.true]
    formulas = [[shape.expression(form) for form in piece.densities] for piece in pieces]
    return objects(tidy(sp.Piecewise(*zip(values, conditions))) for values in zip(*formulas))


def _piece(
    lumped: System, shape: Shape, ties: list[Form], borders: list[Inequality], point: dict[int, Scalar]
) -> _Piece | None:
    """The piece that has `point` inside it. None if the point is on a border between pieces."""
    count, rows = shape.first_cell, lumped.rows
    numeric = lumped.with_rows(replace(row, target=_at(shape.form(row.target), point)) for row in rows[1:])
    positive = cast(FiniteLaw, CellBlock(numeric).fit(NAMED["least_squares"]).law).support
    matrix = np.array([np.broadcast_to(exactly(row.feature), lumped.shape) for row in rows])
    assert lumped.prior is not None
    gram = (matrix * np.where(positive, lumped.prior, 0)) @ matrix.T
    # The multipliers are further unknowns. Where the equations leave them free, they are projected away.
    equations = [dict(enumerate(line, count)) | shape.form(-row.target) for line, row in zip(gram, rows)]
    signs = [Inequality(dict(enumerate(c if kept else -c, count))) for c, kept in zip(matrix.T, positive)]
    region = Polyhedron(count + len(rows), [*ties, *equations], [*borders, *signs])
    if region.is_empty or sum(k < count for k in region.free) < count - len(ties):
        return None
    facets = [
        form for form in region.projected_facets(count) if not any(_parallel(form, b.form) for b in borders)
    ]
    piece = _Piece([region.reduced(one.form) if kept else {} for one, kept in zip(signs, positive)], facets)
    return piece if piece.holds_at(point) else None


def _parallel(first: Form, second: Form) -> bool:
    return first.keys() == second.keys() and len({first[k] * fmpq(1) / second[k] for k in first}) == 1


def _inside(polyhedron: Polyhedron, chance: random.Random) -> dict[int, Scalar]:
    """A random point of the relative interior."""
    ray: dict[int, Scalar] = {}
    for generator in [*polyhedron.rays, *polyhedron.lines]:
        weight = fmpq(chance.randint(1, 1000)) / (generator[CONSTANT] or 1)
        ray = {k: ray.get(k, 0) + weight * c for k, c in generator.items()}
    return dict(enumerate(polyhedron.point(ray))) | {CONSTANT: 1}


def _at(form: Form, point: dict[int, Scalar]) -> Scalar:
    return sum((c * point[k] for k, c in form.items()), fmpq(0))
