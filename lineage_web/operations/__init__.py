"""Operating an installation: health, metrics, retention and backups."""
