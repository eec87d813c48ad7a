"""How formulas grow towards an end of the support, and bounds on their tails."""
