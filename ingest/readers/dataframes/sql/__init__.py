"""Frames and column expressions as DuckDB's SQL, whatever library they come from."""
