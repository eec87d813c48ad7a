"""Real functions continued to complex balls and power series.

Each takes a real ball too. It gives the values of one analytic function on all of its argument, or a ball that is
not finite, or it raises ValueError. So none is evaluated where a branch cut may pass.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import flint
from flint import acb, acb_series, arb

from kangaroo_sym.numeric.precision import integer_in

Value: TypeAlias = arb | acb | acb_series
_QUICK_ORDER = 20  # of a polygamma function that is taken from the series of loggamma


def leading(z: Value) -> arb | acb:
    """The value itself, or the constant term of a series."""
    return (z.coeffs() or [acb(0)])[0] if isinstance(z, acb_series) else z


def right(z: Value) -> Value:
    """`z`, if it is in the right half-plane, which no branch cut meets."""
    if not leading(z).real > 0:
        raise ValueError
    return z


def method(name: str, *arguments: Value) -> Callable[[Value], Value]:
    """FLINT's function of that name. Not every one takes a series."""

    def apply(z: Value) -> Value:
        if not hasattr(z, name):
            raise ValueError
        return getattr(z, name)(*arguments)

    return apply


def whole_power(n: int, z: Value) -> Value:
    if n < 0:
        return 1 / whole_power(-n, z)
    if n == 1:
        return z
    half = whole_power(n // 2, z)
    return half * half * z if n % 2 else half * half


def _off_the_imaginary_cuts(z: Value) -> Value:
    if leading(z).real.contains(0) and not abs(leading(z).imag) < 1:
        raise ValueError
    return z


def _with_slope(z: Value, name: str, slope: Callable[[acb_series], acb_series]) -> Value:
    """FLINT's function of that name, whose series is found from its derivative `slope`."""
    value = getattr(leading(z), name)()
    return (z.derivative() * slope(z)).integral() + value if isinstance(z, acb_series) else value


def _taylor(z: Value, coefficient: Callable[[int, arb | acb], arb | acb]) -> Value:
    """The function whose n-th Taylor coefficient at a point is `coefficient(n, point)`."""
    if not isinstance(z, acb_series):
        return coefficient(0, z)
    step, total = acb_series([0, *z.coeffs()[1:]], prec=z.prec), acb_series([], prec=z.prec)
    for n in reversed(range(z.prec)):
        total = total * step + coefficient(n, leading(z))
    return total


def atan(z: Value) -> Value:
    return _off_the_imaginary_cuts(z).atan()


def asin(z: Value) -> Value:
    return atan(z / right(1 - z * z).sqrt())


def acos(z: Value) -> Value:
    return arb.pi() / 2 - asin(z)


def asinh(z: Value) -> Value:
    return _with_slope(_off_the_imaginary_cuts(z), "asinh", lambda s: (1 + s * s).rsqrt())


def acosh(z: Value) -> Value:
    right(z - 1)
    return _with_slope(z, "acosh", lambda s: (s - 1).rsqrt() * (s + 1).rsqrt())


def atanh(z: Value) -> Value:
    right(1 - z), right(1 + z)
    return _with_slope(z, "atanh", lambda s: 1 / (1 - s * s))


def sinh(z: Value) -> Value:
    return (z.exp() - (-z).exp()) / 2 if isinstance(z, acb_series) else z.sinh()


def cosh(z: Value) -> Value:
    return (z.exp() + (-z).exp()) / 2 if isinstance(z, acb_series) else z.cosh()


def tanh(z: Value) -> Value:
    if isinstance(z, acb_series):
        side = -1 if leading(z).real < 0 else 1
        return side * (2 / (1 + (-2 * side * z).exp()) - 1)
    return z.tanh()


def sinc(z: Value) -> Value:
    return z.sin() / z if isinstance(z, acb_series) else z.sinc()


def ei(z: Value) -> Value:
    if isinstance(z, arb) or leading(z).real > 0:
        return z.ei()
    return -incomplete_gamma("gamma_upper", arb(0), -z)


def lambertw(z: Value, branch: Value = 0) -> Value:
    if isinstance(z, arb):
        return z.lambertw(integer_in(arb(branch)))
    right(z + arb(-1).exp())
    if branch != 0:
        raise ValueError
    return z.lambertw()


def _alike(*values: Value) -> list[Value]:
    """The values, all of the widest kind among them."""
    for value in values:
        if isinstance(value, acb_series):
            return [v if isinstance(v, acb_series) else acb_series([v], prec=value.prec) for v in values]
    return list(values) if all(isinstance(value, arb) for value in values) else list(map(acb, values))


def incomplete_gamma(name: str, s: Value, z: Value) -> Value:
    if isinstance(s, acb_series):
        raise ValueError
    if isinstance(z, acb_series):
        return getattr(acb_series, name)(acb(s), right(z))
    s, z = _alike(s, z)
    return getattr(right(z), name)(s)


def bessel(name: str, order: Value, z: Value) -> Value:
    is_whole = isinstance(order, arb) and order.is_integer()
    order, z = _alike(order, z)
    return method(name, order)(z if is_whole and name in ("bessel_i", "bessel_j") else right(z))


def zeta(s: Value, a: Value | None = None) -> Value:
    if a is None:
        return s.zeta()
    right(a)
    if isinstance(a, acb_series):
        if isinstance(s, acb_series):
            raise ValueError
        s = acb(s)
        return _taylor(a, lambda n, at: (-1) ** n * s.rising(n) / arb.fac_ui(n) * (s + n).zeta(at))
    if isinstance(s, acb_series):
        return s.zeta(acb(a))
    s, a = _alike(s, a)
    return s.zeta(a)


def _slopes_of_loggamma(at: acb, count: int) -> acb_series:
    """Stirling's series gives them all at once, a hundred times as quickly as Hurwitz's zeta on a wide ball."""
    saved, flint.ctx.cap = flint.ctx.cap, count
    try:
        return acb_series([at, 1], prec=count).lgamma()
    finally:
        flint.ctx.cap = saved


def polygamma(order: Value, z: Value) -> Value:
    """For an order that is no natural number this is Espinosa and Moll's function, as in SymPy."""
    if not isinstance(order, arb):
        raise ValueError
    if not (order.is_integer() and order >= 0):
        value = method("polygamma", order)(acb(right(z)) if isinstance(z, arb) else right(z))
        return value.real if isinstance(z, arb) else value
    n = integer_in(order)
    if (n or not isinstance(z, arb)) and leading(z).real > 0 and n < _QUICK_ORDER:
        slopes = _slopes_of_loggamma(acb(leading(z)), n + 1 + (z.prec if isinstance(z, acb_series) else 1))
        value = _taylor(z, lambda k, _: slopes[n + k + 1] * arb.fac_ui(n + k + 1) / arb.fac_ui(k))
        return value.real if isinstance(z, arb) else value

    if not leading(z).real > 0 and leading(z).real.rad() > 0.5:  # it meets a pole, or nearly
        raise ValueError

    def coefficient(k: int, at: arb | acb) -> arb | acb:
        if n + k == 0:
            return at.digamma()
        value = (-1) ** (n + k + 1) * arb.fac_ui(n + k) / arb.fac_ui(k) * acb(n + k + 1).zeta(acb(at))
        return value.real if isinstance(at, arb) else value

    return _taylor(z, coefficient)


def polylog(s: Value, z: Value) -> Value:
    if isinstance(z, acb_series):
        raise ValueError
    right(1 - z)
    if isinstance(s, acb_series):
        return acb_series.polylog(s, acb(z))
    s, z = _alike(s, z)
    return z.polylog(s)


def beta(a: Value, b: Value | None = None) -> Value:
    b = a if b is None else b
    return a.gamma() * b.gamma() * (a + b).rgamma()


def binomial(n: Value, k: Value) -> Value:
    if isinstance(k, arb) and k.is_integer() and 0 < k <= 64:  # a polynomial, which has no poles
        product = n
        for j in range(1, integer_in(k)):
            product = product * (n - j) / (j + 1)
        return product
    return (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma()


def harmonic(z: Value, order: Value = 1) -> Value:
    return polygamma(arb(0), z + 1) + arb.const_euler() if order == 1 else zeta(order) - zeta(order, z + 1)


def airy_slope(name: str, z: Value) -> Value:
    return getattr(z, name + "_prime")() if isinstance(z, acb_series) else getattr(z, name)(derivative=1)
