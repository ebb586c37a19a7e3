"""The graph that investigates a data check."""
