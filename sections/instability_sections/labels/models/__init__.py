"""Label matrices, their low-rank factors, and SentEval's classifier."""
