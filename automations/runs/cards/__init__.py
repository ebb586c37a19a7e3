"""What a run shows: its result, its review, and the notices about it."""
