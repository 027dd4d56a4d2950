"""What several parts of ingest need: errors, configuration, git, HTTP, locks and redaction."""
