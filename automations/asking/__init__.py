"""Work that involves people: asking them, taking turns, and who gets direct messages."""
