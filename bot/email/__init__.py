"""Email: a run's result, sent over SMTP with TLS."""
