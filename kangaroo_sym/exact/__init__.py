"""Exact numbers, proved digits, forms of formulas and exact linear algebra."""
