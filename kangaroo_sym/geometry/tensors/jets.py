"""The formulas of Riemannian geometry, written once for any arithmetic: fractions, formulas or balls."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from flint import fmpq

from kangaroo_sym.caching import cached
from kangaroo_sym.exact.linear.contraction import array_inverse, contract, lowest
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.probability.cumulants import index_pairs

HALF = fmpq(1, 2)


class Jet:
    """A metric `g[i, j]` with its derivatives `dg[i, j, k]` and `ddg[i, j, k, l]`, as far as they are needed.

    A Hessian metric comes without `ddg`: its second derivatives are symmetric, and drop out of the curvature.
    """

    def __init__(self, derivatives: Sequence[np.ndarray], known_inverse: np.ndarray | None = None) -> None:
        self.derivatives, self.metric, self._known_inverse = derivatives, derivatives[0], known_inverse

    @cached
    def inverse(self) -> np.ndarray:
        return array_inverse(self.metric) if self._known_inverse is None else self._known_inverse

    @property
    def slope(self) -> np.ndarray:
        return self.derivatives[1]

    @property
    def skewness(self) -> np.ndarray:
        """`T[i, j, k]`, which for a Hessian metric is its slope."""
        return self.slope

    def dual(self) -> Jet:
        """A Hessian metric in the coordinates that the Legendre transform gives."""
        derivatives = [self.inverse]
        for slope in self.derivatives[1:2]:
            for _ in range(3):
                slope = contract(np.moveaxis(slope, 0, -1), self.inverse)
            derivatives.append(slope * -1)
        return Jet(derivatives, self.metric)

    @cached
    def lowered_christoffel(self) -> np.ndarray:
        """`Γ[k, i, j]`, with all indices down."""
        dg = self.slope
        return lowest((dg + dg.transpose(0, 2, 1) - dg.transpose(2, 0, 1)) * HALF)

    @cached
    def christoffel(self) -> np.ndarray:
        """`Γ[k, i, j]`, with `k` up."""
        return _on_pairs(self.inverse, self.lowered_christoffel)

    @cached
    def _dual_christoffel(self) -> np.ndarray:
        """Lowered. Levi-Civita's connection is its own dual."""
        return self.lowered_christoffel

    @cached
    def lowered_riemann(self) -> np.ndarray:
        """`R[i, j, k, l]`, which on the unit sphere is `g[i, k] * g[j, l] - g[i, l] * g[j, k]`."""
        rows, columns, place = index_pairs(len(self.metric))
        squares = contract(self._dual_christoffel[:, rows, columns].T, self.christoffel[:, rows, columns])
        half = squares[place[:, None, None, :], place[None, :, :, None]]
        if self._second is not None:
            half = half + self._second
        return half - half.transpose(0, 1, 3, 2)

    @cached
    def riemann(self) -> np.ndarray:
        return contract(self.inverse, lowest(self.lowered_riemann))

    @cached
    def ricci(self) -> np.ndarray:
        """`g[i, k]` inverse times `R[i, j, k, l]`, contracted in an order that never forms `R`."""
        size, up, down = len(self.metric), self.christoffel, self.lowered_christoffel
        raised = contract(down, self.inverse).transpose(0, 2, 1)  # [m, k, l]
        ricci = contract(up.transpose(1, 0, 2).reshape(size, -1), raised.reshape(-1, size))
        ricci = ricci - _on_pairs(lowest(np.trace(raised, axis1=1, axis2=2))[None], up)[0]
        if self._second is not None:
            second = self._second - self._second.transpose(0, 1, 3, 2)
            ricci = ricci + contract(
                self.inverse.ravel(), second.transpose(0, 2, 1, 3).reshape(-1, size, size)
            )
        return lowest(ricci)

    @cached
    def scalar_curvature(self) -> np.ndarray:
        return contract(self.inverse.ravel(), self.ricci.ravel())

    def sectional_curvature(self, plane: np.ndarray) -> np.ndarray:
        """For the plane of the two columns of `plane`."""
        g, down = restricted(self.metric, plane, 2), restricted(self.lowered_christoffel, plane, 2)
        up = _on_pairs(self.inverse, down)
        top = down[:, 0, 1] @ up[:, 0, 1] - down[:, 0, 0] @ up[:, 1, 1]
        if self._second is not None:
            second = restricted(self._second, plane, 4)
            top = top + second[0, 1, 0, 1] - second[0, 1, 1, 0]
        return objects([top / (g[0, 0] * g[1, 1] - g[0, 1] * g[0, 1])]).reshape(())

    @cached
    def _second(self) -> np.ndarray | None:
        """The second derivatives' part of `R[i, j, k, l]` is this, less the same with `k` and `l` swapped."""
        if len(self.derivatives) < 3:
            return None
        ddg = self.derivatives[2]
        return (ddg.transpose(0, 2, 3, 1) + ddg.transpose(2, 0, 1, 3)) * HALF


