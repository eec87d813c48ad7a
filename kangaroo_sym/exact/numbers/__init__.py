"""Numbers with proved digits: balls, roots, implicit numbers and guarded formulas."""
