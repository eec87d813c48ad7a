"""Seeded problems about densities and series, with and without parameters, against `quadrature_oracle`.

    python tests/random_densities.py 5000 [first seed]

A case is right; refused, though the oracle can answer it; undecided, if the oracle cannot; or a failure.
"""

import collections
import math
import random
import re
import signal
import sys
import time

import numpy as np
import quadrature_oracle as oracle
import sympy as sp

from kangaroo_sym import (
    Family,
    InfeasibleError,
    InputError,
    KangarooError,
    LimitError,
    Metric,
    NoMaximumError,
    PrecisionError,
    Problem,
    UnsupportedError,
    entropy,
    kl_divergence,
)

REFUSALS = (UnsupportedError, PrecisionError, LimitError)
INF = math.inf
X = sp.Symbol("x")

# `y` is the distance from a finite end, or from a centre on the line. `C` is any number, and `K` a positive one.
KERNELS = {
    "interval": """1; y; y^K; y^(-1/2); 1 + K*y; exp(C*x); exp(C*x^2); K^x; 1/(1 + y); 2 + sin(K*x); cosh(C*x);
        abs(x - C); 1 + (x > C); gamma(1 + y); exp(cos(x)); 1 + x^2; y^y; sech(x); erfc(x); x^3 - pi*x + K; x - C""",
    "half": """exp(-K*y); y^K*exp(-y); exp(-K*y^2); exp(-y^K); (1 + y)^(-1 - K); 0.5^y; 1/(1 + y^2); y^(-y);
        exp(-y - K/y); exp(-log(y)^2); 1/gamma(1 + y); erfc(y); 1 - tanh(y); exp(-exp(y)); y^3/(exp(y) - 1);
        1/(1 + exp(y - C)); exp(-y)/sqrt(y); exp(-y)*(2 + cos(y)); exp(-abs(y - K)); 1/(1 + y); exp(-sqrt(y))""",
    "line": """exp(-K*y^2); exp(-K*abs(y)); 1/(1 + y^2); (K + y^2)^(-2); 1 - tanh(y)^2; sech(y); exp(-y^4 + C*y^2);
        exp(y - exp(y)); exp(-cosh(y)); y^2*exp(-y^2); exp(-y^2)*erfc(y); exp(-sqrt(1 + y^2)); 2^(-y^2);
        exp(-y)/(1 + exp(-y))^2; exp(-y^2)*(1 + (y > 0)); exp(-(y - C)^2); 1/sqrt(1 + y^2)""",
    "counts": """0.5^y; K^y/factorial(y); (1 + y)^(-1 - K); gamma(y + K)/factorial(y)/3^y; gamma(y + K)/gamma(y + 4);
        exp(-y^2/4); (1 + y)*0.8^y; 1/(1 + y^2); 0.7^y/(1 + y); 1/factorial(y)^2; exp(-sqrt(y)); 1/(1 + y);
        binomial(y + 3, y)*0.25^y; (1 + y)^(-y); (y - 2)^2*0.5^y; (y - K)*0.5^y""",
    "integers": "0.5^abs(y); exp(-y^2/3); 1/(1 + y^2); sech(y); exp(-K*abs(y - C)); (1 + y^2)^(-2)",
}
ANYWHERE = """x; x^2; x^3; abs(x - C); max(x, C); min(x^2, K); exp(C*x/4); K^x; 0.5^x; sign(x - C); 1/(1 + x^2);
    log(1 + x^2); atan(x); tanh(x - C); erf(x); asinh(x); sqrt(1 + x^2); cosh(x/4); sinh(x/4); sech(x); exp(-x^2);
    max(0.5^x, 1/4); x*(x > C); log(1 + exp(x)); erfc(x/K); abs(x^2 - K); (x - C)^2; x*abs(x); exp(x^2/8)"""
