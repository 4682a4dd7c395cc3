"""Your own embeddings: `compare` and `choose`, and their reports."""
