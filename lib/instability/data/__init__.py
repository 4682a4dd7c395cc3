"""Readers of files. Nothing else in the library opens a user's data."""
