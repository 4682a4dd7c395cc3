"""The study's sections, one folder each. `contents` lists them."""
