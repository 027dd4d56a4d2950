"""Finds files on disk or in git, and hands them to the readers."""
