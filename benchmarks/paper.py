"""The tables of "Kangaroos in Cambridge", each from the statements to its text, and distances at scale."""

import itertools

import numpy as np
import sympy as sp
from harness import Case

from kangaroo_sym import Comparison, Curve, Distribution, Family, Problem, Space, fisher_distance, geodesic

COUNTS = np.random.default_rng(0).integers(1, 1000, (2, 65_536))


def roos():
    return Space(hand=["right", "left"], eyes=["blue", "green"])


def problem():
    return Problem(roos(), "P(right) = 3/4", "P(blue) = 1/3")


def family():
    return Family(roos(), "right", "blue", "right & blue")


def segment_sums():
    pairs, within = itertools.combinations(Comparison(problem()).values(), 2), family()
    return [float(Curve(geodesic(p, q)).segment_sum(within, 128)) for p, q in pairs]


def geodesic_length():
    kangaroos = problem()
    return Curve(geodesic(kangaroos.solve(), kangaroos.solve("least_squares"))).length().evalf(40)


def close_distance():
    half, step = sp.S.Half, sp.Rational(1, 10**60)
    return fisher_distance([half, half], [half + step, half - step]).evalf(30)


CASES = [
    Case("Paper, Table 4", lambda: str(problem().reduce().distribution), 1),
    Case("Paper, Table 6", lambda: str(Comparison(problem()).probabilities()), 1),
    Case("Paper, Table 11", lambda: str(Comparison(problem()).statistics("right", "blue", base=2)), 1),
    Case("Paper, Table 13", lambda: str(Comparison(problem()).coordinates(family())), 1),
    Case("Paper, Table 14", lambda: str(Comparison(problem()).divergences(base=2)), 1),
    Case("Paper, Table 15", lambda: str(Comparison(problem()).distances(degrees=True)), 1),
    Case("Paper, eq. 95: six sums of 128 segments", segment_sums, 5),
    Case("Paper, eq. 94: a geodesic's length by quadrature, 40 digits", geodesic_length),
    Case(
        "Length of the line of feasible tables, 40 proved digits",
        lambda: Curve(problem().reduce().distribution, "1/4", "7/24").length().evalf(40),
    ),
    Case("Fisher distance of tables 1e-60 apart, 30 digits", close_distance),
    Case(
        "Fisher distance of two tables of 65,536 counts, 30 digits",
        lambda: fisher_distance(*map(Distribution.from_counts, COUNTS)).evalf(30),
    ),
]
