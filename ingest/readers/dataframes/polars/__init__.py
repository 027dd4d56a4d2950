"""Polars, eager and lazy alike."""

from ingest.readers.dataframes.polars import io  # noqa: F401
from ingest.readers.dataframes.polars.frame import PolarsFrame

__all__ = ["PolarsFrame"]
