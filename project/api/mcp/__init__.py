"""Countersign as an MCP server: the API's own routes and rights, as tools. None of them decides anything."""
