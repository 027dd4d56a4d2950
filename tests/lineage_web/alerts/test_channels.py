import html
import logging
import socket
import ssl
from datetime import timedelta

import pytest
import standardwebhooks
import trustme
from aiosmtpd.smtp import AuthResult

from graph.incidents import lifecycle
from lineage_web.alerts.kinds import configured
from lineage_web.alerts.sending import send_alerts
from lineage_web.alerts.slack import Slack
from lineage_web.models import Delivery
from tests.lineage_web.alerts.conftest import HIDDEN, ROUTING_KEY, SIGNING_KEY, opened, summary
from tests.lineage_web.alerts.servers import http_server, smtp_server

pytestmark = pytest.mark.django_db

LINK = "https://walkback.example/n/Net%20revenue?period=2024-03-21&symptom=too-high"
FINDING = [
    "2 rows share a store_id.",
    "Since: 21 Mar (UTC)",
    "Likely cause: dim_stores, its key doubled",
    "Evidence: unique(store_id) failed for the first time.",
    "Commit: 0123456789ab by a committer",
    "Affects: Net revenue (Sales) and 2 more",
    "Owner: finance",
    "Also tell: sales",
]
AWKWARD = "<!channel> *a_b* :fire: & <https://other.example|here>\r\nBcc: x@example.com\u2028\u202e Ümsatz"
AS_TEXT = "<!channel> *a_b* :fire: & <https://other.example|here> Bcc: x@example.com Ümsatz"


def with_every_text(text):
    usual = summary()
    lead, tile = usual.suspect, usual.tiles[0]
    lead.title = lead.headline = lead.author = tile.title = tile.context = text
    lead.evidence = [f"{number} {text}" for number in range(20)]
    texts = {"title": text, "detail": text, "node": text, "owners": [text], "notify": [text] * 50}
    return opened(**texts, suspect=lead, tiles=[tile] * 6, path=f"/n/{text}")


def test_slack_gets_the_finding_the_link_and_the_recovery(operator, server):
    operator.add("chat", "slack")
    lifecycle.recover(incident := opened(), "unique(store_id) passed.")
    send_alerts()
    first, second = (call.json for call in server.at("chat"))
    assert [block["text"]["text"] for block in first["blocks"]] == [
        "Net revenue may be wrong",
        "\n".join(FINDING),
        f"<{html.escape(LINK)}|Open in Walkback> · <https://walkback.example/incidents/{incident}|Acknowledge or snooze>",
    ]
    assert (first["unfurl_links"], first["unfurl_media"]) == (False, False)
    assert second["text"] == "Recovered: Net revenue may be wrong"
    assert second["blocks"][1]["text"]["text"].startswith("unique(store_id) passed.")


def test_a_weak_suspect_is_not_called_the_cause(operator, server):
    operator.add("pager", "pagerduty")
    lead = summary().suspect
    lead.confident = False
    opened(suspect=lead)
    send_alerts()
    payload = server.calls[0].json["payload"]
    assert payload["summary"] == "Net revenue may be wrong"
    assert "Best lead, on weak evidence: dim_stores" in payload["custom_details"]["finding"]


def test_names_stay_text_in_slack(operator, server):
    operator.add("chat", "slack")
    lifecycle.acknowledge(with_every_text(AWKWARD), AWKWARD, AWKWARD)
    send_alerts()
    assert len(server.calls) == 2
    for call in server.calls:
        *texts, link = (block["text"] for block in call.json["blocks"])
        assert {(each["type"], each["emoji"]) for each in texts} == {("plain_text", False)}
        assert not set("<>") & set(call.json["text"] + "".join(each["text"] for each in texts))
        assert html.unescape(call.json["text"]).endswith(AS_TEXT) and call.json["mrkdwn"] is False
        assert [link["text"].count(mark) for mark in "<|>\n"] == [2, 2, 2, 0]


@pytest.mark.parametrize(
    "text", ["&" * 1400, "🔥" * 1600, "word " * 700, " "], ids=["entities", "emoji", "words", "blank"]
)
def test_messages_fit_each_services_limits(operator, server, text):
    operator.add("chat", "slack")
    operator.add("pager", "pagerduty")
    with_every_text(text)
    send_alerts()
    blocks = server.at("chat")[0].json["blocks"]
    for block in blocks:
        shown = block["text"]["text"]
        assert 0 < len(shown.encode("utf-16-le")) / 2 <= {"header": 150, "section": 3000}[block["type"]]
        assert shown.count("&") == shown.count("&amp;")
    (page,) = server.at("pager")
    assert len(blocks) <= 50 and len(page.body) < 512_000
    assert 0 < len(page.json["payload"]["summary"]) <= 1024 and page.json["payload"]["source"]