POSITIVE = """sqrt(y); log(1 + y); y^K; y*log(1 + y); loggamma(1 + y); digamma(1 + y); gamma(1 + y/4); (1 + y)^y;
    1/(K + y); coth(1 + y); acosh(2 + y); trigamma(1 + y)"""
FEATURES = {
    "interval": f"""{ANYWHERE}; {POSITIVE}; log(y); y^(-1/4); sin(K*x); cos(x); floor(x); ceiling(2*x); abs(sin(x));
        tan(y/5); cot(1/2 + y/4); sec(y/5); csc(1 + y/4); asin(y/6); acos(y/6); atanh(y/6); besseli(1, 1 + y);
        besselk(0, 1 + y); besselj(0, 1 + y); y^y; gamma(y); digamma(y); 1/y""",
    "half": f"{ANYWHERE}; {POSITIVE}; log(y); y^(-1/4); 1/y; log(y)^2; y^y; gamma(y)",
    "line": ANYWHERE,
    "counts": f"{ANYWHERE}; {POSITIVE}; factorial(y); log(factorial(y)); (-1)^x; (-0.5)^x; x*(-1)^x",
    "integers": ANYWHERE,
}
EVENTS = """x > C; x <= C; x^2 < K; abs(x - C) > K; K^x < 2; 0.5^x < 1/4; 0.3^x >= K; exp(-x) > K; 1/(x - 0.1) > C;
    x^3 - 2*x > C; tanh(x) < C/4; atan(x) > C/2; (x - C)*(x - K) > 0; log(1 + x^2) > K; cosh(x) < K + 1;
    max(x, -2*x) < K; sqrt(abs(x)) < K; 2^(-x^2) > 1/4; asinh(x) > C; x/(1 + x^2) > 0.3"""

# Supports, priors and statements in the parameters a and b, and then a feature whose mean is asked for.
SYMBOLIC = """
    [0, oo) | 1 | E(x) = T; [0, oo) | 1 | E(a*x) = K; [a, oo) | 1 | E(x) = b; [a, b] | 1 | ; [0, a] | x | ;
    (-oo, oo) | 1 | E(x) = a, E(x^2) = b; (-oo, oo) | 1 | E((x - a)^2) = T; (-oo, oo) | 1 | E(abs(x - a)) = T;
    (-oo, oo) | 1 | E(x^2) = a^2, E(abs(x)) <= a*sqrt(2/pi); [0, 2] | 1 | P(x < a) = 1/2; [-1, 2] | 1 | P(x > a) = T;
    [0, 3] | 1 | P(x < a) = 1/4, P(x < b) = 1/2, a < b; [0, 1] | 1 + a*x | ; [-1, 2] | 1 + T*x^2 | ;
    [0, 1] | a + b*x | ;
    [-pi, pi] | 1 + T*cos(x) | ; [0, oo) | exp(-T*x) | ; [0, oo) | x^a*exp(-b*x) | ; [0, oo) | (1 + a*x)*exp(-x) | ;
    [1, oo) | x^T | ; [1, oo) | 1 | E(log(x)) = T; [0, 1] | 1 | E(log(x)) = T; [0, 1] | x^a*(1 - x)^b | ;
    [0, 1] | a^x | ;
    (-oo, oo) | exp(-T*x^2) | ; (-oo, oo) | 1/(T + x^2) | ; (-oo, oo) | exp(-x^2) | E(x) = T; (-oo, a] | exp(b*x) | ;
    0..oo | 1 | E(x) = T; 1..oo | 1 | E(x) = T; 0..oo | 1/factorial(x) | E(x) = T; 0..oo | T^x | ; 1..oo | x^T | ;
    0..oo | (x + a)*0.5^x | ; 0..oo | gamma(x + a)/factorial(x)/2^x | ; [0, oo) | 1 | E(x^2) = T; [0, 1] | 1 | E(x) = T;
    [0, oo) | 1 | E(x) = a, E(1/x) = b; [0, oo) | 1 | E(x) = K, E(x^2) = T; [0, oo) | (x - a)^2*exp(-x) | ;
    [0, oo) | exp(-x) | P(x > a) = T; [a, 3] | 1/x | ; [0, oo) | exp(-x^a) | ; [0, oo) | (1 + x/a)^b | ;
    (-oo, oo) | 1 | E(x) = 0, E(x^2) = 1, E(x^3) = a; [0, oo) | 1 | E(x) = a, E(2*x) = b; [0, 1] | exp(T*x) | ;
    (-oo, oo) | 1 | E(x) = a, E(abs(x)) = b; [0, oo) | 1 | E(x) = a^2, E(x) >= 0; [0, 2] | abs(x - a) | ;
    [0, oo) | x^(-3/2) | E(x) = a, E(1/x) = 1/a + 1/b; [0, oo) | 1 | E(sqrt(x)) = T; [0, 1] | 1 + a*x + b*x^2 | """
