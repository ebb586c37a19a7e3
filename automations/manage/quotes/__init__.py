"""An Owner finds and removes everything that quotes a message, a source, a person or some words."""
