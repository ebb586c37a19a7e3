"""The rules of data checks: reports, verdicts and findings from run to run."""