TARGETS = "a; a; b; -a; a^2; 1/a; a + b; a*b; 1 - a; a/b; 2*a + 1; sqrt(a); log(a); a^2 - 1; exp(a); abs(a)"
ASKED = """x; x^2; (x > b); (x < a); exp(b*x); b^x; abs(x - b); x^b; max(x, b); log(x + b); sqrt(x - b); a*x + b;
    (x > 1); (x - b)^2; 1/(x + b); x*(x > b)"""
FISHER = """
    [0, oo) | x^(a - 1)*exp(-x/b); (-oo, oo) | exp(-(x - a)^2/(2*b^2)); (-oo, oo) | 1/(b^2 + (x - a)^2);
    [0, oo) | x^(-3/2)*exp(-a*(x - b)^2/(2*b^2*x)); [0, 1] | x^a*(1 - x)^b; [0, oo) | x*exp(-a*x^2/b^2);
    (-oo, oo) | exp(-abs(x - a)/b); [0, oo) | exp(-(log(x) - a)^2/b^2)/x; [0, oo) | (1 + x/b)^(-a - 1);
    0..oo | (a*b)^x/factorial(x); [0, oo) | x^(-a - 1)*exp(-b/x); [1, oo) | x^(a*b); [0, 1] | exp(a*x/b);
    (-oo, oo) | exp(a*x + b*x^2); [0, oo) | x^(a - 1)*exp(-(x/b)^a); (-oo, oo) | exp(-(x - a)/b - exp(-(x - a)/b))"""


class Wrong(AssertionError):
    pass


def pick(chance, options):
    return chance.choice(options.split(";")).strip()


def filled(chance, text, y="x"):
    text = re.sub(r"\bT\b", lambda _: f"({pick(chance, TARGETS)})", text)
    text = re.sub(r"\bC\b", lambda _: f"({pick(chance, '-2; -1; -1/2; -0.3; 0.4; 1/2; 1; 3/2; 2.5')})", text)
    text = re.sub(r"\bK\b", lambda _: f"({pick(chance, '1/4; 1/2; 0.8; 1; 3/2; 2; 3')})", text)
    return re.sub(r"\by\b", y, text)


class Setting:
    """A support, perhaps shifted or reflected, and formulas on it."""

    def __init__(self, chance, kind=None):
        self.chance = chance
        self.kind = kind or chance.choice(["interval", "half", "line", "counts"] * 3 + ["integers"])
        discrete = self.kind in ("counts", "integers")
        start = chance.choice([0, 0, 0, 1, -1, -3, 2] + ([] if discrete else [0.5, -1.25]))
        self.y, ends = f"(x - ({start}))" if start else "x", (start, INF)
        if self.kind == "interval":
            ends = start, start + chance.choice([1, 2, 4, 0.5])
        elif self.kind in ("line", "integers"):
            ends = -INF, INF
        elif chance.random() < 0.15:
            self.y, ends = f"({start} - x)", (-INF, start)
        self.support = (*ends, discrete)
        low, high = (str(end).replace("inf", "oo") for end in ends)
        self.trait = f"{low}..{high}" if discrete else f"[{low}, {high}]"

    def formula(self, options):
        return filled(self.chance, pick(self.chance, options), self.y)

    def prior(self):
        kernels = [self.formula(KERNELS[self.kind]) for _ in range(self.chance.choice([1, 1, 1, 2]))]
        return self.chance.choice([" + ", " + 3*", "*"]).join(f"({kernel})" for kernel in kernels)

    def feature(self):
        if self.chance.random() < 0.25:
            return f"({self.formula(EVENTS)})"
        parts = [self.formula(FEATURES[self.kind]) for _ in range(self.chance.choice([1, 1, 1, 2]))]
        return self.chance.choice([" + ", " - ", "*"]).join(f"({part})" for part in parts)


