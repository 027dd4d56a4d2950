import pytest


@pytest.fixture
def local(settings, client):
    settings.WALKBACK_LOGIN_REQUIRED = False
    return client
