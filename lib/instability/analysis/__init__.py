"""Analyses of the results table: pure functions from tables to tables."""
