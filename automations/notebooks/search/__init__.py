"""Search by keywords and by meaning. It is slow to import, so only a process that has a use for it does."""
