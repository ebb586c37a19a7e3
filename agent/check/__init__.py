"""Data checks: the investigation, and pinning a rule with the local model."""
