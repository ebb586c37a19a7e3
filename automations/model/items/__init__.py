"""Items: what stays open from run to run, such as a check's finding or an unanswered question."""
