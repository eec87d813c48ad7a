"""Several traits with quadratic features."""
