"""From a document to passages, and from a question to the passages that answer it."""
