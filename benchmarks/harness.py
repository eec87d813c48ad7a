"""What a benchmark is, and how one is timed."""

import gc
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sympy.core.cache import clear_cache


class Unavailable(Exception):
    """The peer is not installed."""


@dataclass
class Peer:
    """`run()` returns `(seconds, answer)`; `agrees(ours, theirs)` compares answers; `ratio` is the goal."""

    name: str
    run: Callable[[], tuple[float, Any]]
    agrees: Callable[[Any, Any], bool]
    ratio: float | None = None


@dataclass
class Case:
    """`run()` is a whole public call, from text to the result in hand. `seconds` is the goal, if there is one."""

    name: str
    run: Callable[[], Any]
    seconds: float | None = None
    peers: list[Peer] = field(default_factory=list)


def timed(run, repeats=5, budget=2.0):
    """The least time of a few runs with cold caches, and the answer."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        _clear_caches()
        start = time.perf_counter()
        answer = run()
        times.append(time.perf_counter() - start)
    return min(times), answer


def _clear_caches():
    clear_cache()
    for name, module in list(sys.modules.items()):
        if name.startswith("kangaroo_sym"):
            for value in vars(module).values():
                if hasattr(value, "cache_clear"):
                    value.cache_clear()
    gc.collect()
