"""Spaces, features, statements, distributions and information measures."""
