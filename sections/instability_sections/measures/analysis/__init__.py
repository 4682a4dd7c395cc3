"""How well the measures predict disagreement, and choose a size."""
