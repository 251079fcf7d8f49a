"""A table that is the result of a SELECT on another database. Nothing here uses a model, so a sandbox can run it."""
