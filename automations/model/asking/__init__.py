"""Questions that are put to people, and whose turn it is."""
