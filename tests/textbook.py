"""Results as textbooks print them. Each is a call, and the formulas that it should give in about as few operations."""

import sympy as sp
from sympy import (
    Abs,
    atanh,
    besseli,
    besselk,
    cos,
    cosh,
    coth,
    exp,
    log,
    pi,
    polygamma,
    sin,
    sinh,
    sqrt,
    tanh,
    zeta,
)
from sympy import Rational as R

from kangaroo_sym import (
    Distribution,
    Family,
    Metric,
    Problem,
    Space,
    cross_entropy,
    entropy,
    kl_divergence,
    mutual_information,
)

L1, L2, L3, H1, H2, H3 = sp.symbols("lambda_1:4 eta_1:4")
E1, E2, E3, m1, m2, s1, s2, b1, b2 = sp.symbols("E_1:4 m_1:3 s_1:3 b_1:3")
a, b, f, h, k, m, p, q, r, s, t, w, x, z, J, K, M, T, U, eps = sp.symbols(
    "a b f h k m p q r s t w x z J K M T U eps"
)
theta, phi = sp.symbols("theta phi")
LINE, HALF, UNIT = (Space(x=sp.Interval(*ends)) for ends in ((-sp.oo, sp.oo), (0, sp.oo), (0, 1)))
ROOS = Space(hand=["right", "left"], eyes=["blue", "green"])
BITS = Space(x=[0, 1], y=[0, 1])
Z65 = 1 + exp(L1) + exp(L2) + exp(L1 + L2 + L3)
W = sqrt(sinh(h) ** 2 + exp(-4 * K))


def problem(text):
    return Problem.parse(text.replace(";", "\n"))


def solved(text, principle="entropy"):
    return problem(text).solve(principle)


def thermodynamics(space, feature, prior=None):
    """Z, the mean and the metric."""
    family = Family(space, feature, prior=prior)
    return family.partition_function, family.means()[0], family.metric()[0]


def curvature(potential, coordinates):
    return Metric(sp.hessian(potential, coordinates), coordinates).scalar_curvature()