class SkewJet(Jet):
    """With `cubic`, which is `T[i, j, k]` and its derivatives: the connection is Levi-Civita's less `α T / 2`."""

    def __init__(
        self, derivatives: Sequence[np.ndarray], cubic: Sequence[np.ndarray], alpha: np.ndarray
    ) -> None:
        super().__init__(derivatives)
        self.cubic, self.alpha = cubic, alpha

    @property
    def skewness(self) -> np.ndarray:
        return self.cubic[0]

    @cached
    def lowered_christoffel(self) -> np.ndarray:
        return lowest(Jet(self.derivatives).lowered_christoffel - self.skewness * self.alpha * HALF)

    @cached
    def _dual_christoffel(self) -> np.ndarray:
        return lowest(self.lowered_christoffel + self.skewness * self.alpha)

    @cached
    def _second(self) -> np.ndarray:
        return Jet(self.derivatives)._second - self.cubic[1].transpose(0, 1, 3, 2) * self.alpha * HALF

    @cached
    def ricci(self) -> np.ndarray:
        return lowest(np.trace(self.riemann, axis1=0, axis2=2))

    def sectional_curvature(self, plane: np.ndarray) -> np.ndarray:
        g, curvature = restricted(self.metric, plane, 2), restricted(self.lowered_riemann, plane, 4)
        top = (curvature[0, 1, 0, 1] - curvature[1, 0, 0, 1]) * HALF
        return objects([top / (g[0, 0] * g[1, 1] - g[0, 1] * g[0, 1])]).reshape(())


class EmbeddedJet(SkewJet):
    """Coordinates `u` in a family with the cumulants `outer`. `tangents[i, a]` and `bends[i, a, b]` are the first
    and second derivatives of its multipliers. By Gauss's equation the curvature needs no higher ones.
    """

    def __init__(
        self, outer: Sequence[np.ndarray], tangents: np.ndarray, bends: np.ndarray, alpha: np.ndarray
    ) -> None:
        super().__init__([restricted(outer[0], tangents, 2)], (), alpha)
        self.outer, self.tangents, self.bends = outer, tangents, bends

    @cached
    def _partly(self) -> np.ndarray:
        """`T[i, a, b]`."""
        return restricted(self.outer[1], self.tangents, 2)

    @cached
    def skewness(self) -> np.ndarray:
        return contract(self.tangents.T, self._partly)

    @cached
    def _bent(self) -> np.ndarray:
        return contract(self.outer[0], self.bends)

    @cached
    def _exponential(self) -> np.ndarray:
        """The connection for α = 1, lowered."""
        return contract(self.tangents.T, self._bent)

    @cached
    def lowered_christoffel(self) -> np.ndarray:
        return lowest(self._exponential + self.skewness * (1 - self.alpha) * HALF)

    @cached
    def _second(self) -> np.ndarray:
        skew = contract(self._partly.T, self.bends) * HALF
        pairs = contract(self.bends.T, self._bent) + skew * (1 + self.alpha) + skew.T * (1 - self.alpha)
        return pairs.transpose(0, 2, 3, 1) * -1

    @cached
    def statistical_curvature(self) -> np.ndarray:
        """Efron's γ²: the square of the part of `bends` that leaves the family."""
        along = contract(self._exponential.T, contract(self.inverse, self._exponential))
        across = (contract(self.bends.T, self._bent) - along).transpose(0, 2, 1, 3)
        size = self.inverse.size
        return contract(self.inverse.ravel(), contract(across.reshape(size, size), self.inverse.ravel()))


def restricted(tensor: np.ndarray, vectors: np.ndarray, axes: int) -> np.ndarray:
    """A tensor with the columns of `vectors` put into its last `axes` indices."""
    for _ in range(axes):
        tensor = contract(np.moveaxis(tensor, -axes, -1), vectors)
    return tensor


def _on_pairs(matrix: np.ndarray, tensor: np.ndarray) -> np.ndarray:
    """`matrix` times a tensor that is symmetric in its last two indices."""
    rows, columns, place = index_pairs(tensor.shape[-1])
    return contract(matrix, tensor[:, rows, columns])[:, place]
