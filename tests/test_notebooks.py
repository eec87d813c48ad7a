"""Every notebook is stored with its output, and runs from top to bottom."""

import re
from pathlib import Path

import nbformat
import pytest
import sympy
from nbclient import NotebookClient

STORED_WITH = "1.14."  # the release of SymPy
NOTEBOOKS = sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb"))


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def results(notebook):
    """What a reader sees of each cell: its LaTeX and its text. That of a figure gives its size."""
    found = []
    for cell in notebook.cells:
        data = [output.get("data", {"text/plain": output.get("text")}) for output in cell.get("outputs", [])]
        found += ["".join(part.get(kind, "") for part in data) for kind in ("text/latex", "text/plain")]
    if sympy.__version__.startswith(STORED_WITH):
        return found
    return [sorted(re.findall(r"[A-Za-z]+|\d+", text)) for text in found]  # terms come in another order


def test_the_notebooks_are_found():
    assert {"paper", "conjecture"} <= {path.stem for path in NOTEBOOKS}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook(path):
    stored, fresh = (nbformat.read(path, as_version=4) for _ in range(2))
    nbformat.validate(stored)
    assert all(cell.execution_count for cell in stored.cells if cell.cell_type == "code")
    assert not [output for output in outputs(stored) if output.get("name") == "stderr"]
    NotebookClient(fresh, timeout=120, resources={"metadata": {"path": path.parent}}).execute()
    assert results(fresh) == results(stored)
