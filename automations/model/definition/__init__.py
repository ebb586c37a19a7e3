"""What people approve: the spec, its drafts, and the automation that it becomes."""
