"""Figures, tables and sliders of the measures and of selection."""
