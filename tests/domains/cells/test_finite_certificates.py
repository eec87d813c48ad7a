"""Each certificate on finitely many cells refuses a wrong guess, and confirmed inputs give confirmed results."""

import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
import sympy as sp
from flint import arb, fmpq

from kangaroo_sym import (
    Curve,
    Distribution,
    Family,
    Metric,
    PrecisionError,
    Problem,
    Space,
    enclose,
    entropy,
    fisher_distance,
    geodesic,
    kl_divergence,
)
from kangaroo_sym.domains.active_sets import Misfit, Search
from kangaroo_sym.domains.cells import face, inequalities
from kangaroo_sym.domains.cells.domain import system_of
from kangaroo_sym.domains.cells.lumps import Lumps
from kangaroo_sym.domains.cells.optima import closed_form
from kangaroo_sym.domains.cells.optima.dual import Dual
from kangaroo_sym.domains.cells.optima.float_proof import float_cells
from kangaroo_sym.domains.principles import ENTROPY
from kangaroo_sym.exact.linear import simplex_method as simplex
from kangaroo_sym.exact.linear.elimination import sparse_solve
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.numeric.precision import precision

R = sp.Rational
LEVELS = Space(n=[0, 1, 2])
GEOMETRIC = "E(n) = 10/7"  # of the cells 1/7, 2/7 and 4/7
MULTIPLIERS = np.log([1 / 7, 2])


def face_of(space, *statements):
    with np.errstate(all="ignore"):
        return face.find_face(system_of(Problem(space, *statements)._solver.blocks))


def test_the_enclosure_of_the_multipliers():
    dual = face_of(LEVELS, GEOMETRIC).dual
    with precision(128):
        assert dual._certify(objects(map(arb, MULTIPLIERS)), 53) is not None
        assert dual._certify(objects(map(arb, MULTIPLIERS + 0.3)), 53) is None
        near = dual._certify(objects(map(arb, MULTIPLIERS + 1e-5)), 53)
        assert near.radius / near.scale[1] > 1e-5


@pytest.mark.parametrize("offset", [0, 1e-6, 1e-3, 0.02, -0.5, 3])
def test_the_float_proof(offset):
    dual = face_of(LEVELS, GEOMETRIC).dual
    cells, error = float_cells(dual.design, dual.targets, None, MULTIPLIERS + offset)
    assert error == np.inf if abs(offset) > 0.1 else offset > 1e-4 or error < 1e-9
    assert error == np.inf or np.abs(cells / [1 / 7, 2 / 7, 4 / 7] - 1).max() <= error + 2e-16


@pytest.mark.parametrize("vanishing", [[True, False, False], [True, True, False], [False, False, True]])
def test_forced_zeros(monkeypatch, vanishing):
    found = face_of(LEVELS, GEOMETRIC)
    monkeypatch.setattr(Dual, "vanishing", lambda _: np.array(vanishing))
    assert face._follow_guess(found) is None


@pytest.mark.parametrize("ray", [[0.0, 50.0], [0.0, -50.0], [50.0, 0.0]])
def test_a_refutation(ray):
    dual = face_of(LEVELS, GEOMETRIC).dual
    dual.__dict__["guess"] = np.array(ray), False
    assert dual.refutation() is None


@pytest.mark.parametrize("basis", [[0, 1], [3, 3], [110, 119], [20, 100]])
def test_the_simplex_basis(monkeypatch, basis):
    """Infeasible, singular or not optimal. The greatest value is Markov's bound."""
    proposed = []
    monkeypatch.setattr(simplex, "propose_basis", lambda *_: proposed.append(basis) or np.array(basis))
    assert Problem(Space(n=range(120)), "E(n) = 30").bounds("P(n >= 90)") == sp.Interval(0, R(1, 3))
    assert proposed


@pytest.mark.parametrize("guess", [fmpq(3), fmpq(2 * 10**40 + 1, 10**40), fmpq(-2), fmpq(-5, 4)])
def test_roots_from_digits(monkeypatch, guess):
    """-5/4 is the other root of the equation for the ratio of the cells."""
    dual = face_of(LEVELS, GEOMETRIC).dual
    lumps = Lumps.of(dual.design, None, 3)
    assert list(closed_form.algebraic_densities(dual, lumps, 2, 1e6)) == [fmpq(k, 7) for k in (1, 2, 4)]
    monkeypatch.setattr(closed_form, "_guesses", lambda *_: [[guess], [1 / guess]])
    assert closed_form.algebraic_densities(dual, lumps, 2, 1e6) is None


def test_tight_inequalities(monkeypatch):
    statements = "E(n) >= 10/7", "P(n = 0) <= 1/5"
    found = face_of(LEVELS, *statements)
    search = Search(
        {j: found.span.system.rows[j] for j in (1, 2)}, lambda s: inequalities._attempt(found, ENTROPY, s)
    )
    for wrong in ([], [2], [1, 2]):
        with pytest.raises(Misfit):
            search._judged(frozenset(wrong))
    monkeypatch.setattr(inequalities, "_proposal", lambda *_: frozenset([2]))
    assert Problem(LEVELS, *statements).solve().probabilities == (R(1, 7), R(2, 7), R(4, 7))


