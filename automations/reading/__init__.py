"""Turning files into text."""
