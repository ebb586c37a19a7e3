"""Loopback stand-ins for the services outside the product."""
