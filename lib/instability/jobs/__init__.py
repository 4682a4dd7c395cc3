"""Jobs, the store of their results, and the processes that run them. It knows nothing of embeddings."""
