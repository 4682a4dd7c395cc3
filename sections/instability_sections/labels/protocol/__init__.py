"""The three experiments on the label matrix."""
