import pytest
from django.utils import timezone

from tests.graph.conftest import shop
from tests.stored import moment

__all__ = ["shop"]


@pytest.fixture
def clock(monkeypatch):
    """Sets the time, which begins as the morning after 21 March."""

    def set_to(text):
        monkeypatch.setattr(timezone, "now", lambda: moment(text))

    set_to("2024-03-22T08:00")
    return set_to
