"""Finitely many cells."""
