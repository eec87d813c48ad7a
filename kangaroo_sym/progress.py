"""A status line for work that takes more than a few seconds."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
QUIET_SECONDS = 2.0


def progress(steps: Iterable[T], label: str) -> Iterator[T]:
    """Yield `steps`, with a count on a terminal or in Jupyter once they have taken a while."""
    start, shown, width = time.monotonic(), 0.0, 0
    try:
        for count, step in enumerate(steps, 1):
            elapsed = time.monotonic() - start
            if elapsed > max(QUIET_SECONDS, shown + 0.25) and _watched():
                line = f"{label}: step {count}, {elapsed:.0f} s"
                print("\r" + line, end="", file=sys.stderr, flush=True)
                shown, width = elapsed, len(line)
            yield step
    finally:
        if width:
            print("\r" + " " * width + "\r", end="", file=sys.stderr, flush=True)


def while_any(pending: list[T], label: str) -> Iterator[bool]:
    """Steps with progress, for as long as the caller leaves anything in `pending`."""
    return progress(iter(lambda: bool(pending), False), label)


def _watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
