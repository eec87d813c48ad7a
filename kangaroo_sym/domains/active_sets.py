"""Which inequalities hold with equality at the optimum.

A solve in floats proposes them. With those as equations the problem is one that a domain can solve, and it is the
right one if every other inequality holds and every multiplier has its inequality's sign (Karush-Kuhn-Tucker).
Otherwise the offenders change sides. No set is tried twice.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import sympy as sp

from kangaroo_sym.domains.protocol import Contradiction, Direction, NoFormula, Row, V
from kangaroo_sym.errors import KangarooError, LimitError, NoMaximumError, PrecisionError, UnsupportedError
from kangaroo_sym.exact.linear.scalars import expression
from kangaroo_sym.exact.numbers.digits import nearest_float
from kangaroo_sym.exact.parameters.signs import NONNEGATIVE, NULL, POSITIVE, Signs, times
from kangaroo_sym.numeric.newton import Local, minimise
from kangaroo_sym.progress import progress

EVERY_SET = 8  # statements with inequalities, up to which all sets are tried before the search gives up
_STEPS = 24  # for each inequality, in which offenders change sides
_LEAPS = 8  # the first steps, in which all offenders do so at once

Active = frozenset[int]  # positions of rows


class Candidate(Protocol):
    """The optimum with some inequalities as equations, and without the others."""

    def push(self, row: int) -> Signs:
        """The signs that the multiplier of one of the first may have."""

    def gaps(self, rows: list[int]) -> dict[int, Signs]:
        """For the others, the signs that the mean less the target may have."""


class Misfit(Exception):
    """A set that is not the right one, with the inequalities that look to be at fault."""

    def __init__(self, offenders: Sequence[int]) -> None:
        self.offenders = list(offenders)


C = TypeVar("C", bound=Candidate)


class Search(Generic[V, C]):
    """`loose` are the inequalities, by position. `attempt` solves with some of them as equations."""

    def __init__(self, loose: Mapping[int, Row[V]], attempt: Callable[[Active], C]) -> None:
        self.loose, self.attempt = loose, attempt
        self.tried: set[Active] = set()
        self.doubt: KangarooError | None = None  # why some set could not be judged
        self.is_unbounded = False  # for some set

    def run(self, guess: Active) -> tuple[C, Active, list[int]]:
        """The optimum, its active set, and the statements whose strict inequality it touches.

        If there is none: Contradiction if every set is refuted, and NoMaximumError if the others have no bound.
        """
        pending = [Active(), guess]
        for active in progress(self._sets(pending), "Finding the active inequalities"):
            self.tried.add(active)
            try:
                return self._judged(active)
            except Misfit as misfit:
                pending += [self._flipped(active, [j]) for j in reversed(misfit.offenders)]
                if len(self.tried) < _LEAPS:
                    pending.append(self._flipped(active, misfit.offenders))
        if self.doubt or not self._is_small:
            raise self.doubt or PrecisionError("it could not be proved which inequalities are active.")
        if self.is_unbounded:
            raise NoMaximumError(
                "there is no maximum: the entropy has no bound, as the inequalities let the mass spread out.",
                sp.oo,
            )
        raise Contradiction(())

    @property
    def _is_small(self) -> bool:
        return len({row.origin for row in self.loose.values()}) <= EVERY_SET

    def _sets(self, pending: list[Active]) -> Iterator[Active]:
        while pending and len(self.tried) <= _STEPS * len(self.loose):
            if (active := pending.pop()) not in self.tried:
                yield active
        if self._is_small and not isinstance(self.doubt, NoFormula):
            for count in range(len(self.loose) + 1):
                for chosen in map(Active, itertools.combinations(self.loose, count)):
                    if len({self.loose[j].origin for j in chosen}) == count and chosen not in self.tried:
                        yield chosen

    def _flipped(self, active: Active, rows: Sequence[int]) -> Active:
        """One end of a range gives way to the other."""
        added = {self.loose[j].origin: j for j in rows if j not in active}
        kept = (j for j in active if j not in rows and self.loose[j].origin not in added)
        return Active([*kept, *added.values()])

    def _judged(self, active: Active) -> tuple[C, Active, list[int]]:
        slack = [j for j in self.loose if j not in active]
        try:
            candidate = self.attempt(active)
            signs = {j: candidate.push(j) for j in active} | candidate.gaps(slack)
        except Contradiction as contradiction:
            if not active:
                raise
            if contradiction.unless:
                self.doubt = self._undecided()
            raise Misfit(sorted(active)) from None
        except NoMaximumError:
            self.is_unbounded = True
            raise Misfit(sorted(slack, key=lambda j: self.loose[j].sense)) from None
        except (UnsupportedError, PrecisionError, LimitError) as error:
            self.doubt = error if isinstance(error, NoFormula) else self.doubt or error
            raise Misfit([] if isinstance(error, NoFormula) else slack + sorted(active)) from None
        signs = {j: times(own, Signs({self.loose[j].sense})) for j, own in signs.items()}
        strict = [j for j, row in self.loose.items() if row.strict]
        offenders = [j for j, own in signs.items() if not own <= NONNEGATIVE]
        offenders += [j for j in strict if j in slack and signs[j] == NONNEGATIVE]
        if not offenders:
            return (
                candidate,
                active,
                [self.loose[j].origin for j in strict if j in active or signs[j] == NULL],
            )
        if all(signs[j] & (NULL | POSITIVE) for j in offenders):
            self.doubt = self._undecided()
        raise Misfit(sorted(offenders))

    def _undecided(self) -> NoFormula:
        return NoFormula("which inequalities are active depends on the parameters.")


def central_path(
    local: Callable[[np.ndarray], Callable[[np.ndarray], Local | None]],
    start: np.ndarray,
    senses: np.ndarray,
    sizes: np.ndarray,
    unit: float = 1.0,
) -> tuple[np.ndarray, float]:
    """The dual's minimum in floats, and the square of multiplier times size past which an inequality is active.

    `local(barrier)` is the dual with a signed barrier on each multiplier. `sizes` are those of the features.
    """
    weight = unit / (10 * len(start))
    y = start + senses * weight / sizes
    for _ in range(8):
        y, weight = minimise(local(senses * weight), y, 0.1, 40)[0], weight / 20
    return y, 20 * weight * unit


def with_signs(
    y: dict[int, sp.Expr], directions: Sequence[Direction], rows: Sequence[Row[Any]]
) -> dict[int, sp.Expr]:
    """Where `directions` show inequalities to be tight, moves the weight to those that push the right way."""
    for direction in reversed(directions):
        needs = [-y.get(j, 0) / expression(d) for j, d in direction.items() if rows[j].sense]
        y = shifted(y, direction, max([sp.S.Zero, *needs], key=nearest_float))
    return y


def shifted(y: dict[int, sp.Expr], direction: Direction, length: sp.Expr) -> dict[int, sp.Expr]:
    return y | {j: y.get(j, 0) + length * expression(d) for j, d in direction.items()}
