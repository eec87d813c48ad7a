"""Exponential families on each kind of space, their members and their paths."""
