"""Parameters, the list of sections, a study's tables, and a notebook's set-up."""