def problem(log, trait, prior, *statements):
    text = "\n".join([f"x: {trait}", f"prior: {prior}", *statements])
    log.append(text.replace("\n", "; "))
    return Problem.parse(text)


def compare(found, expected, what, tolerance=2e-6):
    if found.is_finite is False or found is sp.nan:
        raise Wrong(f"{what} is {found}, not {expected}")
    try:
        value = float(found)
    except PrecisionError:
        value = 0  # it is 0 to hundreds of places
    if value != expected and not abs(value - expected) <= tolerance * max(abs(expected), 1e-3):
        raise Wrong(f"{what} is {value}, not {expected}")


def answer(ask, is_answerable):
    """The package's answer and None, or None and the verdict on its error."""
    try:
        return ask(), None
    except REFUSALS as error:
        return None, f"refused: {error}" if is_answerable else "undecided"
    except KangarooError as error:
        if is_answerable:
            raise Wrong(f"{type(error).__name__}: {error}") from None
        return None, "right"


def a_mean(chance, log):
    s = Setting(chance)
    prior, feature = s.prior(), s.feature()
    log.append(f"mean of {feature}")
    expected = oracle.means(s.support, prior, [feature])
    is_density = oracle.integrals(s.support, prior, []) is not None
    p, verdict = answer(problem(log, s.trait, prior).solve, is_density)
    if verdict:
        return verdict
    if (oracle.values(prior, oracle.rule(s.support, [prior], 12)[0]) < -1e-9).any():
        raise Wrong("the prior is negative")
    found, verdict = answer(lambda: p.mean(feature), expected is not None)
    if verdict or expected is None:
        if not verdict and oracle.diverges(s.support, f"({prior})*({feature})"):
            return "right" if found.is_infinite else "undecided: finite, though it seems to diverge"
        return verdict or "undecided"
    if not (found.is_infinite and oracle.diverges(s.support, f"({prior})*({feature})")):  # beyond the floats
        compare(found, expected[0], "the mean")
    return "right"


def a_solution(chance, log):
    s = Setting(chance)
    prior = s.prior() if chance.random() < 0.7 else "1"
    for _ in range(20):
        features = [s.feature() for _ in range(chance.choice([1, 1, 2]))]
        tilt = " + ".join(f"({chance.choice([-1, -0.5, -0.2, 0.3])})*({f})" for f in features)
        pairs = [f"({f})*({g})" for f in features for g in features]
        moments = oracle.means(s.support, f"({prior})*exp({tilt})", features + pairs)
        if moments is not None:
            targets, squares = moments[: len(features)], moments[len(features) :].reshape(len(features), -1)
            spread = np.linalg.eigvalsh(squares - np.outer(targets, targets))
            if spread[0] > 1e-3 * max(squares.max(), 1e-2):
                break
    else:
        return "undecided"
    targets = [float(f"{target:.6g}") for target in targets]
    posed = problem(log, s.trait, prior, *(f"E({f}) = {t}" for f, t in zip(features, targets)))
    multipliers, verdict = answer(posed.multipliers, True)
    if verdict:
        return verdict
    try:
        weight = f"({prior})*exp({' + '.join(f'({float(m)})*({f})' for m, f in zip(multipliers, features))})"
    except PrecisionError as error:
        return f"refused: {error}"
    totals = oracle.integrals(s.support, weight, [*features, f"log({weight})"])
    if totals is None:
        return "undecided"
    for target, total in zip(targets, totals[1:]):
        compare(sp.Float(target), total / totals[0], "a mean under the multipliers", 2e-5)
    nodes, weights = oracle.rule(s.support, [weight], 12)
    place = nodes[np.nanargmax(np.where(abs(nodes) < 50, oracle.values(weight, nodes) * weights, 0))]
    density = posed.solve().density.subs(X, sp.Float(place, 30))  # SymPy stalls on x^x at a fraction
    compare(density, oracle.values(weight, place) / totals[0], f"the density at {place}", 2e-5)
    found, verdict = answer(lambda: entropy(posed.solve()), True)
    if not verdict:
        compare(found + 1, math.log(totals[0]) - totals[-1] / totals[0] + 1, "the entropy plus 1", 2e-5)
    return verdict or "right"


