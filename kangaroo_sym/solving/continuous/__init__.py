"""Maximum entropy for densities and series."""
