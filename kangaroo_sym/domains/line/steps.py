"""The derivation of a density, as it would go on a blackboard."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import sympy as sp

from kangaroo_sym.domains.line.equations import Equation, Solution
from kangaroo_sym.domains.line.fitting.inversion import log_derivative, partition_functions
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.domains.line.supports.shortening import neat
from kangaroo_sym.domains.line.supports.system import Decomposition
from kangaroo_sym.domains.line.supports.terms import combined
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber, trusted
from kangaroo_sym.exact.parameters.conditions import NOTHING
from kangaroo_sym.probability.space import Space

Step = tuple[str, list[Any]]


class _Written(sp.Eq):
    """An equation that stays as written when it is unpickled. SymPy would try to decide it, and fail on a sum."""

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _equal, self.args


def _equal(left: sp.Expr, right: sp.Expr) -> sp.Eq:
    return (_Written if sp.Tuple(left, right).has(sp.Sum) else sp.Eq)(left, right, evaluate=False)


def derivation(
    space: Space, prior: sp.Expr, equations: Mapping[int, Equation], slack: Sequence[Any], solution: Solution
) -> list[Step]:
    """The steps. `equations` are those of the statements that bind, by position; `slack` are the others."""
    law, pieces = solution.law, [Piece.of(space, axis) for axis in range(len(space.traits))]
    taken = {symbol.name for symbol in law.parameters} | set(space.names)

    def name(text: str) -> str:
        return name(text + "'") if text in taken else text

    def total(formula: sp.Expr) -> sp.Expr:
        for piece in pieces:
            formula = (sp.Sum if piece.discrete else sp.Integral)(formula, (piece.x, piece.low, piece.high))
        return formula

    p, z, zeroth = sp.Function(name("p"))(*law.variables), sp.Symbol(name("Z")), sp.Symbol(name("lambda_0"))
    symbols = [sp.Symbol(name(f"lambda_{k + 1}")) for k in equations]
    formulas, means = ([equation[k] for equation in equations.values()] for k in (0, 1))
    tilt = sp.Add(*(symbol * formula for symbol, formula in zip(symbols, formulas)))
    entropy = -total(p * sp.log(p / prior))
    gaps = [zeroth * (total(p) - 1), *(s * (total(f * p) - t) for s, f, t in zip(symbols, formulas, means))]
    known = [_equal(total(p), 1), *(_equal(total(f * p), t) for f, t in zip(formulas, means))]
    steps: list[Step] = [
        (
            "What is known",
            known + (["These hold with room to spare, so their multipliers are 0:", *slack] if slack else []),
        ),
        ("The Lagrangian", [_equal(sp.Symbol(name("L")), sp.Add(entropy, *gaps, evaluate=False))]),
        (
            "Where it is stationary",
            [
                _equal(-sp.log(p / prior) - 1 + zeroth + tilt, 0),
                _equal(p, prior * sp.exp(tilt) / z),
                _equal(z, sp.exp(1 - zeroth)),
            ],
        ),
    ]
    normalising: list[Any] = [_equal(z, total(prior * sp.exp(tilt)))]
    matching: list[Any] = [_equal(total(f * prior * sp.exp(tilt)) / z, t) for f, t in zip(formulas, means)]
    layout = Decomposition(space, formulas, prior, law.conditions)
    if totals := partition_functions(layout.system, combined(zip(symbols, layout.vectors))):
        values = [neat(part.value) for part in totals]
        normalising.append(_equal(z, sp.Mul(*values)))
        if conditions := NOTHING & (neat(c) for part in totals for c in part.positive + part.assumed):
            normalising += ["It is finite where", conditions.truth]
        slopes = [neat(sp.Add(*(log_derivative(value, symbol) for value in values))) for symbol in symbols]
        if not any(slope.has(sp.Subs, sp.Derivative, sp.meijerg) for slope in slopes):
            matching = ["Each mean is a derivative of log Z.", *map(_equal, slopes, means)]
    steps.append(("The partition function", normalising))
    if symbols:
        found: list[Any] = list(map(_equal, symbols, solution.multipliers))
        if numbers := sp.Tuple(*solution.multipliers).atoms(ImplicitNumber):
            how = "proved by ball arithmetic" if all(n.proved for n in numbers) else "confirmed, not proved"
            found.append(f"No closed form was found. The digits are {how}.")
        if any(value.is_infinite for value in solution.multipliers):
            found.append("An infinite multiplier marks a part of the support that the statements force to 0.")
        steps += [("The equations for the multipliers", matching), ("The multipliers", found)]
    return [
        *steps,
        ("The result", [_equal(p, law.density), _equal(sp.Symbol(name("H")), trusted(law.entropy(None)))]),
    ]
