"""pandas, and the parts of numpy that are used on its columns."""

from ingest.readers.dataframes.pandas import combining, functions, grouping, io, methods  # noqa: F401
from ingest.readers.dataframes.pandas.frame import DataFrame

__all__ = ["DataFrame"]
