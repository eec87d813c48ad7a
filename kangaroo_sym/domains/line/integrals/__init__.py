"""Integrals and sums, in closed form or with proved digits."""
