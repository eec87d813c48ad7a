"""Densities and series."""
