"""Plumbing that knows nothing of automations: errors, frozen values, text, and child processes."""
