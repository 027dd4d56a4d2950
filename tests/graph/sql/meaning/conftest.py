import logging

import pytest


@pytest.fixture
def no_swallowed_faults(caplog):
    """A fault in reading meaning is only logged, which would pass for silence."""
    with caplog.at_level(logging.DEBUG, "graph.sql"):
        yield
    faults = [each.exc_info[1] for each in caplog.get_records("call") if each.exc_info]
    if faults:
        raise faults[0]
