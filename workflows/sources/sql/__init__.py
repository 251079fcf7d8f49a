"""One read-only SELECT, run in a process that can be killed."""
