"""A guess at the active inequalities, from the same problem on a grid."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from kangaroo_sym.domains.active_sets import Active, central_path
from kangaroo_sym.domains.line.fitting.feasibility import check_direction
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.domains.line.supports.rules import rule_on
from kangaroo_sym.domains.line.supports.system import MomentSystem, blocks_of
from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.programs import Program
from kangaroo_sym.numeric.newton import Local, Unbounded
from kangaroo_sym.numeric.precision import precision

_STEPS, _REACH, _TERMS = 64, 2.5, 400  # of the rule, which has nodes from 1e-5 to 1e5 on a half-line


def guess_active(system: MomentSystem, senses: Sequence[int]) -> Active:
    """The system's features have these senses. Raises InfeasibleError if the guess shows a refutation."""
    pieces = [region for region in system.regions if isinstance(region, Piece)]
    if system.is_symbolic or len(pieces) < len(system.regions):
        return Active()
    with precision(96):
        try:
            grids = [np.hstack([_grid(system, k, pieces[k]) for k in block]) for block in blocks_of(pieces)]
        except (PrecisionError, ValueError, ZeroDivisionError):
            return Active()
        targets, sides = np.array([float(ball(target)) for target in system.targets]), np.array(senses)
        sizes = np.max([np.abs(grid[1:]).max(axis=1, initial=1e-100) for grid in grids], axis=0)
        try:
            y, least = central_path(partial(_local, grids, targets), 0 * targets, sides, sizes)
        except Unbounded as ray:
            y, least = ray.point, 0
            check_direction(system, y.tolist(), (12, 1000, 10**9))
        return Active(np.flatnonzero((y * sides) ** 2 * _moments(grids, y)[1].diagonal() > least).tolist())


def _grid(system: MomentSystem, index: int, piece: Piece) -> np.ndarray:
    """A column for each node: the logarithm of its weight, and then the features."""
    steps = max(4, _STEPS // len(system.regions)) if piece.is_bounded else _STEPS
    nodes, weights = rule_on(piece, {}, steps, _REACH, _TERMS)
    table = np.array(Program(system.formulas(index), [piece.x])(nodes)).astype(float)
    table[0] += np.log(np.array(weights).astype(float))
    return table[:, (np.abs(table) < 1e100).all(axis=0)]


def _moments(grids: Sequence[np.ndarray], y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    means, covariance = np.zeros(len(y)), np.zeros((len(y), len(y)))
    for grid in grids:
        exponents = grid[0] + y @ grid[1:]
        masses = np.exp(exponents - exponents.max(initial=-np.inf))
        masses /= masses.sum()
        centred = grid[1:] - (mean := grid[1:] @ masses)[:, None]
        means, covariance = means + mean, covariance + centred * masses @ centred.T
    return means, covariance


def _local(
    grids: Sequence[np.ndarray], targets: np.ndarray, barrier: np.ndarray
) -> Callable[[np.ndarray], Local | None]:
    def local(y: np.ndarray) -> Local | None:
        means, covariance = _moments(grids, y)
        push = np.where(barrier, np.abs(barrier) / y, 0)
        gradient, hessian = means - targets - push, covariance + np.diag(np.where(barrier, push / y, 0))
        if (barrier * y < 0).any() or not np.isfinite([*gradient, *hessian.flat]).all():
            return None
        if sum((y @ grid[1:]).max(initial=-np.inf) for grid in grids) < y @ targets - 1:
            raise Unbounded(y)

        def newton() -> tuple[np.ndarray, float]:
            scale = np.sqrt(hessian.diagonal()) + 1e-150
            ridged = hessian / scale / scale[:, None] + 1e-12 * np.eye(len(y))
            step = -np.linalg.solve(ridged, gradient / scale) / scale
            return step, np.abs(np.where(barrier, step / y, 0)).max(initial=abs(step @ gradient) ** 0.5)

        return gradient, newton

    return local
