"""GloVe, matrix completion and the tagger."""
