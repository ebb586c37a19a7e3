"""The graph that answers a chat turn."""
