"""The optimum of a principle under equations, and its proof."""