def a_divergence(chance, log):
    first = Setting(chance, chance.choice(["interval", "half", "line", "counts"]))
    second = (
        first
        if chance.random() < 0.5
        else Setting(chance, "counts" if first.support[2] else chance.choice(["half", "line"]))
    )
    p, q = first.prior(), second.prior()
    totals = [oracle.integrals(s.support, weight, []) for s, weight in ((first, p), (second, q))]
    if totals[0] is None or totals[1] is None:
        return "undecided"
    is_covered = second.support[0] <= first.support[0] and first.support[1] <= second.support[1]
    expected = oracle.means(first.support, p, [f"log({p}) - log({q})"]) if is_covered else None
    pair = problem(log, first.trait, p), problem(log, second.trait, q)
    found, verdict = answer(lambda: kl_divergence(*(one.solve() for one in pair)), expected is not None)
    if verdict or (is_covered and expected is None):
        return verdict or "undecided"
    if is_covered:
        compare(found + 1, expected[0] + math.log(totals[1][0] / totals[0][0]) + 1, "KL plus 1")
    elif found is not sp.oo:
        raise Wrong(f"KL is {found}, not oo")
    return "right"


def a_domain(chance, log):
    s = Setting(chance, chance.choice(["half", "line", "counts"]))
    prior, features = s.prior(), [s.formula(FEATURES[s.kind]) for _ in range(chance.choice([1, 2]))]
    multipliers = [chance.choice([-2.1, -0.35, 0, 0.15, 1.3]) for _ in features]
    log.append(f"features {features} at {multipliers}")
    space = problem(log, s.trait, prior).space
    weight = f"({prior})*exp({' + '.join(f'({m})*({f})' for m, f in zip(multipliers, features))})"
    if any(
        name in weight for name in ("gamma(1 + ", "gamma(x", "gamma((", "^x", ")^(x", "x^2/8", "factorial")
    ):
        total = (
            None if any(multipliers) else oracle.integrals(s.support, prior, [])
        )  # too steep to look at far out
        is_divergent = False
    else:
        total, is_divergent = oracle.integrals(s.support, weight, []), oracle.diverges(s.support, weight)
    family = Family(space, *features, prior=prior)
    domain, verdict = answer(lambda: family.domain, total is not None)
    if verdict or (total is None and not is_divergent):
        return verdict or "undecided"
    holds = domain.subs(dict(zip(family.parameters, (sp.Rational(str(m)) for m in multipliers))))
    if bool(holds) == is_divergent:
        raise Wrong(f"the domain is {domain}")
    return "right"


