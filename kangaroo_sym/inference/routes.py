"""Whether a space that could be listed is quicker to solve on a junction tree."""

from __future__ import annotations

import math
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


def loosely_linked(space: Space, statements: Sequence[Statement]) -> Solver[Split] | None:
    """A solver on the tree, if its cliques have far fewer cells than the space, and there are no parameters."""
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
    except LimitError:
        return None
    return None if solver.parameters or tree.cells * _SAVING > space.size else solver


def is_quicker(solver: Solver[Split]) -> bool:
    """For the entropy's maximum. The cells are as quick for an exact one, unless a feature reads very many."""
    sizes = solver.domain.space.sizes
    try:
        blocks = [block for _, block in solver.feasible.blocks.parts if isinstance(block, CliqueBlock)]
        if not any(callable(cast(Network, block.fit(ENTROPY).law).tables) for block in blocks):
            is_long = any(
                math.prod(sizes[axis] for axis in row.feature.axes) > FEW_CELLS for row in solver.stated
            )
            return is_long and not callable(cast(Network, solver.fit(ENTROPY).law).tables)
        # The cells show more multipliers to be exactly 0.
        return not any(
            y.compute(64).contains(0) for y in solver.multipliers() if isinstance(y, ImplicitNumber)
        )
    except (LimitError, PrecisionError):
        return False
