"""Figures and tables of the tradeoff."""
