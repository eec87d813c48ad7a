"""Geodesics in coordinates, in closed form or numerically."""
