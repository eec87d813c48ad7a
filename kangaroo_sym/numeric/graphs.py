"""Connected components, which is how independent parts of a problem are found."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def connected(sets: Iterable[set[T]]) -> list[set[T]]:
    """The unions of sets that are linked by common members."""
    groups: list[set[T]] = []
    for members in sets:
        linked = [group for group in groups if group & members]
        groups = [group for group in groups if not group & members] + [members.union(*linked)]
    return [group for group in groups if group]


def independent(
    count: int, scopes: Sequence[Collection[int]], ties: Iterable[Collection[int]] = ()
) -> list[tuple[tuple[int, ...], list[int]]]:
    """The groups among `count` things that no scope or tie links, each with the positions of its scopes.

    An empty scope goes to the first group.
    """
    links = {*map(frozenset, scopes), *map(frozenset, ties), *(frozenset([k]) for k in range(count))}
    groups = sorted(tuple(sorted(group)) for group in connected(map(set, links)))
    members: dict[int, list[int]] = {group[0]: [] for group in groups}
    first = {k: group[0] for group in groups for k in group}
    for position, scope in enumerate(scopes):
        members[first[min(scope, default=0)]].append(position)
    return list(zip(groups, members.values()))
