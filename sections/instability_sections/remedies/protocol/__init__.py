"""A line of releases, the remedies over it, and keyed training as the change grows."""
