"""Everything that Daybook shows is a card, built here by code from stored state."""
