"""What lies behind the word experiments' rows, and the authors' slopes."""
