"""Firing, running and delivering, and the history that runs leave."""
