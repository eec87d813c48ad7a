"""Whether a space that could be listed is quicker to solve on a junction tree."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from kangaroo_sym.domains.cliques.block import CliqueBlock
from kangaroo_sym.domains.cliques.domain import FEW_CELLS, Cliques
from kangaroo_sym.domains.principles import ENTROPY
from kangaroo_sym.errors import LimitError, PrecisionError
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.numeric.junction import Tree
from kangaroo_sym.probability.networks import Network
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.splitting import Split
from kangaroo_sym.probability.statements import Statement
from kangaroo_sym.solving.solver import Solver

_SAVING = 16  # how many times fewer cells the cliques must have


def by_cliques(space: Space, statements: Sequence[Statement]) -> Solver[Split] | None:
    """A solver, if the statements link many cells loosely and give the entropy's maximum no closed form."""
    if (
        not space.is_finite
        or space.is_large
        or space.size <= FEW_CELLS
        or len(statements) > space.size // _SAVING**2
    ):
        return None
    features = (
        one for s in statements for c in s.constraints for one in (c.feature, c.given) if one is not None
    )
    if not all(feature.is_split for feature in features):
        return None
    solver = Solver.of(Cliques(space), statements)
    try:
        tree = Tree(space.sizes, [scope for row in solver.stated for scope, _ in row.feature.tables])
        if solver.parameters or tree.cells * _SAVING > space.size:
            return None
        blocks = [block for _, block in solver.feasible.blocks.parts if isinstance(block, CliqueBlock)]
        if not any(callable(cast(Network, block.fit(ENTROPY).law).tables) for block in blocks):
            return None
        # The cells show more multipliers to be exactly 0.
        found = (y for y in solver.multipliers() if isinstance(y, ImplicitNumber))
        return None if any(y.compute(64).contains(0) for y in found) else solver
    except (LimitError, PrecisionError):
        return None
