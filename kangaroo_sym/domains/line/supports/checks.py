"""Rewritten formulas, confirmed in balls against those that they came from. A disagreement is an error."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import sympy as sp
from flint import arb

from kangaroo_sym.domains.line.supports.pieces import Formulas, Piece
from kangaroo_sym.domains.line.supports.samples import BITS, admissible, balls, places
from kangaroo_sym.domains.waiting.function import Waiting
from kangaroo_sym.errors import InputError, PrecisionError
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.balls import ball, value_at
from kangaroo_sym.exact.parameters.conditions import Conditions
from kangaroo_sym.exact.parameters.signs import NONZERO, ParameterValues, needs_of
from kangaroo_sym.numeric.precision import integer_in, precision

_PLACES = 1_000  # at most, times formulas, in one support; and
_PLACES_IN_A_PIECE = 12


def disagreement(what: str, point: ParameterValues) -> PrecisionError:
    where = ", ".join(f"{symbol} = {value}" for symbol, value in point.items())
    return PrecisionError(f"{what} failed the check against the formulas as given{where and ' at ' + where}.")


def points_for(
    conditions: Conditions, formulas: Iterable[sp.Basic], variables: Iterable[sp.Symbol]
) -> list[ParameterValues]:
    """Admissible values of the parameters in some formulas. None if these wait for a solve."""
    whole = sp.Tuple(*formulas)
    return [] if whole.has(Waiting) else admissible(conditions, whole.free_symbols - set(variables))


def confirm_equal(first: sp.Expr, second: sp.Expr, conditions: Conditions) -> None:
    """That a result has kept its value on the way to a shorter form."""
    if first != second and not sp.Tuple(first, second).has(
        ImplicitNumber, sp.Integral, sp.Sum, sp.oo, -sp.oo
    ):
        for point in points_for(conditions, (first, second), ()):
            with precision(BITS):
                known = balls(point)
                if not value_at(first, known).overlaps(value_at(second, known)):
                    raise disagreement("the short form of a result", point)


def confirm_pieces(given: Formulas, pieces: Sequence[tuple[Piece, Formulas]], conditions: Conditions) -> None:
    """That formulas are the same as their branches on each piece. The first is a weight."""
    count = max(2, min(_PLACES_IN_A_PIECE, _PLACES // (len(pieces) * len(given))))
    ends = [end for piece, _ in pieces for end in (piece.low, piece.high)]
    for point in points_for(conditions, (*given, *ends), pieces[0][0].variables):
        with precision(BITS):
            values = balls(point) | {n: ball(n) for n in sp.Tuple(*given).atoms(ImplicitNumber)}
            for piece, branches in pieces:
                pairs = list(zip(given, branches))[: 1 if branches[0] == 0 else None]
                pairs = [(a, b) for a, b in pairs if a != b or not a.is_polynomial(piece.x)]
                for place in places(piece, values, count) if pairs else ():
                    known = values | {piece.x: place}
                    refuse_negative(given[0], known, piece.x)
                    for formula, branch in pairs:
                        if not (value := value_at(formula, known)).is_finite():
                            _refuse_complex(branch, known, piece.x)
                        elif not value.overlaps(value_at(branch, known)):
                            raise disagreement(f"the pieces of {formula}", point | {piece.x: _shown(place)})


def refuse_negative(weight: sp.Expr, known: dict[sp.Expr, arb], x: sp.Symbol) -> None:
    if value_at(weight, known) < 0:
        raise InputError(f"{weight} must be positive, but is not at {x} = {_shown(known[x])}.")


def _refuse_complex(formula: sp.Expr, known: dict[sp.Expr, arb], x: sp.Symbol) -> None:
    for part in sp.postorder_traversal(formula):
        for inner, signs in needs_of(part):
            if signs != NONZERO and value_at(inner, known) < 0 and not known[x].is_integer():
                raise InputError(f"{part} is not real at {x} = {_shown(known[x])}: {inner} must be positive.")


def _shown(place: arb) -> sp.Expr:
    return sp.Integer(integer_in(place)) if place.is_integer() else sp.Float(float(place), 10)
