"""Finite spaces that are too large to list. The work follows the cliques of a junction tree."""
