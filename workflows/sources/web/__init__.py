"""The Sources pages."""
