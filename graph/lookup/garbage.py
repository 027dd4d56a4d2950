"""A question makes many objects that all stay alive until it has answered."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collections() -> Iterator[None]:
    """Pauses garbage collection, which takes a sixth of a walk's time and a third of a hub's blast radius."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
