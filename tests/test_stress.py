"""Random problems, threads, pickles and interruption."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import flint
import mpmath
import numpy as np
import pytest
import random_problems
import sympy as sp
from known import DIE, FOUR_CYCLE, agrees, fit, kangaroos

from kangaroo_sym import InfeasibleError, Problem, Space, entropy, progress

WOLF = ("E(face - 7/2) = 983/10000", "E([1, 1, -2, -2, 1, 1]) = 1393/10000")
CYCLE = [["A", "B"], ["B", "C"], ["C", "D"], ["A", "D"]]


@pytest.mark.parametrize("start", range(0, 400, 50))
def test_random_problems_against_the_independent_check(start):
    for seed in range(start, start + 50):
        random_problems.check(seed)


def test_threads_disturb_neither_each_other_nor_the_caller():
    def digits(count):
        return str(Problem(DIE, *WOLF).multipliers()[0].evalf(count))

    counts = [20, 300, 45, 700, 90, 16] * 4
    alone, interval = list(map(digits, counts)), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with mpmath.workdps(5), flint.ctx.workprec(20), ThreadPoolExecutor(6) as pool:
            assert list(pool.map(digits, counts)) == alone
            assert (mpmath.mp.dps, flint.ctx.prec) == (5, 20)
    finally:
        sys.setswitchinterval(interval)
    assert alone[2].startswith("0.031724439563767478599452825679")


def test_problems_and_results_pickle():
    wolf, symbolic = Problem(DIE, *WOLF), Problem(DIE, "E(face) = m")
    results = [
        wolf,
        wolf.solve(),
        wolf.multipliers(),
        entropy(wolf.solve()),
        kangaroos().solve("square_roots"),
    ]
    results += [symbolic.solve(), symbolic.bounds("P(6)"), fit(FOUR_CYCLE, (2, 2, 2, 2), CYCLE)]
    for result in results:
        assert pickle.loads(pickle.dumps(result)) == result
    assert agrees(pickle.loads(pickle.dumps(wolf.multipliers()))[0], "0.0317244395637674785994528256796")
    assert pickle.loads(pickle.dumps(symbolic.solve())).subs(m=3.5)[0] == sp.Rational(1, 6)
    for result in (kangaroos().reduce(), kangaroos().steps()):
        assert str(pickle.loads(pickle.dumps(result))) == str(result)
    with pytest.raises(InfeasibleError) as caught:
        kangaroos("P(right) = 1").solve()
    assert pickle.loads(pickle.dumps(caught.value)).conflict == ("P(right) = 3/4", "P(right) = 1")


@pytest.mark.parametrize("calls", [10, 300, 1_000, 3_000, 6_000, 9_000])
def test_an_interrupted_solve_leaves_the_problem_usable(calls):
    problem, countdown, before = (
        fit(FOUR_CYCLE, (2, 2, 2, 2), CYCLE),
        iter(range(calls, -1, -1)),
        flint.ctx.prec,
    )

    def interrupt(frame, event, argument):
        if "kangaroo_sym" in frame.f_code.co_filename and next(countdown, 1) == 0:
            raise KeyboardInterrupt

    sys.settrace(interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            problem.solve().closed_form()
    finally:
        sys.settrace(None)
    assert flint.ctx.prec == before
    assert agrees(problem.solve()[0], "0.050613717698925635358378231853426")


def test_long_work_shows_progress_on_a_terminal_only(monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress.time, "monotonic", iter(range(10**6)).__next__)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    for is_terminal in (False, True):
        monkeypatch.setattr(sys.stderr, "isatty", lambda answer=is_terminal: answer)
        np.asarray(Problem(Space(k=range(50)), "E(k) = 7").solve())
        assert ("Newton's method" in capsys.readouterr().err) == is_terminal
