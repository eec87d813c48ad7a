"""The numbers that can be asked of an optimum."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Generic

from kangaroo_sym.domains.protocol import V


@dataclass(frozen=True)
class Multiplier:
    """That of a statement, under the entropy."""

    origin: int


@dataclass(frozen=True, eq=False)
class MeanOf(Generic[V]):
    feature: V


@dataclass(frozen=True, eq=False)
class Covariance(Generic[V]):
    """It is a number of its own, since in floats a difference of means would cancel."""

    first: V
    second: V


@dataclass(frozen=True)
class Shannon:
    """The entropy of cells, under any principle and prior."""


@dataclass(frozen=True)
class Objective:
    """The entropy, relative to the prior."""


@dataclass(frozen=True)
class Partition:
    """Z."""


@dataclass(frozen=True)
class Activity:
    """1 where the inequality at this place among the free rows is an equation, and 0 where it has room."""

    position: int


Subject = Multiplier | MeanOf | Covariance | Shannon | Objective | Partition | Activity


def features_of(subject: Subject) -> list[Any]:
    if isinstance(subject, Covariance):
        return [subject.first, subject.second]
    return [subject.feature] if isinstance(subject, MeanOf) else []
