"""Registered MCP servers: reaching them, what they offer, and reading through them."""
