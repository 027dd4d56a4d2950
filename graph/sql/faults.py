"""Failures of the analysis itself."""

# Never recorded as what the SQL is like, or the cache would keep them. A dialect is imported on first use.
MACHINE_FAULTS = (MemoryError, OSError, ImportError)


def cause_of(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "the SQL is nested or chained too deeply"
    return f"Walkback failed on this SQL with {type(error).__name__}"
