"""Exact linear algebra, linear programs and polyhedra."""