def a_supremum(chance, log):
    """More statements never raise the supremum, and no narrower support has a larger entropy."""
    pool = ["sqrt(x)", "x", "x + x^(-1/4)", "x^2 - x", "x^2", "x^(-1/4)", "x^(3/2)", "x^3 + x^(-1/8)"]
    features = chance.sample(pool, chance.choice([2, 2, 3]))
    weight = chance.choice(["exp(-sqrt(x))", "exp(-x)", "exp(-x) + exp(-x/6)/30", "x^(-1/2)*exp(-x)"])
    targets = oracle.means((0, INF, False), weight, features) * [chance.choice([1, 1, 1.4]) for _ in features]
    statements = [f"E({f}) = {t:.3g}" for f, t in zip(features, targets)]

    def supremum(trait, some):
        try:
            return float(entropy(problem(log, trait, "1", *some).solve()))
        except NoMaximumError as error:
            return float(error.supremum)
        except InfeasibleError:
            return -INF

    try:
        whole = supremum("[0, oo)", statements)
        above = [supremum("[0, oo)", statements[:k] + statements[k + 1 :]) for k in range(len(features))]
    except REFUSALS as error:
        return f"refused: {error}"
    if whole > min(above) + 1e-9:
        raise Wrong(f"the supremum is {whole}, but only {min(above)} with a statement less")
    return "right"


def values_of_parameters(chance):
    return {name: pick(chance, "-2.3; -1.1; -0.7; -0.2; 0.3; 0.45; 0.7; 1.3; 1.9; 2.6; 4.2") for name in "ab"}


def at(values, text):
    return re.sub(r"\b[ab]\b", lambda name: f"({values[name[0]]})", text)


def exact(values):
    return {sp.Symbol(name): sp.Rational(value) for name, value in values.items()}


def support_of(trait):
    ends = re.split(r"\.\.|, ", trait if ".." in trait else trait[1:-1])
    return *(float(eval(end, {"oo": INF, "pi": math.pi})) for end in ends), ".." in trait


def with_parameters(chance, log):
    """Substituting before solving, against substituting after."""
    trait, prior, known = (part.strip() for part in filled(chance, pick(chance, SYMBOLIC)).split("|"))
    statements, asked = re.split(r", (?=[EPa])", known) if known else [], pick(chance, ASKED)
    general = problem(log, trait, prior, *statements)
    log.append(f"mean of {asked}")
    try:
        conditions = general.conditions
        p = None if conditions is sp.false else general.solve()
    except REFUSALS as error:
        return f"refused: {error}"
    except (InputError, NoMaximumError):
        conditions, p = sp.false, None
    mean, verdict = answer(lambda: p.mean(asked), False) if p else (None, None)
    for values in (values_of_parameters(chance) for _ in range(3)):
        log.append(str(values))
        assumed = [eval(at(values, s)) for s in statements if s[0] == "a"]
        stated = [at(values, s) for s in statements if s[0] != "a"]
        try:
            special = (
                problem([], at(values, trait), at(values, prior), *stated).solve() if all(assumed) else None
            )
        except REFUSALS:
            continue
        except KangarooError:
            special = None
        is_open = conditions.has(sp.oo, sp.Integral, sp.Sum)
        nudged = [exact(values) | exact({"a": f"{float(values['a']) + h:.3f}"}) for h in (0, 1e-3, -1e-3)]
        verdicts = set() if is_open else {bool(conditions.subs(point)) for point in nudged}
        # On the boundary a formula may break down, though there is a solution.
        if len(verdicts) == 1 and verdicts != {special is not None}:
            raise Wrong(f"the conditions are {conditions}, and the solution is {special}")
        if p is None or not p.free_symbols:
            continue
        after, refusal = answer(lambda values=values: p.subs(**values), special is not None)
        if after is not None and special is None:
            raise Wrong(f"subs gives {after}")
        if special is None or refusal:
            continue
        support = support_of(at(values, trait))
        nodes = oracle.rule(support, [], 12)[0]
        place = sp.Rational(
            str(round(chance.choice(nodes[abs(nodes - max(support[0], min(support[1], 0))) < 3]), 3))
        )
        if support[0] < place < support[1] or support[2]:
            expected = float(special.density.subs(X, place))
            compare(after.density.subs(X, place), expected, "the density after subs")
            if not p.density.has(sp.Integral, sp.Sum) and len(verdicts) < 2:
                formula = p.density.subs(exact(values)).subs(X, place)
                is_flat = not special.density.has(X)  # a formula in a multiplier may be 0/0 where that is 0
                if not (is_flat and formula is sp.nan):
                    compare(formula, expected, "the formula")
        expected, _ = answer(lambda special=special, values=values: special.mean(at(values, asked)), False)
        if (
            mean is not None
            and expected is not None
            and len(verdicts) < 2
            and not mean.has(sp.Integral, sp.Sum)
        ):
            found = mean.subs(exact(values))
            if expected.is_infinite and found not in (expected, sp.nan):
                raise Wrong(f"the mean {mean} should be infinite")
            if not expected.is_infinite and not (found is sp.nan and not special.density.has(X)):
                compare(found, float(expected), f"the mean {mean}")
    return verdict if verdict and verdict.startswith("refused") else "right"


