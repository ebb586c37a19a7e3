"""Data checks: datasets, findings, evidence and reports."""
