"""Published problems that several test files use."""

import itertools

import sympy as sp

from kangaroo_sym import Distribution, Problem, Space

ROOS = Space(hand=["right", "left"], eyes=["blue", "green"])
DIE = Space(face=range(1, 7))
PRINCIPLES = ["entropy", "least_squares", "logarithms", "square_roots"]
FOUR_CYCLE = [7, 3, 5, 2, 4, 9, 1, 6, 8, 2, 3, 11, 5, 4, 10, 13]


def events(*names):
    return Space({name: [True, False] for name in names})


def kangaroos(*more, **options):
    return Problem(ROOS, "P(right) = 3/4", "P(blue) = 1/3", *more, **options)


def fit(counts, shape, margins):
    data = Distribution.from_counts(counts, Space({name: range(size) for name, size in zip("ABCDEF", shape)}))
    return Problem(data.space, *data.margins(margins))


def trial(probability):
    """Balke and Pearl's model, with `probability(assigned, treated, survives)` for what is observed."""
    statements = [
        f"P({'~' * (1 - x)}x{z} & {'~' * (1 - y)}y{x}) = {probability(z, x, y)}"
        for z, x, y in itertools.product((0, 1), repeat=3)
    ]
    return Problem(events("x0", "x1", "y0", "y1"), *statements)


def vitamin_a(z, x, y):
    counts = [(74, 11514, 0, 0), (34, 2385, 12, 9663)][z]
    return sp.Rational(counts[2 * x + y], sum(counts))


def chsh(e):
    space = Space({name: [-1, 1] for name in ("A", "A2", "B", "B2")})
    correlations = [f"E(A*B) = {e}", f"E(A*B2) = {e}", f"E(A2*B) = {e}", f"E(A2*B2) = -({e})"]
    return Problem(space, *(f"E({name}) = 0" for name in space.names), *correlations)


def agrees(value, printed):
    """Whether `value` rounds to the decimal `printed`."""
    places = len(printed.partition(".")[2])
    return abs(sp.Rational(value.evalf(places + 20)) - sp.Rational(printed)) <= sp.Rational(1, 2 * 10**places)
