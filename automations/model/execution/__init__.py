"""A run, and how it moves from one state to the next."""
