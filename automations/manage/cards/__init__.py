"""The cards that show a saved automation, and confirm what was done to it."""