RESULTS = {
    "Spin": (
        lambda: (*thermodynamics(Space(s=[-1, 1]), "s"), *problem("s: -1, 1; E(s) = m").multipliers()),
        (2 * cosh(L1), tanh(L1), 1 / cosh(L1) ** 2, atanh(m)),
    ),
    "Oscillator": (
        lambda: thermodynamics(Space(n=sp.S.Naturals0), "n + 1/2"),
        (-1 / (2 * sinh(L1 / 2)), -coth(L1 / 2) / 2, 1 / (4 * sinh(L1 / 2) ** 2)),
    ),
    "Langevin": (
        lambda: thermodynamics(Space(x=sp.Interval(-1, 1)), "x"),
        (2 * sinh(L1) / L1, coth(L1) - 1 / L1, 1 / L1**2 - 1 / sinh(L1) ** 2),
    ),
    "Three levels": (
        lambda: Family(Space(level=[1, 2, 3]), (E1, E2, E3)).metric()[0],
        sum((i - j) ** 2 * exp(L1 * (i + j)) for i, j in ((E1, E2), (E1, E3), (E2, E3)))
        / sum(exp(L1 * level) for level in (E1, E2, E3)) ** 2,
    ),
    "Normal potentials": (
        lambda: (Family(LINE, "x", "x^2").potential(), Family(LINE, "x", "x^2").dual_potential()),
        (-(L1**2) / (4 * L2) + log(-pi / L2) / 2, -log(2 * pi * sp.E * (H2 - H1**2)) / 2),
    ),
    "Two normals": (
        lambda: kl_divergence(*(solved(f"x: (-oo, oo); E(x) = m_{i}; Var(x) = s_{i}^2") for i in (1, 2))),
        log(s2 / s1) + (s1**2 + (m1 - m2) ** 2) / (2 * s2**2) - R(1, 2),
    ),
    "Two Laplaces": (
        lambda: kl_divergence(*(solved(f"x: (-oo, oo); E(abs(x - m_{i})) = b_{i}") for i in (1, 2))),
        log(b2 / b1) + (Abs(m1 - m2) + b1 * exp(-Abs(m1 - m2) / b1)) / b2 - 1,
    ),
    "Binary symmetric channel": (
        lambda: mutual_information(Distribution([(1 - f) / 2, f / 2, f / 2, (1 - f) / 2], BITS)),
        log(2) + f * log(f) + (1 - f) * log(1 - f),
    ),
    "Gamma family": (
        lambda: Family(HALF, "x", "log(x)").scalar_curvature(),
        ((polygamma(1, k) + k * polygamma(2, k)) / (2 * (k * polygamma(1, k) - 1) ** 2)).subs(k, L2 + 1),
    ),
    "Nakagami": (
        lambda: Metric.fisher("x^(2*k - 1)*exp(-k*x^2/w)", ["k", "w"], HALF).matrix[0, 1],
        sp.S.Zero,
    ),
    "Ising chain": (lambda: curvature(K + log(cosh(h) + W), (K, h)), 1 + cosh(h) / W),
    "Kerr's entropy": (
        lambda: curvature(-2 * M**2 - 2 * sqrt(M**4 - J**2), (M, J)),
        1 / (4 * M**2) - 1 / (2 * sqrt(M**4 - J**2)),
    ),
    "Determinant of equation 65": (
        lambda: Family(ROOS, "right", "blue", "right & blue").metric().det(),
        exp(2 * L1 + 2 * L2 + L3) / Z65**4,
    ),
    "Equation 65 in the means": (
        lambda: Family(ROOS, "right", "blue", "right & blue").metric(coordinates="eta")[2, 2],
        1 / H3 + 1 / (H1 - H3) + 1 / (H2 - H3) + 1 / (1 - H1 - H2 + H3),
    ),
    "Planck": (
        lambda: solved("x: [0, oo); prior: x^3/(exp(x) - 1)").density,
        15 * x**3 / (pi**4 * (exp(x) - 1)),
    ),
    "Relativistic gas": (
        lambda: Family(
            Space(p=sp.Interval(0, sp.oo)), "sqrt(p^2 + m^2)", prior="p^2"
        ).partition_function.subs(L1, -b),
        m**2 * besselk(2, b * m) / b,
    ),
    "A median": (
        lambda: solved("x: [0, 2]; P(x < a) = 1/2").density,
        sp.Piecewise((1 / (2 * a), x < a), (1 / (2 * (2 - a)), True)),
    ),
    "Three even levels": (
        lambda: solved("n: 0..2; E(eps*n) = U")[1],
        (sqrt(1 + 6 * U / eps - 3 * (U / eps) ** 2) - 1) / 3,
    ),
    "Kangaroos by logarithms": (
        lambda: Problem(ROOS, "P(right) = p", "P(blue) = p").solve("logarithms")[0],
        p - R(3, 8) + sqrt(32 * p**2 - 32 * p + 9) / 8,
    ),
}

