"""Integrals against a weight: from the table where it has them, else as numbers with proved digits."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import sympy as sp
from flint import arb

from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.identity import fingerprint
from kangaroo_sym.exact.numbers import ImplicitNumber
from kangaroo_sym.numeric.precision import doubling, precision
from kangaroo_sym.numeric.quadrature import Imprecise, Integrator
from kangaroo_sym.solving.continuous.charts import charts_of, is_proved
from kangaroo_sym.solving.continuous.ends import divergence
from kangaroo_sym.solving.continuous.forms import neat, open_conditions
from kangaroo_sym.solving.continuous.implicit import as_one_number, derived
from kangaroo_sym.solving.continuous.integrals import closed_integral
from kangaroo_sym.solving.continuous.kernels import Closed
from kangaroo_sym.solving.continuous.pieces import Piece, Region, decided, signs
from kangaroo_sym.solving.continuous.system import System, Vector
from kangaroo_sym.solving.continuous.terms import ONE, Terms, formula_of, power_form, terms_of

Part = tuple[Region, Terms, sp.Expr]  # a region, the logarithm of the weight on it, and a factor
_FIRST_BITS = 80
GUARD_BITS = 64, 4096  # for cancellation in an exponent: to begin with, and at most


def working_precision(bits: int, guard: int = GUARD_BITS[0]) -> int:
    """The precision at which to integrate to `bits`. Gregory's weights cancel a quarter of them."""
    return bits + bits // 4 + guard


def closed_total(parts: Sequence[Part]) -> Closed | None:
    """The sum of the parts' integrals, if the table has them all."""
    total = Closed.sum([(ONE, closed_integral(*part)) for part in parts])
    return total if total and open_conditions(total.provided) == () else None


def integrate(parts: Sequence[Part], known: Sequence[sp.Expr] = ()) -> Closed:
    """The sum of the parts' integrals, which may be oo, -oo or nan. `known` are known to be positive."""
    values: list[sp.Expr] = []
    conditions: list[sp.Expr] = []
    numerical: dict[sp.Expr, list[tuple[Piece, sp.Expr, sp.Expr]]] = {}  # by the parameters in front
    for region, exponent, factor in (part for part in parts if part[2] != 0):
        # SymPy asks for the signs of a function's arguments, and an implicit number may be 0 unprovably.
        is_implicit = isinstance(region, Piece) and formula_of(exponent).has(ImplicitNumber)
        is_implicit = is_implicit and not _parameters(region, formula_of(exponent), factor)  # type: ignore[arg-type]
        closed = None if is_implicit else closed_integral(region, exponent, factor)
        closed = closed if closed and open_conditions(closed.provided, known) == () else None
        if closed and (needed := open_conditions(closed.positive, known)) is not None:
            values.append(closed.value)
            conditions += needed
        elif closed and (side := _one_sign(factor, region)):
            values.append(side * sp.oo)
        elif not isinstance(region, Piece):
            raise InputError(f"the mean of {factor} over several joined traits is not supported.")
        elif _parameters(region, formula_of(exponent), *terms_of(factor, region)):
            values.append(unevaluated(region, exponent, factor))
        else:
            terms = terms_of(factor, region)
            fronts = {term: ONE if c.is_number else c for term, c in terms.items()}
            for front in dict.fromkeys(fronts.values()):
                own = formula_of({term: c / front for term, c in terms.items() if fronts[term] == front})
                numerical.setdefault(front, []).append((region, formula_of(exponent), own))
    infinite = [front * end for front, own in numerical.items() for part in own for end in divergence(*part)]
    if infinite := infinite + [value for value in values if value in (sp.oo, -sp.oo)]:
        return Closed(sp.Add(*infinite))
    for front, own in numerical.items():
        integral = _Integral(own)
        integral(_FIRST_BITS)  # so that a failure is raised here, and not when the number is printed
        source = sp.Tuple(*(formula for part in own for formula in part[1:]))
        proved = all(is_proved(part[0], part[1:]) for part in own)
        values.append(front * derived(fingerprint("integral", own, rigorous=proved), integral, source))
    return Closed(sp.Add(*values), tuple(dict.fromkeys(conditions)))


def unevaluated(region: Region, exponent: Terms, factor: sp.Expr) -> sp.Expr:
    ends = (region.low, region.high) if isinstance(region, Piece) else (-sp.oo, sp.oo)
    kind = sp.Sum if region.discrete else sp.Integral
    return kind(factor * power_form(exponent, region), *((x, *ends) for x in region.variables))


def mean_equations(system: System, thetas: Sequence[sp.Expr]) -> tuple[sp.Basic, ...]:
    """That the features have their targets at these multipliers, with the integrals left standing."""

    def totals(factor: Vector | None) -> list[sp.Expr]:
        blocks = system.parts(system.tilt(thetas), factor)
        return [sp.Add(*(unevaluated(*part) for part in parts if part[2] != 0)) for parts in blocks]

    means = [sp.Add(*(a / b for a, b in zip(totals(f), totals(None)))) for f in system.features]
    return tuple(sp.Eq(mean, target, evaluate=False) for mean, target in zip(means, system.targets))


def _parameters(piece: Piece, *formulas: sp.Expr) -> set[sp.Symbol]:
    return piece.parameters | sp.Tuple(*formulas).free_symbols - {piece.x}


def _one_sign(factor: sp.Expr, region: Region) -> int | None:
    """The sign of a single term that keeps one, and whose divergence so cannot cancel."""
    if not factor.has(*region.variables):
        return decided(factor)
    if isinstance(region, Piece) and len(terms_of(factor, region)) == 1:
        with suppress(InputError):
            sides = {side for _, side in signs(factor, region)} - {0}
            return sides.pop() if len(sides) == 1 else None
    return None


def quotient(top: sp.Expr, bottom: sp.Expr) -> sp.Expr:
    """`top / bottom` in a short form, or as one implicit number if it holds any."""
    if top.has(ImplicitNumber) or bottom.has(ImplicitNumber):
        terms = (term.as_independent(*term.free_symbols, as_Add=False) for term in sp.Add.make_args(top))
        if top.is_number or not bottom.is_number:
            return as_one_number(top / bottom)
        return sp.Add(*(as_one_number(number / bottom) * rest for number, rest in terms))
    return neat(sp.Add(*(term / bottom for term in sp.Add.make_args(top))))


class _Integral:
    """The sum of integrals of `factor * exp(exponent)`, remembered at the highest precision so far."""

    def __init__(self, parts: Sequence[tuple[Piece, sp.Expr, sp.Expr]]) -> None:
        self.parts = parts
        self.best = (0, arb(0))

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return _Integral, (self.parts,)

    def __call__(self, bits: int) -> arb:
        best = self.best
        if best[0] < bits:
            best = self.best = bits, self._compute(bits)
        return best[1]

    def _compute(self, bits: int) -> arb:
        for guard in doubling(*GUARD_BITS):
            with precision(working_precision(bits, guard)):
                charts = [
                    chart for piece, *formulas in self.parts for chart in charts_of(piece, tuple(formulas))
                ]
                try:
                    return Integrator(charts).moments([arb(1), arb(0)], 1, bits)[0, 1]
                except Imprecise as error:
                    failure = error
        raise failure
