"""Small problems, once with their cells listed and once among so many idle traits that they cannot be."""

import random
from functools import partial

import numpy as np
import pytest
import sympy as sp

from kangaroo_sym import (
    Family,
    InfeasibleError,
    InputError,
    NoMaximumError,
    Problem,
    Space,
    entropy,
    kl_divergence,
)
from kangaroo_sym.domains.cliques import domain
from kangaroo_sym.inference import routes

IDLE = {f"idle{k}": [0, 1] for k in range(31)}


def scenario(seed):
    """The targets are the means of a few cells, which often lie on a face. Some are then moved."""
    rng = random.Random(seed)
    traits = {f"t{k}": list(range(rng.choice([2, 2, 3]))) for k in range(rng.randint(2, 5))}
    cells = [
        {name: rng.choice(values) for name, values in traits.items()}
        for _ in range(rng.choice([1, 2, 3, 5, 20, 40]))
    ]

    def event():
        a, b = rng.sample(sorted(traits), 2)
        i, j = rng.choice(traits[a]), rng.choice(traits[b])
        return rng.choice(
            [f"{a} == {i}", f"{a} == {i} and {b} == {j}", f"{a} == {i} or {b} == {j}", f"{a} < {b}"]
        )

    def feature():
        return " + ".join(
            f"{rng.randint(-2, 3)}*" + "*".join(rng.sample(sorted(traits), rng.randint(1, 2)))
            for _ in range(rng.randint(1, 3))
        )

    statements = []
    for _ in range(rng.randint(1, 5)):
        letter, formula = ("P", event()) if rng.random() < 0.6 else ("E", feature())
        given = event() if rng.random() < 0.25 else ""
        values = [int(eval(formula, {}, cell)) for cell in cells if eval(given or "True", {}, cell)] or [0]
        target = sp.Rational(sum(values), len(values)) + rng.choice(
            [0] * 7 + [sp.Rational(1, 7), -sp.Rational(1, 5)]
        )
        target = min(max(target, 0), 1) if letter == "P" else target
        relation = rng.choice(["="] * 8 + ["<=", ">=", "<=", ">=", "<"])
        statements.append(f"{letter}({formula}{given and ' | '}{given}) {relation} {target}")
    prior = rng.choice([None, None, "(1 + t0)*(2 + t0*t1)", "t0 + t1"])
    return traits, statements, prior, [f"P({event()})", f"P({event()} | {event()})", f"E({feature()})"]


def outcome(compute):
    try:
        return compute()
    except (InfeasibleError, InputError, NoMaximumError) as error:
        return type(error)


def agree(a, b):
    if isinstance(a, type) or isinstance(b, type):
        return a is b
    return a == b or abs(sp.N(a, 30) - sp.N(b, 30)) < 1e-25


@pytest.mark.parametrize("seed", range(40))
def test_the_routes_agree(seed, monkeypatch):
    if seed % 4:  # or else small blocks would be listed after all
        monkeypatch.setattr(domain, "FEW_CELLS", 1)
    traits, statements, prior, quantities = scenario(seed)
    small, large = (Problem(Space(own), *statements, prior=prior) for own in (traits, traits | IDLE))
    for quantity in quantities:
        assert outcome(partial(small.bounds, quantity)) == outcome(partial(large.bounds, quantity))
    p, q = outcome(small.solve), outcome(large.solve)
    if isinstance(p, type) or isinstance(q, type):
        assert p is q
        return
    for mine, theirs in zip(p.probabilities, q.marginal(*traits).probabilities, strict=True):
        assert agree(mine, theirs)
        assert (mine == 0) == (theirs == 0)
    assert agree(entropy(p) + len(IDLE) * sp.log(2), entropy(q))
    feature = quantities[-1][2:-1]
    assert agree(p.variance(feature), q.variance(feature))
    assert agree(
        outcome(lambda: p.given("t0 = 1").mean(feature)), outcome(lambda: q.given("t0 = 1").mean(feature))
    )
    uniform = [Problem(problem.space).solve() for problem in (small, large)]
    assert agree(kl_divergence(p, uniform[0]), kl_divergence(q, uniform[1]))
    assert agree(kl_divergence(uniform[0], p), kl_divergence(uniform[1], q))
    for statement, y in zip(statements, large.multipliers(), strict=True):
        side = (">=" in statement) - (statement.split()[-2] in ("<", "<="))
        assert not side or side * y >= 0
    if all(y.is_finite for y in small.multipliers()):
        assert all(map(agree, small.multipliers(), large.multipliers()))
    else:
        assert not all(y.is_finite for y in large.multipliers())


@pytest.mark.parametrize("seed", range(40, 60))
def test_a_conflict_is_infeasible_and_needs_each_statement(seed):
    traits, statements, _, _ = scenario(seed)
    statements = [statement for statement in statements if "|" not in statement]
    statements += ["P(t0 = 1 and t1 = 1) >= 1/2", "P(t1 = 1) <= 2/5"]
    with pytest.raises(InfeasibleError) as caught:
        Problem(Space(traits | IDLE), *statements).solve()
    conflict = list(caught.value.conflict)
    assert outcome(Problem(Space(traits), *conflict).solve) is InfeasibleError
    for k in range(len(conflict)):
        assert outcome(Problem(Space(traits), *conflict[:k], *conflict[k + 1 :]).solve) is not InfeasibleError


@pytest.mark.parametrize(
    "features", [["t0*t1 + t1*t2/2 - t2*t0"], ["t0 + t1 + t2", "t0*t1 - t1*t2"], ["t0 = t1", "t2"]]
)
def test_families_agree(features):
    traits = {"t0": [-1, 1], "t1": [0, 1, 3], "t2": [1, 2]}
    small, large = (Family(Space(own), *features, prior="1 + t1*t2") for own in (traits, traits | IDLE))
    at = [sp.Rational(1, 3), -sp.log(2)][: len(features)]
    assert sp.expand(small.partition_function * 2 ** len(IDLE) - large.partition_function) == 0
    assert all(map(agree, small.means(at), large.means(at)))
    assert all(map(agree, small.metric(at), large.metric(at)))
    assert all(map(agree, at, large.multipliers(small.means(at))))
    assert agree(small.potential(at) + len(IDLE) * sp.log(2), large.potential(at))


def asked(traits, statements, quantity):
    problem = Problem(Space(traits), *statements)
    return problem.solve, partial(problem.bounds, quantity)


@pytest.mark.parametrize("seed", range(60, 75))
def test_a_listed_space_may_take_the_tree(seed, monkeypatch):
    traits, statements, _, quantities = scenario(seed)
    p, ends = (outcome(ask) for ask in asked(traits, statements, quantities[1]))
    monkeypatch.setattr(domain, "FEW_CELLS", 1)
    monkeypatch.setattr(routes, "FEW_CELLS", 1)
    monkeypatch.setattr(routes, "_SAVING", 0.01)
    q, others = (outcome(ask) for ask in asked(traits, statements, quantities[1]))
    assert ends == others
    if isinstance(p, type) or isinstance(q, type):
        assert p is q
        return
    assert all(map(agree, p.probabilities, q.probabilities))
    assert [cell == 0 for cell in p] == [cell == 0 for cell in q]
    assert np.array(q) == pytest.approx(np.array(p), rel=1e-11)
    for event in (quantity[2:-1] for quantity in quantities[:2]):
        assert agree(outcome(partial(p.probability, event)), outcome(partial(q.probability, event)))
    assert agree(entropy(p, "t1"), entropy(q, "t1"))
