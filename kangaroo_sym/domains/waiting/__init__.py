"""Optima with no formula in their parameters, as SymPy functions of those."""
