"""From linear constraints to the distribution that a principle picks, with proof."""
