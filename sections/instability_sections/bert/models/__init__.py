"""BERT, its pieces, and the layers of a published model."""
