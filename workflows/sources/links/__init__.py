"""Fetching the links that users give."""
