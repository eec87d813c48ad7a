"""Working precision that neither reads nor disturbs the caller's."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import flint
import mpmath
import numpy as np
from flint import arb

_FLINT = threading.RLock()

# A decorator for arithmetic on object arrays. FLINT's integers leave floating-point flags set, which NumPy
# would report as warnings.
quietly = np.errstate(all="ignore")


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Do ball arithmetic at `bits`. FLINT has one precision for the process, so threads take turns."""
    with _FLINT, np.errstate(all="ignore"):
        saved = flint.ctx.prec
        try:
            flint.ctx.prec = bits
            yield
        finally:
            flint.ctx.prec = saved


def context(bits: int) -> mpmath.MPContext:
    """An mpmath context at `bits` that belongs to this thread. Do not change its precision."""
    return _context(bits, threading.get_ident())


@lru_cache(maxsize=64)
def _context(bits: int, thread: int) -> mpmath.MPContext:
    private = mpmath.MPContext()
    private.prec = bits
    return private


def bits_for(digits: int) -> int:
    """Bits that carry `digits` decimal digits, with a few to spare."""
    return math.ceil(digits * math.log2(10)) + 8


def doubling(start: int, stop: int) -> Iterator[int]:
    """Precisions from `start`, doubling, to the first that reaches `stop`."""
    while start < stop:
        yield start
        start *= 2
    yield start


def midpoint(value: arb, ctx: mpmath.MPContext) -> mpmath.mpf:
    """The centre of a finite ball as an mpmath number. The way back is `arb(number)`."""
    mantissa, exponent = value.mid().man_exp()
    return ctx.mpf((int(mantissa), int(exponent)))


def integer_in(value: arb) -> int:
    """The one integer in a ball."""
    if (integer := value.unique_fmpz()) is None:
        raise ValueError(f"{value} holds no single integer")
    return int(integer)
