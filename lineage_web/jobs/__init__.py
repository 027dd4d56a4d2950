"""Work outside a request: uploads, probes and scheduled tasks."""
