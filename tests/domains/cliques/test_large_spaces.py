"""Spaces that are too large to list, against transfer matrices and counting."""

import json
import pickle

import mpmath as mp
import numpy as np
import pytest
import sympy as sp

from kangaroo_sym import Family, InputError, LimitError, Problem, Space, UnsupportedError, entropy, to_json

R = sp.Rational


def events(n):
    return Space({f"a{k}": [True, False] for k in range(n)})


def chain(n):
    halves, links = [f"P(a{k}) = 1/2" for k in range(n)], [f"P(a{k + 1} | a{k}) = 0.9" for k in range(n - 1)]
    return Problem(events(n), *halves, *links)


def ring(n, bonds, spins):
    energy, total = (
        " + ".join(f"s{k}*s{(k + 1) % n}" for k in range(n)),
        " + ".join(f"s{k}" for k in range(n)),
    )
    return Problem(
        Space({f"s{k}": [-1, 1] for k in range(n)}), f"E({energy}) = {bonds}", f"E({total}) = {spins}"
    )


def transfer(j, h):
    return mp.matrix([[mp.exp(j * a * b + h * (a + b) / 2) for b in (-1, 1)] for a in (-1, 1)])


def test_the_ring_of_100_spins():
    found = [str(sp.N(y, 29)) for y in ring(100, 50, 20).multipliers()]
    assert found == ["0.53086460677415256371736308585", "0.070539299129952766984535369229"]


@pytest.mark.parametrize(("n", "bonds", "spins"), [(14, 6, 3), (20, -7, 1), (37, 30, -25)])
def test_rings_agree_with_their_transfer_matrix(n, bonds, spins):
    problem = ring(n, bonds, spins)
    p = pickle.loads(pickle.dumps(problem.solve()))
    with mp.workdps(40):
        j, h = (mp.mpf(sp.N(y, 40)) for y in problem.multipliers())

        def log_z(j, h):
            return mp.log(sum((transfer(j, h) ** n)[k, k] for k in (0, 1)))

        assert (
            abs(mp.diff(log_z, (j, h), (1, 0)) - bonds) + abs(mp.diff(log_z, (j, h), (0, 1)) - spins) < 1e-30
        )
        assert abs(sp.N(entropy(p), 40) - (log_z(j, h) - j * bonds - h * spins)) < 1e-30
        both = (transfer(j, h) ** 5)[1, 1] * (transfer(j, h) ** (n - 5))[1, 1] / mp.exp(log_z(j, h))
        assert abs(sp.N(p.probability("s2 = 1 and s7 = 1"), 40) - both) < 1e-30
        assert abs(sp.N(p.marginal("s7", "s2").probabilities[3], 40) - both) < 1e-30
        if n == 14:
            assert np.array(p)[(1,) * n] == pytest.approx(float(mp.exp(n * (j + h) - log_z(j, h))), rel=1e-12)
    assert p.mean(" + ".join(f"s{k}" for k in range(n))) == spins


def test_what_flipping_the_spins_shows_to_be_0_is_exactly_0():
    problem = ring(30, 11, 0)
    p, family = problem.solve(), problem.family
    assert (problem.multipliers()[1], p.mean("s3"), p.probability("s4 = 1")) == (0, 0, R(1, 2))
    assert (family.means([1, 0])[1], family.metric([1, 0])[0, 1]) == (0, 0)


def test_the_partition_function_of_the_lattice():
    sites = [(i, j) for i in range(10) for j in range(10)]
    bonds = [
        f"(s{i}_{j} != s{k}_{m})" for i, j in sites for k, m in [(i + 1, j), (i, j + 1)] if max(k, m) < 10
    ]
    family = Family(Space({f"s{i}_{j}": [0, 1] for i, j in sites}), " + ".join(bonds))
    counts = family.partition_function.as_coefficients_dict()
    found = [counts[sp.exp(k * family.parameters[0])] for k in (0, 1, 2, 3, 4, 90)]
    assert found == [2, 0, 8, 80, 228, 75858264362008705388932311560]
    assert sum(counts.values()) == 2**100


