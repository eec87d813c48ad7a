"""The figures, checked by the numbers that they draw."""

import io
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure

from kangaroo_sym import InputError, Problem, Space, plot

ROOS = Space(hand=["right", "left"], eyes=["blue", "green"])
DIE = Space(face=range(1, 7))


@pytest.fixture
def ax():
    return Figure(figsize=(4, 3), dpi=40).subplots()


def kangaroos(right="3/4", blue="1/3"):
    return Problem(ROOS, f"P(right) = {right}", f"P(blue) = {blue}")


def labelled(ax, start):
    return next(line for line in ax.lines if line.get_label().startswith(start)).get_xydata()


def test_feasible_tables_run_from_one_extreme_to_the_other(ax):
    assert plot.feasible_tables(kangaroos(), 4, ax=ax) is ax
    tables = np.array([line.get_ydata() for line in ax.lines])
    assert tables[:, 0] == pytest.approx([1 / 12, 1 / 6, 1 / 4, 1 / 3, 1 / 4])
    assert tables[:, 0] + tables[:, 1] == pytest.approx(3 / 4)
    assert (tables[:, 0] == tables[:, 4]).all()


def test_feasible_tables_of_a_larger_region(ax):
    plot.feasible_tables(Problem(DIE, "E(face) = 4.5"), 20, ax=ax)
    assert [line.get_ydata()[:6] @ np.arange(1, 7) for line in ax.lines] == pytest.approx([4.5] * 21)


def test_objectives_peak_at_their_solutions(ax):
    plot.objectives(kangaroos(), ax=ax)
    for name, best in [("entropy", 1 / 4), ("logarithms", 0.227308642), ("square roots", 0.236577682)]:
        curve = labelled(ax, name)
        assert curve[curve[:, 1].argmax()] == pytest.approx([best, 1])
    curve = labelled(ax, "least squares")
    assert curve[curve[:, 1].argmin()] == pytest.approx([7 / 24, 0])


def test_one_objective_keeps_its_values(ax):
    q, height = labelled(plot.objectives(kangaroos(), "least_squares", ax=ax), "least").T
    assert height == pytest.approx(4 * q**2 - 7 * q / 3 + 49 / 72)


def test_an_optimum_at_the_end_of_the_range(ax):
    curve = labelled(plot.objectives(kangaroos("9/10", "1/10"), ax=ax), "least")
    assert curve[curve[:, 1].argmin()] == pytest.approx([1 / 10, 0])


@pytest.mark.parametrize(
    ("p", "q"),
    [([0.7, 0.25, 0.05], [0, 0.2, 0.8]), ([0.4, 0.3, 0.2, 0.1, 0], [0.1, 0.1, 0.1, 0.3, 0.4])],
)
def test_the_pictures_of_a_geodesic_distort_nothing(p, q):
    left, right = Figure().subplots(1, 2)
    flat = labelled(plot.geodesic_on_simplex(p, q, ax=left), "geodesic")
    middle = (np.sqrt(p) + np.sqrt(q)) ** 2
    for point, cells in [(flat[-1], q), (flat[len(flat) // 2], middle / middle.sum())]:
        assert np.linalg.norm(point - flat[0]) == pytest.approx(np.linalg.norm(np.subtract(cells, p)))
    seen = labelled(plot.geodesic_on_sphere(p, q, ax=right), "great")
    lifted = np.column_stack([seen, np.sqrt(1 - (seen**2).sum(axis=1))])
    assert np.linalg.matrix_rank(lifted, tol=1e-9) == 2
    assert lifted[0] @ lifted[-1] == pytest.approx(np.sqrt(np.multiply(p, q)).sum())


@pytest.mark.parametrize("draw", [plot.geodesic_on_simplex, plot.geodesic_on_sphere])
@pytest.mark.parametrize("q", [[1, 0, 0, 0], [0, 1, 0, 0]])
def test_a_geodesic_that_is_a_point_or_an_edge(draw, q, ax):
    assert np.isfinite(labelled(draw([1, 0, 0, 0], q, ax=ax), "g")).all()
    assert np.isfinite(ax.patches[0].get_xy()).all()


def test_information_content_with_a_name_that_stays_text(ax):
    plot.information_content({r"$\nosuchcommand$": "1/1024"}, ax=ax)
    assert ax.lines[1].get_xydata().tolist() == [[1 / 1024, 10]]
    p, bits = ax.lines[0].get_data()
    assert bits == pytest.approx(-np.log2(p))
    ax.figure.savefig(io.BytesIO())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ax: plot.objectives(Problem(DIE, "E(face) = 4.5"), ax=ax), "one free cell"),
        (lambda ax: plot.objectives(kangaroos("a"), ax=ax), "the vertices depend on the parameters"),
        (lambda ax: plot.feasible_tables(kangaroos(), 1, ax=ax), "count"),
        (lambda ax: plot.geodesic_on_sphere([1, 0], [0, 1], ax=ax), "three cells"),
        (lambda ax: plot.information_content([2], ax=ax), "not a probability"),
    ],
)
def test_bad_input(call, message, ax):
    with pytest.raises(InputError, match=message):
        call(ax)


def test_only_figures_need_matplotlib():
    code = "import sys; sys.modules['matplotlib'] = None\n"
    code += "import kangaroo_sym; print(1); from kangaroo_sym import plot"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert done.stdout == "1\n"
    assert "pip install matplotlib" in done.stderr
