"""`daybook device`, and what the other commands use to reach this device and its workspace."""
