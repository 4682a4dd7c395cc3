"""Readers of the vectors, texts and judgements that users bring."""
