"""Supports cut into smooth pieces, and formulas as terms on those."""
