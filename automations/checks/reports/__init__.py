"""A check's report as a PDF, and its trends as pictures."""
