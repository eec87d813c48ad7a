"""A proof, in floats alone, of how far a float maximum-entropy table is from the true one.

It is the strong-convexity argument of `dual`, in the norm of the Hessian `H`. While no score moves by more than
1/20, the Hessian stays above `H / 1.1`. So the true multipliers are within `1.1 |g|` of ours, in that norm and
its dual, and a score is off by at most that times its cell's leverage.

The gradient `g` is taken in extended precision, where the platform has it. Relative errors of `e` in the cells
change `|g|` by at most `e`. Only the errors of the sums meet the least eigenvalue, so those sums are made exact.
"""

from __future__ import annotations

import numpy as np
from flint import arb

from kangaroo_sym.domains.cells.design import Design
from kangaroo_sym.exact.linear.scalars import entrywise, floats, is_rational, scalar_ball
from kangaroo_sym.numeric.gram import least_eigenvalue
from kangaroo_sym.numeric.precision import doubling, precision

FLOAT_ERROR = 5e-13  # relative: 12 digits
_EXTENDED = np.finfo(np.longdouble)


def float_cells(
    exact: Design, targets: np.ndarray, weights: np.ndarray | None, y: np.ndarray
) -> tuple[np.ndarray, float]:
    """The cells near the float multipliers `y`, and a bound on their relative error. It is infinite on failure."""
    design, absolute, failed = exact.in_floats, exact.in_floats.over(np.abs), (y, np.inf)
    size = absolute.forward(np.abs(y)).max()  # of any partial sum of a score
    if not size < np.log(_EXTENDED.max) / 2:
        return failed
    anchors = design.exp_forward(y) * (1 if weights is None else floats(weights))
    hessian = design.gram(anchors)
    least, scale = least_eigenvalue(hessian, design.roundings), np.sqrt(hessian.diagonal())
    if not least or not anchors.sum() < 1.2:
        return failed
    leverage = np.sqrt(min(design.over(np.square).forward(scale**-2).max() / least, 1 / anchors.min()))
    factors = absolute.over(np.sign).forward(np.ones(len(y))).max()
    # An exponential and a product for each factor, and the roundings of the exponents unless those are exact.
    is_unit = exact.is_integral and not len(design.whole) and (absolute.coefficients == 1).all()
    cell_error = (1.5 * factors + 8 + (not is_unit) * (len(design.whole) + 2) * size) * _EXTENDED.eps
    fine, point, targets = exact.over(_extended), y.astype(np.longdouble), _extended(targets)
    weights = None if weights is None else _extended(weights)
    # With integer features, sums of multiples of this step are exact.
    step = np.ldexp(_EXTENDED.eps, 2 + int(design.largest.max()).bit_length()) if exact.is_integral else 4
    for _ in range(3):
        cells = fine.exp_forward(point) if weights is None else fine.exp_forward(point) * weights
        coarse = np.rint(cells / step) * step
        rest = cells - coarse
        gradient = (fine.backward(coarse) - targets + fine.backward(rest)).astype(float)
        rounded = design.roundings * absolute.backward(np.abs(rest).astype(float)) + np.abs(targets)
        residual = np.linalg.norm(((np.abs(gradient) + rounded * _EXTENDED.eps) / scale).astype(float))
        error = float(1.2 * leverage * (residual / np.sqrt(least) + 1.2 * cell_error) + cell_error) + 2.0**-53
        moved = np.abs(point - y).astype(float) @ design.largest + size * design.size * 2.0**-50
        if error < FLOAT_ERROR:
            break
        point = point - np.linalg.solve(hessian, gradient)
    return (cells.astype(float), error) if error + moved < 0.05 else failed


def _extended(values: np.ndarray) -> np.ndarray:
    """Scalars in extended precision, each as a float plus what that float leaves."""
    leading = floats(values)
    if values.dtype != object or not np.isfinite(leading).all():
        return leading.astype(np.longdouble)
    for bits in doubling(128, 2048):  # no more than it takes: the digits of a length or a geodesic are dear
        with precision(bits):
            balls = entrywise(scalar_ball, values)
            if is_rational(values) or all(ball.rel_accuracy_bits() > 100 for ball in balls.flat):
                return leading.astype(np.longdouble) + (balls - entrywise(arb, leading)).astype(float)
    return np.full(values.shape, np.nan, dtype=np.longdouble)
