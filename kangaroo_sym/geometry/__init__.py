"""Exponential families, metrics, curvature and geodesics."""
