"""Three kinds of pair: pre-trained here, retrained by others, and swapped."""
