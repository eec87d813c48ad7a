"""Nodes that stand for a density or a series in floats."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import sympy as sp
from flint import arb, fmpq

from kangaroo_sym.domains.line.supports.pieces import Formulas, Piece
from kangaroo_sym.domains.line.supports.rules import rule_on
from kangaroo_sym.domains.line.supports.system import Decomposition, blocks_of
from kangaroo_sym.domains.waiting.floats import BITS, Grid, Points, rounded
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.exact.numbers.programs import Program
from kangaroo_sym.exact.parameters.conditions import Conditions
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.numeric.quadrature_rules import gregory
from kangaroo_sym.probability.space import Space

_RULES = (
    (12, 3.75, 64),
    (32, 4.25, 256),
    (128, 5.5, 1024),
)  # steps in each unit, reach, and terms of a series
_HALVING = 1e-4  # halving the step squares the error, so this share of a small change is still too much
_OUTERMOST = 100  # the weight of what lies beyond the last node, against that node's
_LARGEST = 1e120  # of a value whose square is still a float, with room to spare
_ORDERS = 8, 6  # of Gregory's formula, and of the one that checks it

Nodes = tuple[list[arb], list[arb], np.ndarray]  # with their weights and their doubts


def grids_of(space: Space, prior: sp.Expr, features: Formulas, known: Conditions) -> Iterator[Grid]:
    """Ever finer ones. There are none for joined traits, or for pieces that move with the parameters."""
    if pieces := _pieces(space, prior, features, known):
        yield from (_grid(pieces, rule) for rule in _RULES)


@lru_cache(maxsize=32)
def _pieces(
    space: Space, prior: sp.Expr, features: Formulas, known: Conditions
) -> tuple[tuple[Piece, Formulas], ...]:
    layout = Decomposition(space, features, prior, known)
    system = replace(layout.system, features=tuple(layout.vectors))
    pieces = tuple(
        (r, system.formulas(k))
        for k, r in enumerate(system.regions)
        if isinstance(r, Piece) and not r.parameters
    )
    return pieces if len(pieces) == len(system.regions) and len(blocks_of(system.regions)) == 1 else ()


@lru_cache(maxsize=32)
def _grid(pieces: tuple[tuple[Piece, Formulas], ...], rule: tuple[int, float, int]) -> Grid:
    tables, doubts = [], []
    with precision(BITS + int(64 * rule[1])):
        for piece, formulas in pieces:
            nodes, weights, doubt = _series(piece, *rule) if piece.discrete else _interval(piece, *rule[:2])
            fixed = [f if f.free_symbols <= {piece.x} else sp.S.Zero for f in formulas]
            table = np.array(Program(fixed, [piece.x], analytic=False)(nodes))
            table[0] += np.log(objects(weights))
            kept = np.flatnonzero((np.abs(table.astype(float)) < _LARGEST).all(axis=0))
            if len(kept) < len(nodes) and len(kept):
                doubt[kept[[0, -1]]] += _OUTERMOST * (kept[[0, -1]] != [0, len(nodes) - 1])
            tables.append((piece.x, formulas, [nodes[k] for k in kept], rounded(table[:, kept])))
            doubts.append(doubt[kept])
    return Grid(partial(_values, tables), sum(map(len, doubts)), np.concatenate(doubts))


def _values(
    tables: list[tuple[sp.Symbol, Formulas, list[arb], np.ndarray]], points: Points
) -> list[np.ndarray]:
    """`table` has the formulas that hold no parameter."""
    rows = []
    for x, formulas, nodes, table in tables:
        rows.append(
            [own[:, None] + _moving(formula, x, nodes, points) for formula, own in zip(formulas, table)]
        )
    widths = [max(part.shape[1] for part in parts) for parts in zip(*rows)]
    return [
        np.vstack([np.broadcast_to(p, (len(p), width)) for p in parts])
        for width, parts in zip(widths, zip(*rows))
    ]


def _moving(formula: sp.Expr, x: sp.Symbol, nodes: list[arb], points: Points) -> np.ndarray | int:
    if not (symbols := [symbol for symbol in points if formula.has(symbol)]):
        return 0
    values = [list(map(arb, points[symbol].tolist())) for symbol in symbols]
    with precision(BITS):
        program = Program([formula], [x, *symbols], analytic=False)
        return rounded(np.array([program([node] * len(values[0]), *values)[0] for node in nodes]))


def _interval(piece: Piece, steps: int, reach: float) -> Nodes:
    nodes, weights = rule_on(piece, {}, steps, reach, 0)
    doubt = _HALVING * (-1.0) ** np.arange(len(nodes))
    doubt[[0, -1]] = _OUTERMOST
    return nodes, weights, doubt


def _series(piece: Piece, steps: int, reach: float, terms: int) -> Nodes:
    """Single terms, and each endless tail as an integral with Gregory's correction."""
    low = piece.low if piece.low.is_finite else min(piece.high, 0) - terms
    high = piece.high if piece.high.is_finite else max(piece.low, 0) + terms
    nodes = list(map(arb, range(low, high + 1)))
    weights, doubt = [arb(1)] * len(nodes), np.zeros(len(nodes))
    fine, coarse = ([1 - c for c in gregory(order)] + [fmpq(1)] * (_ORDERS[0] - order) for order in _ORDERS)
    tails = []
    for side, end, last, first in ((1, piece.low, low, 0), (-1, piece.high, high, len(nodes) - 1)):
        if end.is_infinite:
            for k, (weight, other) in enumerate(zip(fine, coarse)):
                weights[first + side * k], doubt[first + side * k] = arb(weight), float(1 - other / weight)
            tails.append(_interval(Piece(piece.x, min(last, end), max(last, end)), steps, reach))
    for more, shares, doubts in tails:
        nodes, weights, doubt = nodes + more, weights + shares, np.concatenate([doubt, doubts])
    return nodes, weights, doubt
