"""Lazy attributes that are safe under threads, interruption and pickling.

`functools.cached_property` holds a class-wide lock on Python 3.11, which could deadlock against the lock
around FLINT's precision. Two threads may both compute a value here; they get the same one.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class cached(Generic[T]):
    """A property that is computed once."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value, name = self.compute(instance), self.compute.__name__
        vars(instance).setdefault("_computed", set()).add(name)
        vars(instance)[name] = value
        return value


class Lazy:
    """Leaves `cached` attributes out of pickles: balls and FLINT matrices cannot be pickled."""

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        computed = state.pop("_computed", ())
        return {name: value for name, value in state.items() if name not in computed}
