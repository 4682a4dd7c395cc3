"""Embedding algorithms. Each runs on one thread, so a corpus and a seed fix its result."""
