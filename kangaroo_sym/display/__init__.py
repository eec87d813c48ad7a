"""Text and LaTeX for results."""
