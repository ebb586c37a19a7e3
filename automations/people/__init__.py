"""Members and their roles, who may see what, keys, credits and the audit log."""
