"""GloVe, matrix completion, the tagger, and the linear model for a GPU."""
