"""Linear relations among rows, on the cells of a support."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from flint import fmpq

from kangaroo_sym.domains.cells.design import Design
from kangaroo_sym.domains.protocol import Direction
from kangaroo_sym.exact.linear.scalars import exactly, objects, parameters_in
from kangaroo_sym.exact.linear.systems import Echelon, dependencies, row_reduce
from kangaroo_sym.numeric.gram import least_eigenvalue
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.law import Axes

_LONG_MARGIN = 100  # cells
_FEW_OTHERS = 100


def relations(design: Design) -> tuple[list[int], np.ndarray]:
    """The earliest independent rows, and every row as a combination of those. Its Gram matrix has the same."""
    if design.size == 1 and design.count and design.tables[0].all():
        return [0], np.ones((1, 1), dtype=np.int64)
    if design.is_integral:
        return dependencies(design.gram(np.ones(design.count, dtype=np.int64)))
    if not any(map(parameters_in, (design.matrix, design.coefficients))):
        with np.errstate(all="ignore"):
            if least_eigenvalue(design.in_floats.gram(np.ones(design.count)), design.roundings) > 0:
                return list(range(design.size)), np.eye(design.size, dtype=np.int64)
    if design.is_modest and design.count > design.size:
        return row_reduce(design.exact.gram(np.ones(design.count, dtype=object)))
    return row_reduce(design.exact.block(np.arange(design.count)).T)


def null_combinations(design: Design) -> dict[int, Direction]:
    """For each row that follows from earlier ones, the combination that vanishes, with 1 on that row."""
    pivots, combinations = relations(design)
    nulls = {}
    for k in sorted(set(range(design.size)) - set(pivots)):
        used = np.flatnonzero(combinations[:, k])
        nulls[k] = {k: fmpq(1)} | {pivots[i]: v for i, v in zip(used, (-combinations[used, k]).tolist())}
    return nulls


@quietly
def beside_a_margin(
    shape: Axes, tables: Sequence[np.ndarray], support: np.ndarray
) -> dict[int, Direction] | None:
    """The same, if most rows are the cells of one margin. The others count only by how they vary within those."""
    margins: dict[Axes, dict[int, int]] = {}
    for k, table in enumerate(tables if len(tables) > _LONG_MARGIN else ()):
        if table.dtype == bool and table.size > _LONG_MARGIN and np.count_nonzero(table) == 1:
            margins.setdefault(table.shape, {}).setdefault(int(table.argmax()), k)
    sizes, margin = max(margins.items(), key=lambda item: len(item[1]), default=((), {}))
    others = sorted(set(range(len(tables))) - set(margin.values()))
    if len(margin) <= _LONG_MARGIN or not 0 < len(others) <= _FEW_OTHERS:
        return None
    cells = np.flatnonzero(support)
    owners = np.broadcast_to(np.arange(math.prod(sizes)).reshape(sizes), shape).ravel()[cells]
    present, firsts, places = np.unique(owners, return_index=True, return_inverse=True)
    values = Design(shape, [tables[k] for k in others], support).block(np.arange(len(cells)))
    levels = np.where(np.isin(present, list(margin)), values[:, firsts], 0)
    centred = Design(
        (len(cells),), list(exactly(values - levels[:, places])), np.ones(len(cells), dtype=bool)
    )
    echelon = Echelon()  # which solves each combination for its last row
    for place in margin.keys() - set(present.tolist()):
        echelon.add({margin[place]: fmpq(1)}, 0)
    for null in null_combinations(centred).values():
        rest = zip(present.tolist(), objects(null.values()) @ exactly(levels[list(null)]))
        echelon.add(
            {others[i]: c for i, c in null.items()} | {margin[place]: -c for place, c in rest if c}, 0
        )
    return {k: {k: fmpq(1)} | echelon.solved[k][0] for k in sorted(echelon.solved)}