def a_metric(chance, log):
    trait, weight = (part.strip() for part in pick(chance, FISHER).split("|"))
    weight = re.sub(r"\bb\b", pick(chance, "b; b; (-b); (b^2); (1/b); (2*b + 1)"), weight)
    space = problem(log, trait, weight).space
    metrics = []
    for values in (values_of_parameters(chance) for _ in range(4)):
        moved = [
            [at(values | {name: f"{values[name]} + {h}"}, weight) for h in (1e-5, -1e-5)] for name in "ab"
        ]
        scores = [f"log(({ahead})/({behind}))/2e-5" for ahead, behind in moved]
        products = [f"{u}*{v}" for u in scores for v in scores]
        own = f"({at(values, weight)})"
        if oracle.integrals(support_of(trait), own, []) is not None:
            x, w = oracle.rule(support_of(trait), [own], 25)
            mass = np.nan_to_num(oracle.values(own, x) * w)
            x, mass = x[mass > 1e-30 * mass.sum()], mass[mass > 1e-30 * mass.sum()] / mass.sum()
            moments = np.array([oracle.values(formula, x) @ mass for formula in scores + products])
            if np.isfinite(moments).all():
                metrics.append((values, moments[2:] - np.outer(moments[:2], moments[:2]).ravel()))
    metric, verdict = answer(lambda: Metric.fisher(weight, ["a", "b"], space).matrix, bool(metrics))
    if verdict or metric.has(sp.Integral, sp.Sum):
        return verdict or "refused: an integral is left"
    for values, entries in metrics:
        log.append(str(values))
        for found, expected in zip(metric, entries):
            compare(found.subs(exact(values)) + 1, expected + 1, f"{found} plus 1", 1e-3)
    return "right" if metrics else "undecided"


KINDS = [a_mean, with_parameters, a_solution, a_mean, with_parameters, a_divergence, a_mean, a_domain] * 2
KINDS += [a_solution, a_mean, a_metric, a_supremum]


def check(seed, log=None):
    """The verdict on one case. A wrong answer or a foreign exception is raised."""
    return KINDS[seed % len(KINDS)](random.Random(seed), [] if log is None else log)


def main(count, first=0):
    def hang(*_):
        raise TimeoutError("no answer in a minute")

    signal.signal(signal.SIGALRM, hang)
    tally = collections.Counter()
    for seed in range(first, first + count):
        log, start = [], time.process_time()
        signal.alarm(60)
        try:
            verdict = check(seed, log)
        except Exception as error:
            verdict = f"failed: {type(error).__name__}: {error}"
        signal.alarm(0)
        tally[verdict.partition(":")[0]] += 1
        if (seconds := time.process_time() - start) > 5 or ":" in verdict:
            print(f"{seed} ({seconds:.0f} s) {verdict:.250}  <<  {' | '.join(log)}", flush=True)
    print(dict(tally))
    return tally["failed"]


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])) > 0)
