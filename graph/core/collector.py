"""Pausing Python's garbage collector, for work whose objects all live until it ends."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collections() -> Iterator[None]:
    """The collector would search the same live objects again and again, for a third of the time or more.

    As a decorator it outlasts the function's variables, so the next collection frees them in one pass.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