def test_a_large_sparse_system():
    chance, size = np.random.default_rng(0), 420
    matrix = np.eye(size, dtype=np.int64)[chance.permutation(size)] * 5
    for _ in range(3):
        matrix[np.arange(size), chance.integers(size, size=size)] += chance.choice([-1, 1], size)
    whole = chance.integers(-9, 9, size)
    found = sparse_solve(matrix.astype(object), objects(fmpq(int(b), 3) for b in matrix @ whole))
    assert list(found * 3) == whole.tolist()
    matrix[7] = matrix[8]
    with pytest.raises(ZeroDivisionError):
        sparse_solve(matrix.astype(object), objects([fmpq(1)] * size))


USERS_OWN_MODEL = """
import highspy
from kangaroo_sym import Problem, Space

for mean in (30, 45):
    assert Problem(Space(n=range(120)), f"E(n) = {mean}").bounds("P(n >= 90)").sup * 90 == mean
    model = highspy.Highs()
    model.silent()
    model.setOptionValue("threads", 4)
    model.addVariable(lb=0, ub=1, obj=-1)
    assert model.run() == highspy.HighsStatus.kOk
"""


def test_the_users_own_highs_is_left_alone():
    subprocess.run([sys.executable, "-c", USERS_OWN_MODEL], check=True, timeout=60)


def test_ctrl_c_reaches_highs(monkeypatch):
    """The signal comes during HiGHS's first iteration, which waits until the caller has heard it."""
    import highspy

    heard, ended, statuses, run = threading.Event(), threading.Event(), [], highspy.Highs.run

    def interrupted_run(highs):
        signal.raise_signal(signal.SIGINT)
        heard.wait(20)
        run(highs)
        statuses.append(highs.getModelStatus())
        ended.set()

    monkeypatch.setattr(highspy.Highs, "run", interrupted_run)
    with pytest.raises(KeyboardInterrupt):
        Problem(Space(n=range(120)), "E(n) = 30").bounds("P(n >= 90)")
    heard.set()
    assert ended.wait(20) and statuses == [highspy.HighsModelStatus.kInterrupt]


X, Y = sp.symbols("x y")
DIE = Space(face=range(1, 7))
MEAN = sp.Symbol("m")


@pytest.fixture(scope="module")
def confirmed():
    """About 1.0895."""
    number = Metric(sp.diag(1 + X**4, 1 + X**2), [X, Y]).distance((0, 0), (1, 0))
    assert not number.proved
    return number


@pytest.mark.parametrize(
    "result",
    [
        lambda c: Problem(DIE, "E(face) = m").solve().subs(m=3 * c)[0],
        lambda c: Problem(DIE, "E(face) = m").multipliers()[0].subs(MEAN, 3 * c),
        lambda c: entropy(Problem(DIE, "E(face) = 4", prior=[c, 1, 1, 1, 1, 1]).solve()),
        lambda c: Problem(DIE, "E(face) = 4", prior=[c, 1, 1, 1, 1, 1]).solve("logarithms")[1],
        lambda c: Family(DIE, [c, 2, 3, 4, 5, 6]).multipliers([4])[0],
        lambda c: Family(DIE, [c, 2, 3, 4, 5, 6]).metric([1])[0],
        lambda c: Family(DIE, "face", prior=[c, 1, 1, 1, 1, 1]).potential([R(1, 1000)]),
        lambda c: Family(DIE, "face", "face^2").scalar_curvature([c, 0]),
        lambda c: Metric([[1, 0], [0, c + X**2]], [X, Y]).scalar_curvature([1, 1]),
        lambda c: fisher_distance([1 / c, 1 - 1 / c], [0.5, 0.5]),
        lambda c: kl_divergence([1 / c, 1 - 1 / c], [0.5, 0.5]),
        lambda c: geodesic([0.25, 0.75], [0.5, 0.5])(1 / c)[0],
        lambda c: Curve([X, 1 - X], R(1, 2), 1 / c).length(),
        lambda c: Distribution.from_counts([c, 1, 2]).variance("x"),
    ],
)
def test_what_is_computed_from_a_confirmed_number_is_confirmed(confirmed, result):
    with pytest.raises(PrecisionError, match="confirmed"):
        enclose(result(confirmed))


def test_no_fraction_is_recognised_from_confirmed_digits():
    one = Curve(lambda t: [t, 1 - t]).length() / sp.pi
    cell = Problem(LEVELS, "E(n) = m").solve().subs(m=one * R(10, 7))[0]
    assert float(cell) == pytest.approx(1 / 7) and not cell.is_Rational
