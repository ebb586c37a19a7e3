"""The chat in a terminal: the same agent and the same cards as in Slack."""
