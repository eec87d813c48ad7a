"""Newton's method on the dual in floats, at many values of the parameters at once.

The last axis of every array runs over those values, or has length 1. Nothing here is proved: each result comes with
an estimate of its error, from the rounding and from a coarser rule.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

_STEPS = 80
_SETTLED = 1e-7  # a relative step after which the next would be lost in rounding
_OVERSHOOT = 0.4  # the slope at the end of a step, against that at its start

Response = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # from scores to `Q / w` and its slope


class Estimate(NamedTuple):
    value: np.ndarray
    error: np.ndarray


class State(NamedTuple):
    """`stiffness` is the change in each node's mass with its score."""

    masses: np.ndarray
    stiffness: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray
    log_total: np.ndarray
    highest: np.ndarray  # of the scores, less their constant


@dataclass(frozen=True)
class Batch:
    """Masses on some nodes, under which each of `gaps` has the mean 0.

    Without a `response` they are those of the entropy. With one, the first multiplier is that of the total.
    """

    log_weights: np.ndarray  # [node, value]
    gaps: np.ndarray  # [row, node, value]: a feature less its target
    response: Response | None = None

    def at(self, chosen: np.ndarray) -> Batch:
        return replace(self, log_weights=taken(self.log_weights, chosen), gaps=taken(self.gaps, chosen))

    @property
    def columns(self) -> np.ndarray:
        """What each multiplier multiplies."""
        if self.response is None:
            return self.gaps
        return np.concatenate([np.ones((1, *self.gaps.shape[1:]), self.gaps.dtype), self.gaps])

    def state(self, y: np.ndarray) -> State:
        columns = self.columns
        scores = np.einsum("kp,knp->np", y, columns)
        if self.response is None:
            masses = scores + self.log_weights
            top = masses.max(axis=0)
            masses = np.exp(masses - top)
            total = masses.sum(axis=0)
            stiffness = masses = masses / total
            log_total, highest = top + np.log(total), scores.max(axis=0)
        else:
            masses, stiffness = (part * np.exp(self.log_weights) for part in self.response(scores))
            log_total, highest = 0 * y[0], scores.max(axis=0) - y[0]
        weighted = columns * stiffness
        gradient = (weighted if self.response is None else columns * masses).sum(axis=1)
        hessian = np.einsum("inp,jnp->ijp", weighted, columns)
        if self.response is None:
            hessian -= gradient * gradient[:, None]
        else:
            gradient[0] -= 1
        return State(masses, stiffness, gradient, hessian, log_total, highest)


def taken(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return values if values.shape[-1] == 1 else values[..., chosen]


def minimise_all(batch: Batch, start: np.ndarray) -> np.ndarray:
    """The multipliers or, where the targets are impossible, a combination of the gaps that is negative throughout."""
    result, pending = start.copy(), np.arange(start.shape[1])
    y, step, slope = start, 0 * start, np.full(len(pending), -np.inf)
    for _ in range(_STEPS if len(start) else 0):
        trial = y + step
        state = batch.state(trial)
        is_better = (state.gradient * step).sum(axis=0) <= -_OVERSHOOT * slope
        newton = -_times(inverse(state.hessian), state.gradient)
        unit = np.einsum("kkp->kp", state.hessian) ** -0.5
        is_done = is_better & (np.abs(newton) <= _SETTLED * (np.abs(trial) + _SETTLED * unit)).all(axis=0)
        reach = np.sqrt(((newton / unit) ** 2).sum(axis=0)) / (2 + np.sqrt(((trial / unit) ** 2).sum(axis=0)))
        newton = newton / np.maximum(reach, 1)
        is_better &= np.isfinite(reach)
        y, step = np.where(is_better, trial, y), np.where(is_better, newton, step / 2)
        slope = np.where(is_better, (state.gradient * newton).sum(axis=0), slope / 2)
        is_left = ~(is_done | (state.highest < 0))
        result[:, pending] = np.where(is_done, trial + newton, trial)
        if not is_left.any():
            break
        if not is_left.all():
            batch, pending, y, step, slope = (
                batch.at(is_left),
                pending[is_left],
                y[:, is_left],
                step[:, is_left],
                slope[is_left],
            )
    return result


def inverse(hessian: np.ndarray) -> np.ndarray:
    """NumPy refuses a whole stack for one singular matrix, so each gets a ridge at the size of its rounding."""
    if len(hessian) <= 1:
        return 1 / hessian
    scale = np.einsum("kkp->kp", hessian) ** -0.5
    scales = scale * scale[:, None]
    stack = np.nan_to_num((hessian * scales).T.astype(float), posinf=0, neginf=0)
    return np.linalg.inv(stack + 2e-15 * np.eye(len(hessian))).T * scales


def _times(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return (matrix * vector).sum(axis=1)


class Minimum:
    """What follows from the multipliers `y`.

    `sizes` are those of the terms in each gap. `doubt` is the share of each node by which a coarser rule differs.
    """

    def __init__(self, batch: Batch, y: np.ndarray, sizes: np.ndarray, doubt: np.ndarray) -> None:
        self.batch, self.y, self.doubt, self.state = batch, y, doubt, batch.state(y)
        self._columns, self._unit = batch.columns, np.finfo(y.dtype).eps
        self._sizes = sizes if batch.response is None else replace(batch, gaps=sizes).columns
        self._blur = self._unit * np.einsum("kp,knp->np", np.abs(y), self._sizes)  # of each score
        own = self._unit * (2 + np.abs(np.nan_to_num(batch.log_weights, neginf=0)))
        self._noise = self.state.masses * own + self.state.stiffness * self._blur  # of each mass
        self._inverse = inverse(self.state.hessian)
        self._residual = np.abs(self.state.gradient) + self._error(self._columns, self._sizes)
        self._errors = _times(np.abs(self._inverse), self._residual)

    def _error(self, values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """That of a sum over the nodes."""
        masses = self.state.masses
        rounding = (self._noise * np.abs(values) + self._unit * masses * sizes).sum(axis=-2)
        return (
            rounding + np.abs((masses * self.doubt * values).sum(axis=-2)) if self.doubt.any() else rounding
        )

    @property
    def is_settled(self) -> np.ndarray:
        """Whether the error in the multipliers is so small that its estimate to first order holds."""
        scores = np.einsum("kp,knp->np", self._errors, np.abs(self._columns))
        return (self.state.stiffness * scores).sum(axis=0) < _SETTLED * self.state.masses.sum(axis=0)

    @property
    def is_refuted(self) -> np.ndarray:
        return self.state.highest < -4 * self._blur.max(axis=0)

    @property
    def multipliers(self) -> Estimate:
        """One for each gap."""
        own = slice(len(self.y) - len(self.batch.gaps), None)
        return Estimate(self.y[own], self._errors[own])

    def mean(self, values: np.ndarray) -> Estimate:
        mean = (self.state.masses * values).sum(axis=0)
        centred = values - mean if self.batch.response is None else values
        slopes = _times(self._inverse, (self.state.stiffness * centred * self._columns).sum(axis=1))
        return Estimate(
            mean, self._error(centred, np.abs(values)) + (np.abs(slopes) * self._residual).sum(axis=0)
        )

    @property
    def objective(self) -> Estimate:
        """The entropy relative to the weights. It is the dual's minimum, so the error in `y` counts twice over."""
        misfit = (self._residual * self._errors).sum(axis=0)
        return Estimate(self.state.log_total, misfit + self._error(np.ones((1, 1)), np.ones((1, 1))))
