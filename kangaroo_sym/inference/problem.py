"""A problem: a space, what is known about the distribution on it, and perhaps a prior."""

from __future__ import annotations

import itertools
import math
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import sympy as sp

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.domains.cells.domain import dimension_of, support_of, system_of
from kangaroo_sym.domains.cells.shape import Shape
from kangaroo_sym.domains.choice import domain_of
from kangaroo_sym.domains.principles import ENTROPY
from kangaroo_sym.domains.protocol import Domain
from kangaroo_sym.errors import InputError, LimitError, UnsupportedError
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.inference import bounds
from kangaroo_sym.inference.derivation import Derivation
from kangaroo_sym.inference.problem_file import read_problem
from kangaroo_sym.inference.region import Region
from kangaroo_sym.inference.routes import is_quicker, loosely_linked
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.law import Law
from kangaroo_sym.probability.listed import Listed, ListedFractions
from kangaroo_sym.probability.networks import Network
from kangaroo_sym.probability.operators import symbols_in
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.statements import Statement, assuming, read_statements
from kangaroo_sym.solving.solver import Solver, fixed_mean
from kangaroo_sym.solving.steps import Blackboard, Step

if TYPE_CHECKING:
    from kangaroo_sym.geometry.family import Family

REGION_SHOWN = 8  # free cells; the chain of a larger region is too long to read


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
    _domain: Domain

    def __init__(self, space: Space, *statements: Any, prior: Any = None) -> None:
        if not isinstance(space, Space):
            raise InputError(
                "a Problem begins with a Space. To read the text of a problem file, use Problem.parse."
            )
        domain = domain_of(assuming(space.knowing(symbols_in(*statements, prior)), statements), prior)
        read = read_statements(statements, domain.space, fixed_mean)
        self.__dict__.update(
            space=domain.space, statements=statements, prior=domain.prior, _read=read, _domain=domain
        )

    @classmethod
    def parse(cls, text: str) -> Problem:
        """The problem in the text of a problem file."""
        file = read_problem(text)
        try:
            return cls(file.space, *(statement for _, statement in file.statements), prior=file.prior)
        except (InputError, LimitError) as error:
            lines = [number for number, statement in file.statements if statement == error.source]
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
    def _solver(self) -> Solver:
        return Solver.of(self._domain, self._read)

    @cached
    def _on_a_tree(self) -> Solver | None:
        return loosely_linked(self.space, self._read) if self.prior is None else None

    @cached
    def _by_cliques(self) -> Solver | None:
        return self._on_a_tree if self._on_a_tree and is_quicker(self._on_a_tree) else None

    def _law_by_cells(self) -> Law:
        return self._solver.fit(ENTROPY).law

    def _on_cells(self, what: str) -> Solver[np.ndarray]:
        self.space.require_finite(what)
        return self._solver

    def _on_a_polytope(self, what: str) -> Solver:
        return self._solver if self.space.is_large else self._on_cells(what)

    def solve(self, principle: Any = "entropy") -> Distribution:
        """The distribution that a principle picks.

        It is "entropy", "least_squares", "logarithms", "square_roots", or a SymPy `Lambda` of one cell, whose sum
        is maximised if it is strictly concave and minimised if it is strictly convex.
        """
        principle = self._domain.principle(principle)
        if principle is ENTROPY and self._by_cliques:
            network = cast(Network, self._by_cliques.fit(ENTROPY).law)
            law = (
                Listed(network, self._law_by_cells) if callable(network.tables) else ListedFractions(network)
            )
            return Distribution.of(law, self.space)
        return self._solver.distribution(principle)

    def multipliers(self) -> tuple[sp.Expr, ...]:
        """The Lagrange multiplier of each statement at the maximum of the entropy."""
        return (self._by_cliques or self._solver).multipliers()

    def reduce(self) -> Region:
        """The feasible region."""
        self._on_cells("reduce()")
        return self._region

    @cached
    @quietly
    def _region(self) -> Region:
        Shape.check_size(math.prod(self.space.shape))
        blocks = self._solver.feasible.blocks
        return Region(self.space, Shape(system_of(blocks), self.space.symbols, blocks.assumptions))

    @property
    def dimension(self) -> int:
        """The dimension of the feasible region. For a fitted table it is the degrees of freedom."""
        return dimension_of(self._on_cells("the dimension of the feasible region").feasible.blocks)

    @property
    def conditions(self) -> sp.Basic:
        """What the parameters must satisfy for the statements to be possible."""
        return self._solver.conditions()

    def bounds(self, quantity: Any) -> sp.Set:
        """The tight range of a quantity such as `"P(a | b)"`, `"E(x)"` or `"P(a) - P(b)"`."""
        if self._on_a_tree:
            with suppress(LimitError):  # the quantity may link too many traits
                return bounds.bounds(self._on_a_tree, quantity)
        return bounds.bounds(self._on_a_polytope("bounds()"), quantity)

    def extremes(self, quantity: Any) -> tuple[Distribution, Distribution]:
        """Feasible tables at which a quantity is least and greatest."""
        return bounds.extremes(self._on_a_polytope("extremes()"), quantity)

    def objective(self, principle: Any = "entropy") -> sp.Expr:
        """The principle's function on the feasible region, as a formula in the free cells."""
        law = self.reduce().distribution.law
        return trusted(self._solver.feasible.domain.objective(law, self._domain.principle(principle)))

    @cached
    def family(self) -> Family:
        """The exponential family of the statements' features."""
        from kangaroo_sym.geometry.family import Family

        return Family(
            self.space, *(s.constraints[0].feature for s in self._read if s.constraints), prior=self.prior
        )

    def steps(self, principle: Any = "entropy") -> Derivation:
        """The derivation of the solution, as a teacher would write it."""
        equations, *rest = Blackboard(self._solver, self._domain.principle(principle)).steps()
        with suppress(UnsupportedError):
            rest.insert(0, self._region_step(self.dimension))
        return Derivation([equations, *rest])

    def _region_step(self, dimension: int) -> Step:
        lines: list[object] = [f"The statements leave {dimension} free cell{'' if dimension == 1 else 's'}."]
        try:
            lines += [self.reduce()] if dimension <= REGION_SHOWN else []
        except (UnsupportedError, LimitError) as error:
            lines.append(f"The region is not written out: {error}")
        if zeros := [
            *itertools.compress(self.space.symbols, ~support_of(self._solver.feasible.blocks).ravel())
        ]:
            lines += ["These cells are forced to 0, and are left out below:", sp.Tuple(*zeros)]
        return Step("Feasible region", lines)

    def layout(self, style: Style) -> str:
        shown = style.shown(len(self._read))
        lines = [style(self.space), *(style("..." if k is None else self._read[k]) for k in shown)]
        return style.lines(lines + ([] if self.prior is None else [style("prior:"), style(self.prior)]))
