"""Loading and querying datasets. The work is done in child processes: see `children`."""
