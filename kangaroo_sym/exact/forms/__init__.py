"""Normal forms and short forms of formulas."""
