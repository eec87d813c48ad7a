"""Multipliers with no formula in the parameters. They are solved for once those have values."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from typing import Any

import sympy as sp
from sympy.logic.boolalg import BooleanFunction
from sympy.printing.latex import LatexPrinter
from sympy.printing.pretty.pretty import PrettyPrinter
from sympy.printing.str import StrPrinter

from kangaroo_sym.display.style import Style
from kangaroo_sym.domains.cells.symbolic.waiting import Waiting, _Question
from kangaroo_sym.domains.line.integrals.integration import mean_equations
from kangaroo_sym.domains.line.supports.system import Decomposition, space_at
from kangaroo_sym.errors import InfeasibleError, NoMaximumError, UnsupportedError
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.numbers.identity import fingerprint


class _Multiplier(Waiting):
    """It prints as a function of the parameters, as it occurs several times in a density."""

    __slots__ = ()

    @property
    def subject(self) -> sp.Expr:
        return self.args[0].law.names[self.question.subject]

    def _written(self, style: Style) -> str:
        return style(sp.Function(self.subject.name)(*self.values))


class Unsolved:
    """Equations for means, of which those at `dependent` follow from others. `solve` is `solve_at`."""

    def __init__(
        self,
        layout: Decomposition,
        prior: sp.Expr,
        means: Sequence[Any],
        dependent: Container[int],
        solve: Callable[..., Any],
    ) -> None:
        self.space, self.prior, self.means, self.solve = layout.space, prior, means, solve
        supports = [trait.support for trait in self.space.traits]
        whole = sp.Tuple(prior, *supports, *(part for mean in means for part in mean))
        self.symbols = sorted((s for s in whole.free_symbols if s.name not in self.space.names), key=str)
        self.identity = fingerprint(self.space.names, whole)
        stem = "theta" if any(s.name.startswith("lambda_") for s in whole.free_symbols) else "lambda"
        self.names = {j: sp.Symbol(f"{stem}_{j + 1}") for j in range(len(means)) if j not in dependent}
        features, targets = zip(*((layout.vectors[j], means[j].mean) for j in self.names))
        system = replace(layout.system, features=features, targets=targets)
        self.equations = mean_equations(system, list(self.names.values()))
        self.latest: tuple[Any, Any] = None, None

    def multipliers(self) -> list[sp.Expr]:
        return [
            _Multiplier(_Question(self, j), *self.symbols) if j in self.names else sp.S.Zero  # type: ignore[arg-type]
            for j in range(len(self.means))
        ]

    def answer(self, index: int, values: tuple[sp.Expr, ...]) -> sp.Expr:
        given, (known, solution) = dict(zip(self.symbols, values)), self.latest
        if known != values:
            try:
                solution = self.solve(space_at(self.space, given), self.prior, self.means, given)
            except InfeasibleError as error:
                raise InfeasibleError(f"at {given} the statements cannot hold. {error}") from None
            self.latest = values, solution
        return trusted(solution.multipliers[index])

    def derivative(self, index: int, parameter: sp.Symbol) -> sp.Expr:
        raise UnsupportedError(
            "a multiplier with no closed form has no derivative here: use the family's metric."
        )


class Solvable(BooleanFunction):
    """That the equations for a multiplier have a solution. It is true or false once the parameters have values."""

    def __new__(cls, first: sp.Basic, *values: sp.Expr) -> sp.Basic:
        question, *given = (first, *values) if isinstance(first, _Question) else first.args
        if sp.Tuple(*given).free_symbols:
            return sp.Basic.__new__(cls, question, *given)
        try:
            _Multiplier(question, *given)
        except (InfeasibleError, NoMaximumError):
            return sp.false
        return sp.true

    def _sympystr(self, printer: StrPrinter) -> str:
        return f"Solvable({', '.join(map(printer._print, self.args[1:]))})"

    def _latex(self, printer: LatexPrinter) -> str:
        return printer._print(sp.Function("Solvable")(*self.args[1:]))

    def _pretty(self, printer: PrettyPrinter) -> object:
        return printer._print(sp.Function("Solvable")(*self.args[1:]))
