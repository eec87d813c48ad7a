"""What each kind of space supplies: sums or integrals, linear algebra and certificates."""
