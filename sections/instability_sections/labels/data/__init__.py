"""The tasks' class counts, and scored pairs of sentences."""
