"""An ingest from end to end, and its summary."""
