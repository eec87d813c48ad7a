"""A problem: a space, what is known about the distribution on it, and perhaps a prior."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sympy as sp

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.domains.cells.optima.custom import read_principle
from kangaroo_sym.domains.cells.shape import Shape
from kangaroo_sym.domains.principles import ENTROPY
from kangaroo_sym.errors import InputError, LimitError
from kangaroo_sym.inference import bounds
from kangaroo_sym.inference.problem_file import read_problem
from kangaroo_sym.inference.region import Region
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.operators import symbols_in
from kangaroo_sym.probability.prior import as_prior
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.statements import Statement, read_statements
from kangaroo_sym.solving import on_cells as finite

if TYPE_CHECKING:
    from kangaroo_sym.geometry.family import Family
    from kangaroo_sym.inference.derivation import Derivation


class Problem(Lazy, Shown):
    """What is known about a distribution. A problem never changes, and each answer is worked out once.

    >>> roos = Space(hand=["right", "left"], eyes=["blue", "green"])
    >>> problem = Problem(roos, "P(right) = 3/4", "P(blue) = 1/3")
    >>> problem.solve().probabilities
    (1/4, 1/2, 1/12, 1/6)
    """

    space: Space
    statements: tuple[Any, ...]
    prior: Any
    _read: list[Statement]

    def __init__(self, space: Space, *statements: Any, prior: Any = None) -> None:
        if not isinstance(space, Space):
            raise InputError(
                "a Problem begins with a Space. To read the text of a problem file, use Problem.parse."
            )
        known = symbols_in(*statements, prior)
        if prior is not None and space.is_finite:
            prior = as_prior(prior, space)
            known |= prior.free_symbols
        space = space.knowing(known)
        read = read_statements(statements, space, _fixed_mean)
        self.__dict__.update(space=space, statements=statements, prior=prior, _read=read)

    @classmethod
    def parse(cls, text: str) -> Problem:
        """The problem in the text of a problem file."""
        file = read_problem(text)
        try:
            return cls(file.space, *(statement for _, statement in file.statements), prior=file.prior)
        except (InputError, LimitError) as error:
            lines = [
                number for number, statement in file.statements if statement == getattr(error, "source", None)
            ]
            raise type(error)(f"line {lines[0]}: {error}" if lines else str(error)) from None

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(
            "a Problem cannot be changed. Make another: Problem(p.space, *p.statements, ...)."
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Problem) and all(
            getattr(self, name) == getattr(other, name) for name in ("space", "statements", "prior")
        )

    def __hash__(self) -> int:
        return hash((self.space, self.statements))

    @property
    def relations(self) -> tuple[sp.Basic, ...]:
        """The statements as SymPy relations over `P` and `Mean`."""
        return tuple(statement.relation for statement in self._read)

    @cached
    def _solver(self) -> Any:
        if self.space.is_finite:
            return finite.FiniteSolver(self.space, self._read, self.prior)
        from kangaroo_sym.solving.on_densities import ContinuousSolver

        return ContinuousSolver(self.space, self._read, self.prior)

    def _finite(self, what: str) -> finite.FiniteSolver:
        self.space.require_finite(what)
        return self._solver

    def solve(self, principle: Any = "entropy") -> Distribution:
        """The distribution that a principle picks.

        It is "entropy", "least_squares", "logarithms", "square_roots", or a SymPy `Lambda` of one cell, whose sum
        is maximised if it is strictly concave and minimised if it is strictly convex.
        """
        chosen = read_principle(principle, self.prior if self.space.is_finite else None)
        if chosen is ENTROPY and not self.space.is_finite:
            return Distribution.of(self._solver.law(), self.space)
        return self._finite(f"the principle {principle}").distribution(chosen)

    def multipliers(self) -> tuple[sp.Expr, ...]:
        """The Lagrange multiplier of each statement at the maximum of the entropy."""
        return tuple(self._solver.multipliers())

    def reduce(self) -> Region:
        """The feasible region."""
        self._finite("reduce()")
        return self._region

    @cached
    def _region(self) -> Region:
        solver = self._solver
        Shape.check_size(len(solver.system.allowed))
        solver.check()
        with solver.explained():
            return Region(self.space, Shape(solver.system, self.space.symbols, solver.assumptions))

    @property
    def dimension(self) -> int:
        """The dimension of the feasible region. For a fitted table it is the degrees of freedom."""
        solver = self._finite("the dimension of the feasible region")
        solver.check()
        return int(solver.blocks.dimension)

    @property
    def conditions(self) -> sp.Basic:
        """What the parameters must satisfy for the statements to be possible."""
        return self._solver.conditions()

    def bounds(self, quantity: Any) -> sp.Set:
        """The tight range of a quantity such as `"P(a | b)"`, `"E(x)"` or `"P(a) - P(b)"`."""
        return bounds.bounds(self._finite("bounds()"), quantity)

    def extremes(self, quantity: Any) -> tuple[Distribution, Distribution]:
        """Feasible tables at which a quantity is least and greatest."""
        return bounds.extremes(self._finite("extremes()"), quantity)

    def objective(self, principle: Any = "entropy") -> sp.Expr:
        """The principle's function on the feasible region, as a formula in the free cells."""
        law = self.reduce().distribution.finite_law("an objective")
        return self._solver.objective(law, read_principle(principle, self.prior))

    @cached
    def family(self) -> Family:
        """The exponential family of the statements' features."""
        from kangaroo_sym.geometry.family import Family

        return Family(
            self.space, *(s.constraints[0].feature for s in self._read if s.constraints), prior=self.prior
        )

    def steps(self, principle: Any = "entropy") -> Derivation:
        """The derivation of the solution, as a teacher would write it."""
        from kangaroo_sym.inference.derivation import Derivation, Step
        from kangaroo_sym.inference.steps import finite_steps

        self.solve(principle)
        if self.space.is_finite:
            return Derivation(finite_steps(self._solver, principle, self.reduce))
        return Derivation([Step(title, lines) for title, lines in self._solver.steps()])

    def layout(self, style: Style) -> str:
        shown = style.shown(len(self._read))
        lines = [style(self.space), *(style("..." if k is None else self._read[k]) for k in shown)]
        return style.lines(lines + ([] if self.prior is None else [style("prior:"), style(self.prior)]))


def _fixed_mean(statements: Sequence[Statement], feature: Feature) -> Any:
    if feature.space.is_finite:
        return finite.fixed_mean(statements, feature)
    from kangaroo_sym.solving.on_densities import fixed_mean

    return fixed_mean(statements, feature)
