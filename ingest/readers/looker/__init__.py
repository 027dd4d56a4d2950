"""Looker: LookML projects, and dashboards and Looks from the API."""

from ingest.readers.looker.api import recognises
from ingest.readers.looker.reader import read

__all__ = ["read", "recognises"]
