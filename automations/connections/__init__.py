"""What is outside the workspace: web pages and connectors."""
