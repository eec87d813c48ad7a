"""The one table of functions: their names in text and in Wolfram code, and their values on balls."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import cast

import sympy as sp
from flint import acb, arb

from kangaroo_sym.exact.numbers import analytic as an
from kangaroo_sym.exact.numbers.analytic import Value
from kangaroo_sym.numeric.precision import integer_in


@dataclass(frozen=True)
class Function:
    """`real` is not finite where the function is not real. `analytic` is None for one with jumps or kinks.

    `wolfram` takes the same arguments in the same order. It is None where the export must rearrange them.
    """

    real: Callable[..., arb]
    analytic: Callable[..., Value] | None
    wolfram: str | None
    counts: range = range(1, 2)  # of arguments


def _flint(name: str, wolfram: str) -> Function:
    """A function without branch cuts, which FLINT has under `name`."""
    return Function(getattr(arb, name), an.method(name), wolfram)


def _on_the_right(name: str, wolfram: str) -> Function:
    return Function(getattr(arb, name), lambda z: an.method(name)(an.right(z)), wolfram)


def _continued(analytic: Callable[..., Value], wolfram: str | None, counts: range = range(1, 2)) -> Function:
    """A function whose continuation serves for all of its real domain."""

    def real(*arguments: arb) -> arb:
        try:
            return cast(arb, analytic(*arguments))
        except ValueError:
            return arb.nan()

    return Function(real, analytic, wolfram, counts)


def _of_reciprocal(name: str, analytic: Callable[[Value], Value], wolfram: str) -> Function:
    return Function(lambda x: getattr(1 / x, name)(), lambda z: analytic(1 / z), wolfram)


def _bessel(name: str, wolfram: str) -> Function:
    return Function(lambda order, x: getattr(x, name)(order), partial(an.bessel, name), wolfram, _TWO)


def _incomplete_gamma(name: str, wolfram: str | None) -> Function:
    return Function(lambda s, x: getattr(x, name)(s), partial(an.incomplete_gamma, name), wolfram, _TWO)


def _elliptic_k(m: Value) -> Value:
    an.right(1 - m)
    return acb(m).elliptic_k().real if isinstance(m, arb) else m.elliptic_k()


def _expint(order: Value, z: Value) -> Value:
    return ((order - 1) * an.right(z).log()).exp() * an.incomplete_gamma("gamma_upper", 1 - order, z)


def _lambertw(x: arb, branch: arb | int = 0) -> arb:
    return x.lambertw(integer_in(arb(branch))) if branch in (0, -1) else arb.nan()


def _step(x: arb, at_zero: arb | float = 0.5) -> arb:
    return arb(at_zero) if x.is_zero() else arb(0).union(1).union(at_zero) if x.contains(0) else arb(x > 0)


_TWO, _ONE_OR_TWO, _MANY = range(2, 3), range(1, 3), range(2, 100)

FUNCTIONS: dict[type, Function] = {
    sp.exp: _flint("exp", "Exp"),
    sp.log: Function(arb.log, lambda z: an.right(z).log(), None, _ONE_OR_TWO),
    sp.sin: _flint("sin", "Sin"),
    sp.cos: _flint("cos", "Cos"),
    sp.tan: _flint("tan", "Tan"),
    sp.cot: Function(arb.cot, lambda z: z.cos() / z.sin(), "Cot"),
    sp.sec: Function(arb.sec, lambda z: 1 / z.cos(), "Sec"),
    sp.csc: Function(arb.csc, lambda z: 1 / z.sin(), "Csc"),
    sp.sinc: Function(arb.sinc, an.sinc, "Sinc"),
    sp.asin: Function(arb.asin, an.asin, "ArcSin"),
    sp.acos: Function(arb.acos, an.acos, "ArcCos"),
    sp.atan: Function(arb.atan, an.atan, "ArcTan"),
    sp.acot: _of_reciprocal("atan", an.atan, "ArcCot"),
    sp.asec: _of_reciprocal("acos", an.acos, "ArcSec"),
    sp.acsc: _of_reciprocal("asin", an.asin, "ArcCsc"),
    sp.atan2: Function(arb.atan2, None, None, _TWO),
    sp.sinh: Function(arb.sinh, an.sinh, "Sinh"),
    sp.cosh: Function(arb.cosh, an.cosh, "Cosh"),
    sp.tanh: Function(arb.tanh, an.tanh, "Tanh"),
    sp.coth: Function(arb.coth, lambda z: 1 / an.tanh(z), "Coth"),
    sp.sech: Function(arb.sech, lambda z: 1 / an.cosh(z), "Sech"),
    sp.csch: Function(arb.csch, lambda z: 1 / an.sinh(z), "Csch"),
    sp.asinh: Function(arb.asinh, an.asinh, "ArcSinh"),
    sp.acosh: Function(arb.acosh, an.acosh, "ArcCosh"),
    sp.atanh: Function(arb.atanh, an.atanh, "ArcTanh"),
    sp.acoth: _of_reciprocal("atanh", an.atanh, "ArcCoth"),
    sp.asech: _of_reciprocal("acosh", an.acosh, "ArcSech"),
    sp.acsch: _of_reciprocal("asinh", an.asinh, "ArcCsch"),
    sp.gamma: _flint("gamma", "Gamma"),
    sp.factorial: Function(arb.fac, lambda z: (z + 1).gamma(), "Factorial"),
    sp.loggamma: _on_the_right("lgamma", "LogGamma"),
    sp.polygamma: _continued(an.polygamma, "PolyGamma", _TWO),
    sp.beta: _continued(an.beta, "Beta", _TWO),
    sp.binomial: _continued(an.binomial, "Binomial", _TWO),
    sp.RisingFactorial: _continued(lambda z, k: (z + k).gamma() * z.rgamma(), "Pochhammer", _TWO),
    sp.FallingFactorial: _continued(
        lambda z, k: (z + 1).gamma() * (z - k + 1).rgamma(), "FactorialPower", _TWO
    ),
    sp.harmonic: _continued(an.harmonic, "HarmonicNumber", _ONE_OR_TWO),
    sp.lowergamma: _incomplete_gamma("gamma_lower", None),
    sp.uppergamma: _incomplete_gamma("gamma_upper", "Gamma"),
    sp.erf: _flint("erf", "Erf"),
    sp.erfc: _flint("erfc", "Erfc"),
    sp.erfi: _flint("erfi", "Erfi"),
    sp.erfinv: Function(arb.erfinv, None, "InverseErf"),
    sp.erfcinv: Function(arb.erfcinv, None, "InverseErfc"),
    sp.Ei: Function(arb.ei, an.ei, "ExpIntegralEi"),
    sp.expint: Function(lambda order, x: x.expint(order), _expint, "ExpIntegralE", _TWO),
    sp.li: Function(arb.li, lambda z: an.ei(an.right(z).log()), "LogIntegral"),
    sp.Si: _flint("si", "SinIntegral"),
    sp.Ci: _on_the_right("ci", "CosIntegral"),
    sp.Shi: _flint("shi", "SinhIntegral"),
    sp.Chi: _on_the_right("chi", "CoshIntegral"),
    sp.fresnels: _flint("fresnel_s", "FresnelS"),
    sp.fresnelc: _flint("fresnel_c", "FresnelC"),
    sp.zeta: Function(arb.zeta, an.zeta, None, _ONE_OR_TWO),
    sp.polylog: Function(lambda s, x: x.polylog(s), an.polylog, "PolyLog", _TWO),
    sp.LambertW: Function(_lambertw, an.lambertw, None, _ONE_OR_TWO),
    sp.besseli: _bessel("bessel_i", "BesselI"),
    sp.besselj: _bessel("bessel_j", "BesselJ"),
    sp.besselk: _bessel("bessel_k", "BesselK"),
    sp.bessely: _bessel("bessel_y", "BesselY"),
    sp.airyai: _flint("airy_ai", "AiryAi"),
    sp.airybi: _flint("airy_bi", "AiryBi"),
    sp.airyaiprime: _continued(lambda z: an.airy_slope("airy_ai", z), "AiryAiPrime"),
    sp.airybiprime: _continued(lambda z: an.airy_slope("airy_bi", z), "AiryBiPrime"),
    sp.elliptic_k: _continued(_elliptic_k, "EllipticK"),
    sp.Abs: Function(abs, None, "Abs"),
    sp.sign: Function(arb.sgn, None, "Sign"),
    sp.Heaviside: Function(_step, None, None, _ONE_OR_TWO),
    sp.floor: Function(arb.floor, None, "Floor"),
    sp.ceiling: Function(arb.ceil, None, "Ceiling"),
    sp.frac: Function(lambda x: x - x.floor(), None, None),
    sp.Mod: Function(lambda x, m: x - m * (x / m).floor(), None, "Mod", _TWO),
    sp.Min: Function(lambda *values: reduce(arb.min, values), None, "Min", _MANY),
    sp.Max: Function(lambda *values: reduce(arb.max, values), None, "Max", _MANY),
}

# The names in text, each with its builder and its numbers of arguments. The first name of a function is written.
NAMES: dict[str, tuple[Callable[..., sp.Expr], range]] = {
    "abs": (sp.Abs, range(1, 2)),
    "min": (sp.Min, _MANY),
    "max": (sp.Max, _MANY),
    **{function.__name__: (function, entry.counts) for function, entry in FUNCTIONS.items()},
    **{name: (getattr(sp, name), range(1, 2)) for name in ("sqrt", "ln", "digamma", "trigamma")},
}

# Elementary functions in terms of exp, log, sqrt, sin, cos, atan and tanh, on all of their real domains.
DEFINITIONS: dict[type, Callable[..., sp.Expr]] = {
    sp.tan: lambda x: sp.sin(x) / sp.cos(x),
    sp.cot: lambda x: sp.cos(x) / sp.sin(x),
    sp.sec: lambda x: 1 / sp.cos(x),
    sp.csc: lambda x: 1 / sp.sin(x),
    sp.sinc: lambda x: sp.sin(x) / x,
    sp.asin: lambda x: 2 * sp.atan(x / (1 + sp.sqrt(1 - x**2))),
    sp.acos: lambda x: sp.pi / 2 - DEFINITIONS[sp.asin](x),
    sp.acot: lambda x: sp.atan(1 / x),
    sp.asec: lambda x: DEFINITIONS[sp.acos](1 / x),
    sp.acsc: lambda x: DEFINITIONS[sp.asin](1 / x),
    sp.sinh: lambda x: (sp.exp(x) - sp.exp(-x)) / 2,
    sp.cosh: lambda x: (sp.exp(x) + sp.exp(-x)) / 2,
    sp.coth: lambda x: 1 / sp.tanh(x),
    sp.sech: lambda x: 2 / (sp.exp(x) + sp.exp(-x)),
    sp.csch: lambda x: 2 / (sp.exp(x) - sp.exp(-x)),
    sp.asinh: lambda x: sp.log(x + sp.sqrt(x**2 + 1)),
    sp.acosh: lambda x: sp.log(x + sp.sqrt(x**2 - 1)),
    sp.atanh: lambda x: (sp.log(1 + x) - sp.log(1 - x)) / 2,
    sp.acoth: lambda x: DEFINITIONS[sp.atanh](1 / x),
    sp.asech: lambda x: DEFINITIONS[sp.acosh](1 / x),
    sp.acsch: lambda x: DEFINITIONS[sp.asinh](1 / x),
}


def function_of(kind: type) -> Function | None:
    """The entry for a class of SymPy expressions, or for the class that it derives from."""
    return FUNCTIONS.get(kind) or next((FUNCTIONS[base] for base in kind.__mro__ if base in FUNCTIONS), None)
