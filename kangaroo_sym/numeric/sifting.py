"""A proposed optimal basis for a linear program with far more columns than rows.

HiGHS solves the program on a working set of columns, to which the most promising others are added until none is
left. A million cells then cost a few passes of pricing, and the whole matrix is never formed.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from kangaroo_sym.progress import progress

_PENALTY = 1e4  # on missing a target, with rows and costs scaled to size 1
_TOLERANCE = 1e-9


def propose_basis(
    block: Callable[[np.ndarray], np.ndarray],
    prices: Callable[[np.ndarray], np.ndarray],
    costs: np.ndarray,
    targets: np.ndarray,
) -> np.ndarray | None:
    """Basic columns for: minimise `costs . x`, `A x = targets`, `x >= 0`. `len(costs) + i` stands for row `i`."""
    import highspy

    count, size = len(costs), len(targets)
    batch = 2 * size + 20
    fresh = np.arange(count)
    if count > 3 * batch:
        fresh = np.union1d(np.random.default_rng(0).integers(count, size=2 * batch), fresh[-2:])
    sample = block(fresh)
    if not all(np.isfinite(values).all() for values in (sample, costs, targets)):
        return None
    unit = np.abs(costs).max() or 1.0
    scale = np.maximum(np.abs(sample).max(axis=1), np.abs(targets))
    scale = np.where((scale > 1) | ((scale > 0) & (count <= 3 * batch)), scale, 1.0)
    highs = highspy.Highs()
    for option, value in (
        ("output_flag", False),
        ("presolve", "off"),
        ("threads", 1),
        ("simplex_iteration_limit", 200 * batch),
    ):
        highs.setOptionValue(option, value)
    none = np.zeros(0, dtype=np.int32)
    highs.addRows(size, targets / scale, targets / scale, 0, none, none, np.zeros(0))

    def add(columns: np.ndarray, cost: np.ndarray) -> None:
        which, rows = np.nonzero(columns.T)
        starts, width = np.searchsorted(which, np.arange(len(cost))), len(cost)
        bounds = np.zeros(width), np.full(width, np.inf)
        highs.addCols(width, cost, *bounds, len(rows), starts, rows, columns[rows, which])

    add(np.hstack([np.eye(size), -np.eye(size)]), np.full(2 * size, _PENALTY))
    working = np.tile(np.arange(count, count + size), 2)
    for _ in progress(range(500), "Linear program"):
        add(block(fresh) / scale[:, None], costs[fresh] / unit)
        working = np.concatenate([working, fresh])
        _run(highs)
        reduced = costs / unit - prices(np.array(highs.getSolution().row_dual) / scale)
        reduced[working[2 * size :]] = 0
        fresh = np.flatnonzero(reduced < -_TOLERANCE)
        if len(fresh) > batch:
            fresh = fresh[np.argpartition(reduced[fresh], batch)[:batch]]
        if not len(fresh):
            break
    status, basic = highs.getBasicVariables()
    if status != highspy.HighsStatus.kOk:
        return None
    return np.where(basic >= 0, working[np.maximum(basic, 0)], count - 1 - basic)


def _run(highs: Any) -> None:
    """Solve in a thread of its own, which leaves this one free to hear Ctrl-C.

    HiGHS also fixes a thread's number of workers at its first solve, and would refuse a user who wants another.
    """
    cancelled, finished = threading.Event(), threading.Event()

    def interrupt(event: Any) -> None:
        if cancelled.is_set():
            event.interrupt()

    def work() -> None:
        try:
            highs.run()
        finally:
            finished.set()

    highs.cbSimplexInterrupt.subscribe(interrupt)
    try:
        threading.Thread(target=work).start()
        while not finished.wait(0.1):  # on Windows an endless wait is deaf to Ctrl-C
            pass
    finally:
        cancelled.set()
    highs.cbSimplexInterrupt.unsubscribe(interrupt)
