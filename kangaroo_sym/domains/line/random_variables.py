"""`sympy.stats` variables whose means and probabilities come from this package's integrals, not SymPy's."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import sympy as sp
from sympy.stats import ContinuousRV, DiscreteRV
from sympy.stats.crv import SingleContinuousPSpace
from sympy.stats.drv import SingleDiscretePSpace
from sympy.stats.rv import RandomSymbol

from kangaroo_sym.domains.line.factors import Single, existing
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.forms.shortening import shortened
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.parameters.conditions import NOTHING
from kangaroo_sym.probability.space import Space


class _Integrating(sp.Basic):
    """The arguments are the symbol, SymPy's distribution, the density, and its conditions."""

    def __new__(cls, *arguments: sp.Basic) -> _Integrating:
        return sp.Basic.__new__(cls, *arguments)

    def compute_expectation(self, formula: sp.Expr, *arguments: Any, **options: Any) -> sp.Expr:
        symbol, distribution, density, valid = self.args
        others = {other: sp.Dummy() for other in formula.atoms(RandomSymbol) - {self.value}}
        if not formula.has(sp.Integral, sp.Sum):
            with suppress(UnsupportedError):
                piece = Piece.of(Space({symbol: distribution.set}), 0, NOTHING & [valid])
                mean = existing(
                    Single(piece, density).expect(formula.xreplace({self.value: symbol, **others}))
                )
                mean = as_one_number(shortened(piece.known.resolved(mean)))
                return trusted(mean.xreplace({dummy: other for other, dummy in others.items()}))
        return super().compute_expectation(formula, *arguments, **options)

    def _indicator(self, condition: sp.Basic) -> sp.Expr:
        return sp.Piecewise((1, condition.xreplace({self.value: self.symbol})), (0, True))

    def probability(self, condition: sp.Basic, **options: Any) -> sp.Expr:
        return self.compute_expectation(self._indicator(condition))

    def conditional_space(self, condition: sp.Basic, **options: Any) -> sp.Basic:
        symbol, distribution, density, valid = self.args
        if (chance := self.probability(condition)) == 0:
            raise InputError(f"the condition {condition} is impossible: its probability is 0.")
        return variable(symbol, density * self._indicator(condition) / chance, distribution.set, valid).pspace


class _Continuous(_Integrating, SingleContinuousPSpace):
    pass


class _Discrete(_Integrating, SingleDiscretePSpace):
    pass


def variable(symbol: sp.Symbol, density: sp.Expr, support: sp.Set, valid: sp.Basic) -> sp.Expr:
    kind, plain = (_Continuous, ContinuousRV) if isinstance(support, sp.Interval) else (_Discrete, DiscreteRV)
    return kind(*plain(symbol, density, support).pspace.args, density, valid).value
