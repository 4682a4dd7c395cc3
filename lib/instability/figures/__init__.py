"""Figures and tables for the chapters: one function a panel, and one style for all."""
