"""Notebooks: their notes and documents, and the search over them."""
