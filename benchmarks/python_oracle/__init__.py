"""Checks the lineage of Python against the real libraries, by changing one input column at a time."""
