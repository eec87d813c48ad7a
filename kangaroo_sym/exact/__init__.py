"""Exact numbers, proved digits, exact linear algebra and typesetting."""
