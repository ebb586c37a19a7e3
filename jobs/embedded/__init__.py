"""The services that Daybook starts for itself when none is configured: Redis and a local model."""
