"""pandas objects, matched to a space by their labels."""

from __future__ import annotations

from typing import Any, Protocol, TypeVar, runtime_checkable

import numpy as np

from kangaroo_sym.errors import InputError
from kangaroo_sym.probability.traits import Traits

S = TypeVar("S", bound=Traits)


@runtime_checkable
class ArrayLike(Protocol):
    def __array__(self) -> np.ndarray: ...


def has_labels(values: Any) -> bool:
    """Whether `values` is a pandas object with an index other than the default numbering."""
    return any(not hasattr(axis, "step") for axis in getattr(values, "axes", ()))


def by_label(values: Any, space: S | None, kind: type[S]) -> tuple[Any, S]:
    """A Series or DataFrame in the order of the space. Without a space, its labels make one of that `kind`."""
    if any(axis.nlevels > 1 for axis in values.axes):
        raise InputError("this table has several levels of labels. Read it with read_table.")
    names = [axis.name or spare for axis, spare in zip(values.axes, kind.anonymous(values.shape).names)]
    own = kind({str(name): list(axis) for name, axis in zip(names, values.axes)})
    if space is None or space.is_anonymous:
        return np.asarray(values), space or own
    axes = own.axes(space.names) if set(own.names) == set(space.names) else range(len(own.names))
    pairs = [(own.traits[axis], trait) for axis, trait in zip(axes, space.traits)]
    if len(own.names) != len(space.names) or any(set(a.values) != set(b.values) for a, b in pairs):
        found, wanted = ("; ".join(str(one).splitlines()) for one in (own, space))
        raise InputError(
            f"the labels ({found}) are not those of the space ({wanted}). Use .to_numpy() to go by position."
        )
    order = [[mine.positions[value] for value in theirs.values] for mine, theirs in pairs]
    return np.asarray(values).transpose(axes)[np.ix_(*order)], space
