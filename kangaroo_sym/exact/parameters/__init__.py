"""Signs of formulas in parameters, and the conditions under which an answer holds."""
