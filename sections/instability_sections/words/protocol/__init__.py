"""From the corpus pair to embeddings, and to the models that are trained on them."""
