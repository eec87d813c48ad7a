"""The one cache of balls: the narrowest so far, which serves every request for as many bits or fewer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(eq=False)
class Refinable(Generic[T]):
    """A ball, or anything that is made of balls. It is empty when it is unpickled.

    A request is raised to a multiple of `step`, and to `growth` times the bits that are held, so that a run of
    slightly higher requests costs one computation. `reached` reads a result's bits, where they may exceed the goal.
    """

    step: int = 1
    growth: float = 1
    reached: Callable[[T], int] | None = None
    held: tuple[int, T] | None = field(default=None, init=False)  # the best so far, with its bits

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Refinable, (self.step, self.growth, self.reached)

    def has(self, bits: int) -> bool:
        return self.held is not None and self.held[0] >= bits

    def at(self, bits: int, compute: Callable[[int], T]) -> T:
        """A result with at least `bits`. `compute` is passed, not kept: it would tie its owner in a cycle."""
        held = self.held
        if held is None or held[0] < bits:
            goal = max(bits, int(self.growth * held[0]) if held else 0)
            goal += -goal % self.step
            value = compute(goal)
            held = self.held = max(goal, self.reached(value) if self.reached else 0), value
        return held[1]
