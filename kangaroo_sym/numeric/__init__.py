"""Numerical methods. They propose or refine; they know nothing of SymPy or probability."""
