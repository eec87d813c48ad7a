"""The multipliers that give some means, or the reason that there are none."""
