"""Figures and tables of the label matrix."""