def test_an_open_chain_that_can_be_listed_has_fractions():
    space = Space({f"s{k}": [-1, 1] for k in range(14)})
    problem = Problem(space, f"E({' + '.join(f's{k}*s{k + 1}' for k in range(13))}) = 13/3")
    p = problem.solve()
    assert (p.mean("s2*s5"), p.probabilities[0]) == (R(1, 27), R(2, 3) ** 13 / 2)
    assert p.given("s0 = 1").probability("s1 = 1") == R(2, 3)


def test_a_chain_forgets_its_start():
    p = chain(100).solve()
    assert p.probability("a99 | a0") == (1 + R(4, 5) ** 99) / 2
    assert p.probability(" or ".join(p.space.names)) == 1 - R(9, 10) ** 99 / 2
    assert "P(a1 | a0) = 9/10, 1/10; 1/10, 9/10" in str(p)
    assert json.loads(to_json(p))["factors"]["a1 | a0"][1][0]["exact"] == "1/10"


def test_a_chain_of_likely_implications():
    links = [f"P(a{k} -> a{k + 1}) = 0.999" for k in range(99)]
    problem = Problem(events(100), "P(a0) = 1", *links)
    assert problem.bounds("P(a99)") == sp.Interval(R(901, 1000), R(999, 1000))
    assert problem.extremes("P(a99)")[0].probability("a99") == R(901, 1000)


def test_small_blocks_keep_their_formulas():
    c, s = sp.symbols("c s")
    problem = Problem(events(40), "P(a0) = c", "P(a1 | a0) = 1/3", "P(a5) = s")
    p = problem.solve()
    assert sp.expand(p.probability("a1 and a5") - s * (c / 3 + (1 - c) / 2)) == 0
    assert sp.cancel(p.given("a1").probability("a0") - 2 * c / (3 - c)) == 0
    assert p.subs(c, 0).probability("a1") == R(1, 2)
    assert problem.conditions.subs({c: 2, s: 0}) is sp.false
    with pytest.raises(UnsupportedError, match="small block"):
        ring(30, "c", 0).solve()


@pytest.mark.parametrize(
    "ask",
    [
        lambda q: q.solve().probabilities,
        lambda q: q.solve().to_csv(),
        Problem.reduce,
        lambda q: q.solve("logarithms"),
    ],
)
def test_what_needs_every_cell_is_refused(ask):
    with pytest.raises(LimitError, match="8,388,608 cells"):
        ask(chain(23))


def test_a_prior_is_a_product():
    spins = ring(40, 0, 0).space
    bonds = " + ".join(f"s{k}*s{k + 1}" for k in range(39))
    p = Problem(spins, prior=f"2^({bonds})").solve()
    assert p.probability("s7 = s8") == R(4, 5)
    assert Problem(spins, prior="*".join(f"(3 + s{k} + s{k + 1})" for k in range(0, 40, 2))).solve().mean(
        "s0"
    ) == R(1, 3)
    assert Problem(spins, "P(s0 = 1) = 1", prior=p).solve().mean("s3") == R(3, 5) ** 3


def test_a_display_has_what_was_stated():
    links = [f"P(a{k + 1} | a{k}) = 0.9" for k in range(39)]
    assert "P(a0) = 3/10, 7/10\nP(a1 | a0) = 9/10, 1/10; 0." in str(
        Problem(events(40), "P(a0) = 0.3", *links).solve()
    )


def test_an_unknown_name_is_no_feature():
    with pytest.raises(InputError, match="names no trait"):
        Problem(events(40), "E(b) = 1/2")


def test_a_large_clique_is_refused_with_its_size():
    pairs = [f"P(a{i} and a{j}) = 0.3" for i in range(24) for j in range(i)]
    with pytest.raises(LimitError, match="clique of 24"):
        Problem(events(24), *pairs).solve()
