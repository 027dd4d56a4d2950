"""PySpark, and Snowpark, which spells the same operations in snake case."""

from ingest.readers.dataframes.spark import functions, grouping, joins, merges, writers  # noqa: F401
from ingest.readers.dataframes.spark.sessions import Session, SnowparkSession

__all__ = ["Session", "SnowparkSession"]
