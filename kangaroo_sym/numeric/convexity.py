"""Strong convexity, which proves that the minimum of a dual is near a point."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from flint import arb


@dataclass
class Certificate:
    """Within `radius` of `centre`, with rows scaled by `scale`, the Hessian is at least `least / 2`."""

    centre: np.ndarray
    radius: arb
    scale: np.ndarray
    least: arb
    reach: arb  # how much a score can move for a unit of distance
    inverse: np.ndarray | None  # of the scaled Hessian, if floats can hold it

    def distance(self, y: np.ndarray, gradient: np.ndarray) -> arb:
        """A bound on the scaled distance from `y` to the minimum."""
        if not norm_bound((y - self.centre) * self.scale) < self.radius:
            return arb.pos_inf()
        return (2 * norm_bound(gradient / self.scale) / self.least).upper()


def norm_bound(values: np.ndarray) -> arb:
    """An upper bound on the Euclidean norm."""
    return sum((value.abs_upper() ** 2 for value in values), arb(0)).sqrt().upper()


def bits_below(value: arb) -> int:
    """The largest `n` for which a non-negative `value` is below `2**-n`."""
    mantissa, exponent = value.upper().man_exp()
    return -int(exponent) - int(mantissa).bit_length() if mantissa else 2**40
