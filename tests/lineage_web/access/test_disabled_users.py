import io

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client

from lineage_web.access.accounts import issue_token, set_member
from tests.lineage_web.access.test_single_sign_on import (
    provider,  # noqa: F401
    sign_on,  # noqa: F401
)

pytestmark = pytest.mark.django_db


def ways_in(name):
    browser = Client()
    browser.force_login(set_member(name, "admin").user)
    return browser, Client(headers={"Authorization": f"Bearer {issue_token(name)[1]}"})


def statuses(clients):
    return [client.get("/api/jobs").status_code for client in clients]


def by_command(name, active):
    call_command("user", name, "--active" if active else "--no-active", stdout=io.StringIO())


def by_api(name, active):
    answer = ways_in("admin")[0].post("/api/users", {"username": name, "active": active}, "application/json")
    assert answer.status_code == 200


def by_flag_alone(name, active):
    User.objects.filter(username=name).update(is_active=active)


@pytest.mark.parametrize("enable", [by_command, by_api])
@pytest.mark.parametrize("disable", [by_command, by_api, by_flag_alone])
def test_enabling_a_user_again_revives_no_login_or_token(disable, enable):
    leaver, colleague = ways_in("leaver"), ways_in("colleague")
    assert statuses(leaver) == [200, 200]
    disable("leaver", False)
    enable("leaver", True)
    assert statuses(leaver) == [401, 401]
    assert statuses([*colleague, *ways_in("leaver")]) == [200] * 4


def test_enabling_a_user_who_is_enabled_ends_nothing():
    clients = ways_in("colleague")
    by_api("colleague", True)
    assert statuses(clients) == [200, 200]


def test_the_command_ends_logins_without_the_secret_key(settings):
    clients, key = ways_in("leaver"), settings.SECRET_KEY
    settings.SECRET_KEY = "another key"
    by_command("leaver", False)
    by_command("leaver", True)
    settings.SECRET_KEY = key
    assert statuses(clients) == [401, 401]


def test_a_single_sign_on_is_not_revived(sign_on, client):  # noqa: F811
    claims = {"preferred_username": "leaver", "groups": ["data"]}
    sign_on(claims)
    assert statuses([client]) == [200]
    by_command("leaver", False)
    by_command("leaver", True)
    assert statuses([client]) == [401]

    sign_on(claims)
    assert statuses([client]) == [200]
    assert sign_on(claims | {"groups": []}).status_code == 403
    assert statuses([client]) == [401]
