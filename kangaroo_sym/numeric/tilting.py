"""The length of a family of one multiplier, proved from real values of its partition function alone.

`|Z(z)| <= Z(Re z)`, and `log Z` is convex, so the values at `c - R` and `c + R` bound Z on the disc between them.
By Hermite's formula, a polynomial through values near `c` is then near Z and its derivatives, also off the real line.
That is what the integral of `sqrt((log Z)'')` needs.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from flint import acb, acb_poly, arb, arb_poly

from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.numeric.precision import precision

Partition = Callable[
    [arb, int], arb
]  # Z at an exact multiplier, to so many bits. NaN where it may be infinite.
_STRETCHES = 200
_BEND = 4  # by which log Z may rise above its value at c, once its slope is taken out


def length_between(partition: Partition, low: arb, high: arb, bits: int) -> arb:
    """The ends must be as exact as the current precision."""
    total, radius = arb(0), 3 * (high - low).upper()
    for _ in range(_STRETCHES):
        radius = min(radius, 3 * (high - low).upper(), key=arb.mid)
        for _ in range(_STRETCHES):
            centre = (low + radius / 6).mid()
            logs = [partition(centre + side * radius, 16).log() for side in (-1, 1)]
            if (logs[0] + logs[1]) / 2 - partition(centre, 16).log() < _BEND:
                break
            radius = (radius * 0.7).mid()
        is_last = not centre + radius / 6 < high - radius / 1000
        stop = high if is_last else (centre + radius / 6).mid()
        total += _stretch(partition, centre, radius, logs, (low, stop), bits)
        if is_last:
            return total
        low, radius = stop, 2 * radius
    raise PrecisionError("this length could not be proved: the path comes too near the edge of the family.")


def _stretch(
    partition: Partition, centre: arb, radius: arb, logs: list[arb], ends: tuple[arb, arb], bits: int
) -> arb:
    """In `t = (z - centre) / radius`. A flat stretch takes more nodes, as its variance is a small part of Z."""
    slope = ((logs[1] - logs[0]) / 2).mid()
    height = (logs[0] + slope).max(logs[1] - slope).upper()
    for extra in (24, 80, 300):
        count = 2 * math.ceil((bits + extra) / 3.6)
        working = bits + extra + 2 * count
        with precision(2 * working):
            nodes = [((arb(2 * k + 1) / (2 * count)).cos_pi() / 6).mid() for k in range(count // 2)]
            nodes += [-t for t in nodes]
            values = [partition(centre + radius * t, working) * (-slope * t - height).exp() for t in nodes]
            polynomial = acb_poly(arb_poly.interpolate(nodes, values))
            error = math.prod(
                ((1 + 16 * t * t) / (16 - 16 * t * t) for t in nodes[: count // 2]), start=arb(4) / 3
            )
            low, high = (acb((end - centre) / radius) for end in ends)
            speed = partial(
                _speed, [polynomial, polynomial.derivative(), polynomial.derivative().derivative()], error
            )
            length = acb.integral(
                speed, low, high, rel_tol=arb(2) ** -(bits + 4), abs_tol=0, eval_limit=20_000
            ).real
        if length.rel_accuracy_bits() >= bits:
            return length
    raise PrecisionError("this length could not be proved: the family is all but a single distribution.")


def _speed(polynomials: list[acb_poly], error: arb, t: acb, analytic: bool) -> acb:
    """`error` holds where `|t| <= 1/4`. For the derivatives, Cauchy's estimate takes 1/20 of that."""
    if not abs(t) < 0.2:
        return acb("nan")
    blurs = (arb(0, (error * math.factorial(k) * 20**k).upper()) for k in range(3))
    z, first, second = (polynomial(t) + acb(blur, blur) for polynomial, blur in zip(polynomials, blurs))
    return (second / z - (first / z) ** 2).sqrt(analytic=analytic)
