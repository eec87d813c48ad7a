"""Integrals and sums of formulas in `x`, in floats. It shares no code with the package, nor uses SymPy."""

import ast
import itertools
import math
import re
from functools import cache

import mpmath
import numpy as np
from scipy import optimize, special

SHARED = "exp log sqrt sin cos tan sinh cosh tanh floor sign"
NUMPY = {name: getattr(np, name) for name in SHARED.split()} | {
    **{name: getattr(np, "arc" + name[1:]) for name in ["asin", "acos", "atan", "asinh", "acosh", "atanh"]},
    **{name: getattr(special, name) for name in ["erf", "erfc", "gamma", "digamma"]},
    **{"abs": np.abs, "min": np.minimum, "max": np.maximum, "ceiling": np.ceil, "pi": np.pi},
    **{"loggamma": special.gammaln, "besseli": special.iv, "besselk": special.kv, "besselj": special.jv},
    "trigamma": lambda x: special.polygamma(1, x),
    "factorial": lambda x: special.gamma(x + 1),
    "binomial": special.binom,
    "cot": lambda x: 1 / np.tan(x),
    "sec": lambda x: 1 / np.cos(x),
    "csc": lambda x: 1 / np.sin(x),
    "coth": lambda x: 1 / np.tanh(x),
    "sech": lambda x: 1 / np.cosh(x),
}
MPMATH = {name: getattr(mpmath, name, None) for name in NUMPY} | {
    **{"abs": abs, "min": min, "max": max, "ceiling": mpmath.ceil},
    "trigamma": lambda x: mpmath.psi(1, x),
    "tanh_gap": lambda x: 2 / (1 + mpmath.exp(2 * x)),
    "exp": lambda x: mpmath.exp(min(x, 1e200)) if x > -1e200 else 0,  # or exp(exp(x)) would never return
}


@cache
def _code(text):
    return compile(text.replace("^", "**"), "formula", "eval")


def values(text, x):
    with np.errstate(all="ignore"):
        return np.broadcast_to(eval(_code(text), NUMPY | {"x": np.asarray(x, float)}), np.shape(x)) * 1.0


def _switches(text):
    """Formulas that change their sign wherever `text` has a kink or a jump."""
    for node in ast.walk(ast.parse(text.replace("^", "**"))):
        name = getattr(getattr(node, "func", None), "id", None)
        if isinstance(node, ast.Compare):
            yield f"({ast.unparse(node.left)}) - ({ast.unparse(node.comparators[0])})"
        elif name in ("abs", "sign", "min", "max"):
            yield " - ".join(f"({ast.unparse(argument)})" for argument in node.args)
        elif name in ("floor", "ceiling"):
            yield f"sin(pi*({ast.unparse(node.args[0])}))"


def _stops(low, high, texts):
    first = low if math.isfinite(low) else min(high, 0) - 40
    last = high if math.isfinite(high) else max(low, 0) + 40
    near = (last - first) * np.logspace(-12, -4, 30)
    grid = np.unique([*np.linspace(first, last, 4002)[1:-1], *(first + near), *(last - near)])
    stops = {low, high}
    for switch in {switch for text in texts for switch in _switches(text)}:
        signs = np.sign(values(switch, grid))
        stops |= set(grid[1:-1][(signs[1:-1] == 0) & (signs[:-2] != 0) & (signs[2:] != 0)])
        for k in np.flatnonzero(signs[:-1] * signs[1:] < 0):
            stops.add(optimize.brentq(lambda x, f=switch: values(f, x), grid[k], grid[k + 1], xtol=1e-15))
    even = np.linspace(first, last, 43)
    return sorted(stops | {stop for stop in even if min(abs(stop - other) for other in stops) > 1e-3})


def rule(support, texts, steps):
    """Nodes and weights: tanh-sinh between the kinks, or the integers and then an integral for their tail."""
    low, high, discrete = support
    t = np.arange(-5 * steps, 5 * steps + 1) / steps
    y = np.exp(2 * np.sinh(t))
    dy = 2 * y * np.cosh(t) / steps
    if discrete:
        far = 400 * steps
        nodes = [np.arange(max(low, -far), min(high, far) + 1)]
        weights = [np.ones(len(nodes[0]))]
        for end in (end for end in (low, high) if math.isinf(end)):
            nodes.append(np.sign(end) * np.floor(far + 1 + far * y))
            weights.append(far * dy)
        return np.concatenate(nodes), np.concatenate(weights)
    nodes, weights = [], []
    for a, b in itertools.pairwise(_stops(low, high, texts)):
        if math.isinf(a) or math.isinf(b):
            x, w = (b - y if math.isinf(a) else a + y), dy
        else:
            x = np.where(y < 1, a + (b - a) * y / (1 + y), b - (b - a) / (1 + y))
            w = (b - a) * dy / (1 + y) ** 2
        nodes.append(x[(a < x) & (x < b)])
        weights.append(w[(a < x) & (x < b)])
    return np.concatenate(nodes), np.concatenate(weights)


def integrals(support, weight, factors):
    """The integrals of the weight and of its product with each factor. None if they do not settle."""
    found = []
    for steps in (12, 25):
        x, w = rule(support, [weight, *factors], steps)
        with np.errstate(all="ignore"):
            mass = values(weight, x) * w
            if (lost := np.isnan(mass) & (abs(x) > 100)).any():  # overflows far out; see `diverges`
                seen = ~lost & (mass != 0)
                last = np.argsort(abs(x[seen]))[-4 if support[2] else -1 :]  # a denominator overflows first
                if not seen.any() or mass[seen][last].max() > 1e-15 * np.nansum(mass):
                    return None
                mass[lost] = 0
            terms = np.array([np.where(mass == 0, 0, mass * values(f, x)) for f in ["1", *factors]])
            found.append((terms.sum(axis=1), abs(terms).sum(axis=1)))
    (rough, _), (totals, sizes) = found
    if (mass < 0).any() or not np.isfinite([*sizes, *rough]).all() or not totals[0] > 1e-200:
        return None
    if (abs(rough - totals) > 1e-8 * sizes).any():
        return None
    return None if any(diverges(support, f"({weight})*({f})") for f in ["1", *factors]) else totals


def means(support, weight, factors):
    totals = integrals(support, weight, factors)
    return None if totals is None else totals[1:] / totals[0]


def diverges(support, text):
    """Whether a formula fails to fall faster than 1 / x far out, or grows like it near a finite end."""
    low, high, discrete = support
    if not re.search(r"tanh\([-+\d./x() ]*\)\^2", text):
        text = text.replace("(1 - tanh(", "(tanh_gap(")  # which would round to 0

    def size(end, side, step):
        x = -side * step if math.isinf(end) else mpmath.mpf(repr(end)) + side / step
        try:
            return abs(eval(_code(text), MPMATH | {"x": x})) * (step if math.isinf(end) else 1 / step)
        except (OverflowError, ZeroDivisionError, MemoryError, TypeError):
            return mpmath.inf

    with mpmath.workdps(60):
        for end, side in ((low, 1), (high, -1)):
            if math.isinf(end) or not discrete:
                near, far = (
                    max(size(end, side, mpmath.mpf(step + k)) for k in range(3)) for step in (10**8, 10**16)
                )
                if far > near / 2.1 and far > 0:
                    return True
    return False
