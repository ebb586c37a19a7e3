"""A query's rows as a report: what has changed in them, and their table, chart, CSV and PDF."""
