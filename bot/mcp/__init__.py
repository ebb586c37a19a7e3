"""The MCP doors."""
