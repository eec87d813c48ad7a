"""Damped Newton for a convex function, in floats or in mpmath numbers.

The line search reads slopes and never values, which lose half the digits near a minimum. That is no
proof: the caller encloses what comes out, as by `krawczyk`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb, arb_mat

from kangaroo_sym.progress import progress

# At a point: the gradient, and a function that gives the Newton step and its size. None outside the domain.
Local = tuple[np.ndarray, Callable[[], tuple[np.ndarray, Any] | None]]


class Unbounded(Exception):
    """For `evaluate` to raise at a point that shows the function to have no minimum."""

    def __init__(self, point: np.ndarray) -> None:
        self.point = point


def minimise(
    evaluate: Callable[[np.ndarray], Local | None], point: np.ndarray, tolerance: Any, steps: int
) -> tuple[np.ndarray, bool]:
    """The last iterate, and whether the steps had become small.

    It stops on the size of the step and not of the gradient: near a boundary a tiny gradient says nothing.
    """
    local, previous = evaluate(point), None
    for _ in progress(range(steps), "Newton's method"):
        newton = local and local[1]()
        if not local or not newton:
            break
        step, size = newton
        if size <= tolerance:
            return point + step, True
        if previous is not None and previous / 1.2 < size < 1e-4:
            return point, True  # rounding errors have the last word
        length, local = _search(evaluate, point, step, local[0] @ step)
        point, previous = point + step * length, size
    return point, previous is not None and previous < 1e-4


def _search(
    evaluate: Callable[..., Local | None], point: np.ndarray, step: np.ndarray, slope: Any
) -> tuple[Any, Any]:
    """A length at which the slope along `step` has all but vanished."""
    zero = slope * 0
    low, high, length, stride, best = zero, None, zero + 1, zero + 2, None
    for _ in range(60 if slope < 0 else 0):
        local = evaluate(point + step * length)
        ratio = local[0] @ step / slope if local else zero
        if local and -0.3 < ratio < 0.3:
            return length, local
        if local and ratio > 0:
            low, best = length, local
        else:
            high = length
        if high is None:
            length *= 2
        elif not low:
            length, stride = high / stride, min(stride * stride, zero + 1e60)
        else:
            length = (low * high) ** 0.5
    return low, best


def krawczyk(
    point: arb_mat, step: arb_mat, inverse: arb_mat, box: list[arb], slopes: arb_mat
) -> list[arb] | None:
    """A narrower box that holds the only root in `box`, if that is proved.

    `step` is `inverse` times the function at `point`, and `slopes` holds its Jacobian all over the box.
    """
    unit = arb_mat(np.eye(len(box), dtype=int).tolist())
    image = (point - step + (unit - inverse * slopes) * (arb_mat([box]).transpose() - point)).entries()
    return image if all(old.contains_interior(new) for old, new in zip(box, image)) else None
