"""Systems with parameters."""
