"""Rules on which modules may use which."""

import ast
import graphlib
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_modules_import_each_other_in_a_circle():
    paths = {
        ".".join(p.relative_to(ROOT).with_suffix("").parts): p for p in (ROOT / "kangaroo_sym").rglob("*.py")
    }
    imports = {}
    for module, path in paths.items():
        nodes = [
            node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.ImportFrom)
        ]
        named = {name for n in nodes for name in (n.module, *(f"{n.module}.{a.name}" for a in n.names))}
        imports[module] = named & paths.keys()
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(paths) > 100


def test_one_file_touches_sympys_private_interface():
    private = re.compile(r"\bsp(\.\w+)*\._[a-z]|from sympy\S* import .*\b_[a-z]|evalf_table")
    touching = [p.name for p in (ROOT / "kangaroo_sym").rglob("*.py") if private.search(p.read_text("utf-8"))]
    assert touching == ["sympy_private.py"]
