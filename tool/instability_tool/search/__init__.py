"""What new vectors do to search results: for `compare --queries` and `choose --queries`."""
