"""The device lane: automations that a coding agent carries out on this computer, with their state in SQLite."""
