"""Connected components, which is how independent parts of a problem are found."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def connected(sets: Iterable[set[T]]) -> list[set[T]]:
    """The unions of sets that are linked by common members."""
    groups: list[set[T]] = []
    for members in sets:
        linked = [group for group in groups if group & members]
        groups = [group for group in groups if not group & members] + [members.union(*linked)]
    return [group for group in groups if group]
