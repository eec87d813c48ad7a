"""From statements to a solution, or to an error that names the statements at fault."""