MORE = {
    "Schottky's two levels": (
        lambda: Family(Space(level=[0, 1]), (0, eps)).metric()[0],
        eps**2 * exp(L1 * eps) / (1 + exp(L1 * eps)) ** 2,
    ),
    "Paramagnet's entropy in the field": (
        lambda: entropy(Family(Space(s=[-1, 1]), "s").distribution([h])),
        log(2 * cosh(h)) - h * tanh(h),
    ),
    "Ring of three spins": (
        lambda: thermodynamics(Space(a=[-1, 1], b=[-1, 1], c=[-1, 1]), "a*b + b*c + c*a")[:2],
        (2 * exp(3 * L1) + 6 * exp(-L1), 3 * (exp(4 * L1) - 1) / (exp(4 * L1) + 3)),
    ),
    "Open chain of four spins": (
        lambda: thermodynamics(Space({name: [-1, 1] for name in "abcd"}), "a*b + b*c + c*d"),
        (16 * cosh(L1) ** 3, 3 * tanh(L1), 3 / cosh(L1) ** 2),
    ),
    "Einstein's oscillator": (
        lambda: Family(Space(n=sp.S.Naturals0), "w*n").means()[0],
        w / (exp(-L1 * w) - 1),
    ),
    "Maxwell's speeds": (
        lambda: solved("x: [0, oo); prior: x^2; E(x^2) = 3*T").density,
        sqrt(2 / pi) * x**2 * exp(-(x**2) / (2 * T)) / T ** R(3, 2),
    ),
    "Photons' mean energy": (
        lambda: solved("x: [0, oo); prior: x^2/(exp(x/T) - 1)").mean("x"),
        pi**4 * T / (30 * zeta(3)),
    ),
    "Bose gas's mean energy": (
        lambda: solved("x: [0, oo); prior: sqrt(x)/(exp(x)/z - 1)").mean("x"),
        3 * sp.polylog(R(5, 2), z) / (2 * sp.polylog(R(3, 2), z)),
    ),
    "Planar rotor": (
        lambda: Family(Space(x=sp.Interval(-pi, pi)), "cos(x)").dual_potential(),
        L1 * besseli(1, L1) / besseli(0, L1) - log(2 * pi * besseli(0, L1)),
    ),
    "Van der Waals, by Ruppeiner": (
        lambda: Metric(
            sp.diag(R(3, 2) / T**2, 1 / (w - b) ** 2 - 2 * a / (T * w**3)), (T, w)
        ).scalar_curvature(),
        4 * a * (w - b) ** 2 * (T * w**3 - a * (w - b) ** 2) / (3 * (T * w**3 - 2 * a * (w - b) ** 2) ** 2),
    ),
    "Z channel": (
        lambda: mutual_information(Distribution([1 - p, 0, p * q, p * (1 - q)], BITS)),
        p * (q * log(q) + (1 - q) * log(1 - q))
        - p * (1 - q) * log(p * (1 - q))
        - (1 - p + p * q) * log(1 - p + p * q),
    ),
    "Noisy Gaussian channel": (
        lambda: mutual_information(
            solved("x: (-oo, oo); y: (-oo, oo); E(x^2) = p; E(x*y) = p; E(y^2) = p + q")
        ),
        log(1 + p / q) / 2,
    ),
    "Two geometric series": (
        lambda: kl_divergence(solved("k: 0..oo; E(k) = a"), solved("k: 0..oo; E(k) = b")),
        a * log(a / b) - (1 + a) * log((1 + a) / (1 + b)),
    ),
    "Entropy of Laplace's and of Pareto's density": (
        lambda: (
            entropy(solved("x: (-oo, oo); E(abs(x)) = b")),
            entropy(solved("x: [1, oo); E(log(x)) = 1/a")),
        ),
        (1 + log(2 * b), 1 + 1 / a - log(a)),
    ),
    "Cross entropy of two normals": (
        lambda: cross_entropy(*(solved(f"x: (-oo, oo); E(x) = m_{i}; Var(x) = b_{i}") for i in (1, 2))),
        log(2 * pi * b2) / 2 + (b1 + (m1 - m2) ** 2) / (2 * b2),
    ),
    "Two gamma densities of one scale": (
        lambda: kl_divergence(
            *(Family(HALF, "x", "log(x)").distribution((-1, shape - 1)) for shape in (a, b))
        ),
        (a - b) * polygamma(0, a) + log(sp.gamma(b) / sp.gamma(a)),
    ),
    "Trinomial's inverse metric": (
        lambda: tuple(Metric.fisher([p, q, 1 - p - q], [p, q]).matrix.inv()[0, :]),
        (p * (1 - p), -p * q),
    ),
    "Normal family's metric in the means": (
        lambda: tuple(Family(LINE, "x", "x^2").metric(coordinates="eta")[0, :]),
        ((H1**2 + H2) / (H2 - H1**2) ** 2, -H1 / (H2 - H1**2) ** 2),
    ),
    "Weibull's metric": (
        lambda: tuple(Metric.fisher("x^(k - 1)*exp(-(x/s)^k)", ["s", "k"], HALF).matrix[1, :]),
        ((sp.EulerGamma - 1) / s, ((1 - sp.EulerGamma) ** 2 + pi**2 / 6) / k**2),
    ),
    "Torus": (
        lambda: (
            Metric(sp.diag(1, 1, 1), ["x", "y", "z"])
            .change_coordinates(
                [(a + b * cos(theta)) * cos(phi), (a + b * cos(theta)) * sin(phi), b * sin(theta)],
                (theta, phi),
            )
            .scalar_curvature()
        ),
        2 * cos(theta) / (b * (a + b * cos(theta))),
    ),
}
# Where every formula above is real. A symbol that is not here is 0.3.
POINT = {L1: -0.7, L2: -0.4, L3: 0.2, H1: 0.5, H2: 0.6, H3: 0.35, E1: 1, E2: 2.5, m1: 1.3, s1: 2, b1: 0.8}
POINT |= {a: 0.45, M: 1.2, eps: 0.7, q: 0.15, w: 1.9, x: 0.6, h: 0.55, k: 1.7}


def pairs(found, expected):
    return zip(*(part if isinstance(part, tuple) else (part,) for part in (found, expected)), strict=True)


def value(formula):
    return formula.subs({symbol: R(str(POINT.get(symbol, 0.3))) for symbol in formula.free_symbols}).evalf(25)
