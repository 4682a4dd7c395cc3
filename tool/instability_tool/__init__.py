"""Your own embeddings: `compare` and `choose`, and their reports. It knows nothing of the study."""