def test_slack_gets_a_message_no_faster_than_its_pace(operator, server, monkeypatch):
    monkeypatch.setattr(Slack, "pace_seconds", 0.2)
    operator.add("chat", "slack")
    opened("a"), opened("b")
    send_alerts()
    first, second = server.calls
    assert second.at - first.at >= 0.19


def test_pagerduty_follows_an_incident_under_one_key(operator, server):
    operator.add("pager", "pagerduty")
    incident = opened()
    for change in (
        lambda: lifecycle.acknowledge(incident, "on-call"),
        lambda: lifecycle.snooze(incident, "on-call", timedelta(hours=1)),
        lambda: (operator.later(hours=2), lifecycle.end_snoozes()),
        lambda: lifecycle.recover(incident, "It passed."),
        lambda: lifecycle.reopen(incident),
    ):
        send_alerts()
        change()
    send_alerts()
    woke = ["resolve", "trigger"]
    assert server.events("pager") == ["trigger", "acknowledge", "acknowledge", *woke, "resolve", "trigger"]
    assert len({call.json["dedup_key"] for call in server.calls}) == 1
    assert {call.json["routing_key"] for call in server.calls} == {ROUTING_KEY}
    trigger = server.calls[0].json
    assert trigger["payload"] | {"timestamp": ""} == {
        "summary": "Net revenue may be wrong (likely cause: dim_stores, its key doubled)",
        "source": "shop.dim_stores",
        "severity": "critical",
        "timestamp": "",
        "custom_details": {"finding": "\n".join(FINDING)},
    }
    assert trigger["links"][0]["href"] == LINK


@pytest.mark.parametrize("end", [lifecycle.recover, lifecycle.acknowledge])
def test_nobody_is_paged_for_what_was_dealt_with_while_the_page_waited(operator, server, end):
    operator.add("pager", "pagerduty")
    end(opened(), "on-call")
    send_alerts()
    assert "trigger" not in server.events("pager")
    assert "before anyone was paged" in Delivery.objects.get(status="skipped").error


def test_the_specifications_own_library_verifies_a_webhook(operator, server):
    operator.add("hook")
    incident = opened(title=AWKWARD)
    send_alerts()
    (call,) = server.calls
    verifier = standardwebhooks.Webhook(SIGNING_KEY)
    data = verifier.verify(call.body, call.headers)["data"]
    assert (data["incidents"], data["headline"], data["lines"], data["link"]) == (
        [incident],
        AS_TEXT,
        FINDING,
        LINK,
    )
    assert data["summary"]["title"] == AWKWARD
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        verifier.verify(call.body.replace(b"finance", b"another"), call.headers)


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_not_followed(operator, server, status):
    operator.add("hook")
    with http_server() as elsewhere:
        server.replies["hook"] = [(status, {"Location": f"{elsewhere.url}/moved"}, "")]
        opened()
        send_alerts()
    assert not elsewhere.calls
    assert Delivery.objects.get(status="failed").error == f"HTTP {status}: redirects are not followed"


def test_no_secret_reaches_an_error_or_the_log(operator, server, caplog):
    caplog.set_level(logging.DEBUG)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        operator.add(
            "down",
            "slack",
            url=operator.secret("down", f"http://127.0.0.1:{closed.getsockname()[1]}/{HIDDEN}"),
        )
        operator.add("no-url", "slack", url=operator.secret("no-url", HIDDEN))
        operator.add("inline", "slack", url=f"{server.url}/{HIDDEN}")
        operator.add("short-key", signing_key=operator.secret("short", HIDDEN))
        operator.add("echoes", "slack")
        operator.add("archived", "slack")
        server.replies = {
            "echoes": [(404, {"Not a header\r\n": ""}, HIDDEN)],
            "archived": [(410, {}, "channel_is_archived")],
        }
        opened()
        send_alerts()
    errors = dict(Delivery.objects.values_list("destination", "error"))
    assert len(errors) == 6 and all(errors.values())
    assert (errors["down"], errors["archived"]) == ("the connection failed", "HTTP 410: channel_is_archived")
    assert HIDDEN not in str(errors) + caplog.text


