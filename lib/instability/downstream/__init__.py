"""The models that are built on embeddings, and whose predictions are compared."""
