"""Helpers for tests that need no database."""

import os
from pathlib import Path

import pytest

from ingest.readers.shared.files import FileSet, InputFile, Root

ROOT = Root("path:test", "test")


def unavailable(what):
    """Skip for want of a program or of data, except in CI, where everything must be there."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def sample(relative):
    """A real export, from the folder that WALKBACK_SAMPLES names."""
    folder = os.environ.get("WALKBACK_SAMPLES")
    if not folder:
        pytest.skip("WALKBACK_SAMPLES is not set")
    return Path(folder, relative)


def file_set(contents):
    """Files for a reader, from a mapping of path to text or bytes."""
    encoded = {path: data.encode() if isinstance(data, str) else data for path, data in contents.items()}
    return FileSet(InputFile(ROOT, path, len(data), lambda data=data: data) for path, data in encoded.items())


def folder_set(folder):
    paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return FileSet(
        InputFile(ROOT, path.relative_to(folder).as_posix(), path.stat().st_size, path.read_bytes)
        for path in paths
    )
