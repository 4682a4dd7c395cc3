"""Slopes, intervals and verdicts: pure functions of the results table."""
