import os
import shutil
import signal
import subprocess

import pytest


@pytest.fixture
def pdflatex(tmp_path):
    """Compiles a document and returns the path of its PDF."""
    if not shutil.which("pdflatex"):
        assert not os.environ.get("CI"), "CI must have pdflatex"
        pytest.skip("pdflatex is not installed")

    def compile_document(text):
        (tmp_path / "page.tex").write_text(text, encoding="utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "page.tex"]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=60
        )
        assert done.returncode == 0, done.stdout[-2000:]
        return tmp_path / "page.pdf"

    return compile_document


@pytest.fixture(autouse=True, scope="session")
def ctrl_c():
    """A shell starts its background jobs deaf to Ctrl-C, which some tests send."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