def test_mail_carries_the_finding_and_threads_the_recovery(operator):
    with smtp_server() as mailbox:
        operator.add("mail", "email", port=mailbox.port, to="data@example.com, lead@example.com")
        lifecycle.recover(opened(), "It passed.")
        send_alerts()
    first, second = mailbox.letters
    assert mailbox.envelopes[0].rcpt_tos == ["data@example.com", "lead@example.com"]
    assert first.get_content().splitlines()[:-1] == [
        "Net revenue may be wrong",
        "",
        *FINDING,
        "",
        f"Open in Walkback: {LINK}",
    ]
    assert second["Subject"] == "[Walkback] Recovered: Net revenue may be wrong"
    assert second["In-Reply-To"] == first["Message-ID"] != second["Message-ID"]
    assert b"Message-ID: <walkback-" in mailbox.envelopes[0].content


@pytest.mark.parametrize(
    ("text", "subject"),
    [(AWKWARD, AS_TEXT), ("=?utf-8?q?a=0ABcc:_x@example.com?=", "= ?utf-8?q?a=0ABcc:_x@example.com?=")],
)
def test_names_stay_text_in_mail(operator, text, subject):
    with smtp_server() as mailbox:
        operator.add("mail", "email", port=mailbox.port)
        with_every_text(text)
        send_alerts()
    (letter,), (envelope,) = mailbox.letters, mailbox.envelopes
    assert (letter["Subject"], letter["Bcc"]) == (f"[Walkback] {subject}", None)
    assert (letter.get_content_type(), envelope.rcpt_tos) == ("text/plain", ["data@example.com"])
    assert envelope.content.isascii() and max(map(len, envelope.content.splitlines())) <= 998


@pytest.mark.parametrize(
    ("refusals", "status"),
    [
        ({"a@example.com": "550 No", "b@example.com": "550 No"}, "failed"),
        ({"a@example.com": "550 No", "b@example.com": "451 Later"}, "pending"),
        ({"a@example.com": "550 No"}, "sent"),
    ],
)
def test_refused_recipients_are_named(operator, refusals, status):
    with smtp_server() as mailbox:
        mailbox.refusals, mailbox.goodbye = refusals, ""
        operator.add("mail", "email", port=mailbox.port, to=["a@example.com", "b@example.com"])
        opened()
        send_alerts()
    assert Delivery.objects.get(status=status).error.startswith("SMTP 550: it refused a@example.com")


@pytest.mark.filterwarnings("ignore:.*(login_data|Requiring AUTH)")
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_a_password_goes_only_to_a_trusted_server(operator, monkeypatch, security):
    authority, context, logins = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    authority.issue_cert("127.0.0.1").configure_cert(context)

    def authenticate(server, session, envelope, mechanism, login):
        logins.append(login.password.decode())
        return AuthResult(success=logins[-1] == HIDDEN, handled=False)

    tls = (
        {"tls_context": context}
        if security == "starttls"
        else {"ssl_context": context, "auth_require_tls": False}
    )
    with smtp_server(authenticator=authenticate, **tls) as mailbox:
        login = {"username": "walkback", "password": operator.secret("password", HIDDEN)}
        operator.add("mail", "email", port=mailbox.port, security=security, **login)
        opened("a")
        send_alerts()
        assert not logins and "certificate" in Delivery.objects.get().error
        authority.cert_pem.write_to_path(operator.folder / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(operator.folder / "ca.pem"))
        operator.later(minutes=1)
        operator.secret("password", "an old one")
        opened("b")
        send_alerts()
    assert len(mailbox.letters) == 1
    assert Delivery.objects.get(status="failed").error == "SMTP 535: it refused the login"


@pytest.mark.parametrize(
    ("kind", "mistake", "says"),
    [
        ("slack", {"channel": "#data"}, "unknown field `channel`"),
        ("pagerduty", {"routing_key": ROUTING_KEY}, "write {env: NAME} or {file: PATH}"),
        ("pagerduty", {"url": "events"}, "url must begin with https://"),
        ("email", {"to": ["a@example.com\nBcc: b@example.com"]}, "bare addresses"),
        ("email", {"username": "me", "password": {"env": "PASSWORD"}}, "only sent with security"),
        ("webhook", {"burst": 0}, "burst"),
    ],
)
def test_a_mistake_in_a_destination_is_named(operator, kind, mistake, says):
    operator.add("wrong", kind, **mistake)
    problem = configured().problems["wrong"]
    assert "walkback.yaml, alerts.wrong" in problem and says in problem and ROUTING_KEY not in problem
