"""SymPy's releases print the terms of a sum in different orders. An example in the manual may have any of them."""

import doctest
import gc
import os

import pytest
import sympy as sp

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # there is a worker on each core already
gc.set_threshold(50_000)  # SymPy makes small objects by the million, and few cycles
as_written = doctest.OutputChecker.check_output


def in_any_order(checker, want, got, flags):
    if as_written(checker, want, got, flags):
        return True
    try:
        return str(sp.sympify(want)) == got.strip()
    except (sp.SympifyError, TypeError):
        return False


@pytest.fixture(autouse=True, scope="session")
def examples_in_any_order():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(doctest.OutputChecker, "check_output", in_any_order)
        yield
