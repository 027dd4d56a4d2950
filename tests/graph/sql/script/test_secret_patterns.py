import re

import pytest

from graph.core.facts import Declaration, Statement
from graph.core.sql_types import Defaults, Sql
from graph.sql.resolving import resolve
from graph.sql.script import redact, redact_message, redaction
from ingest.common.cleaning import cleaned
from tests.graph.sql.script.test_redaction import SECRETS
from tests.planted_secrets import Secrets

ORDINARY_SQL = [
    "select a from t where password = other_col and token=next_token or secret = s2.secret",
    "select a from t where token = 'abc' and api_key = 'k_1234567' and t.token = 'Ab3dE9xx'",
    "select api_key, count(*) as token from t group by api_key",
    "update t set api_key=new_key1, token = 'expired', password=md5(x)",
    "update t set token = '0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48'",
    "select '--' || a, password=b2b_flag1 from t",
    "select '' as a, '/*' as b, password=other1col, '*/' from t",
    "select v:token::string, v:password as p, token::varchar(40) from t",
    "select a from t where asana_project_id = '1204567890123456' and account = '0015g00000XyZabAAB'",
    "select a from t where id = '3f2b8c1e-9a4d-4e7b-8c1f-2a3b4c5d6e7f' or id = 'cus_NffrFeUfNV2Hib'",
    "select a from t where sha = 'da39a3ee5e6b4b0d3255bfef95601890afd80709'",
    "select facebook_ads_campaign_performance_2024_v2, CustomerLifetimeValue2024Q1 from t",
    "select a from t where message = 'Invalid token: expired' and url like '%token=%'",
    "select 'ETH' as token, 'unknown' as api_key from t",
    "select a -- primary key: order_id, unique_key=order_id\nfrom t",
    "select a -- token: the id of the card, see https://wiki.example/hooks/setup\nfrom t",
    "select a from #token where password=other1col",
]
SECRET_MESSAGES = [
    "Command '['mysql', '-u', 'etl', '-predacted']' returned non-zero exit status 1",
    "Command '['loader', '--password', 'redacted']' timed out",
    "Command '['loader', '--api-token', 'redacted']' timed out",
    "Command '['curl', '-u', 'etl:redacted', 'https://a.example']' returned 22",
    'args: ["sqlcmd", "-S", "db", "-P", "redacted"]',
    "Command '['sshpass', '-p', 'redacted', 'sftp']' failed",
    "expdp etl/redacted@orcl",
    "Connection(user='etl', passwd=b'redacted')",
    "DB_PASSWORD_PROD=redacted",
    "SECRET_KEY_BASE: redacted",
    "fs.azure.account.key.lake.dfs.core.windows.net=redacted",
    '{"name": "DB_PASSWORD", "value": "redacted"}',
    "[('user', 'etl'), ('password', 'redacted')]",
    "{&quot;password&quot;:&quot;redacted&quot;}",
    "next=login%3Fpassword%3Dredacted%26a",
    "Passwort=redacted",
    "пароль: redacted",
]
ORDINARY_MESSAGES = [
    "columns ['password', 'address_line1'] are missing",
    "TOKEN_ID=9f8e7d6c, PASSWORD_CHANGED_AT=2024-03-21, MAX_TOKENS=4096k1",
    'password authentication failed for user "etl"',
    "Access denied for user 'etl'@'db' (using password: YES)",
    "Done. PASS=12 WARN=0 ERROR=1 SKIP=0 TOTAL=13",
    "Invalid expression / Unexpected token. Line 3, Col: 14.",
    "Unexpected token: FROM",
    "users.password: must not be null",
    "api_key: 14 rows are null",
    "duplicate key: order_id=12345678, partition key=2024-03-21",
    "UNIQUE_KEY=order_id, first pass=done",
    "Key (order_id)=(9f8e7d6c) already exists",
    "The token expired at 2024-03-21T06:00:00Z, and the secret PROD_DB_LOGIN is missing",
    "The API key identifies the customer. The password column is hashed.",
    "password=${DB_PASSWORD}, token=None",
    "not_null_users_password_hash failed in run 3f2b8c1e-9a4d-4e7b-8c1f-2a3b4c5d6e7f",
]


def inputs(resolution):
    return [(output.name, output.inputs) for write in resolution.writes for output in write.columns]


def lineage(sql):
    return resolve(Sql(sql, "postgres", Defaults(), "t"), {})


@pytest.mark.parametrize("seed", range(20))
def test_planted_secrets_are_blanked_and_lines_stay(seed):
    secrets = Secrets(seed)
    for blank, texts in ((redact_message, secrets.messages()), (redact, secrets.queries())):
        for text in texts:
            redacted = blank(text)
            assert secrets.found_in(redacted.encode()) == []
            assert blank(redacted) == redacted
            assert redacted.count("\n") == text.count("\n")


def test_blanking_changes_no_lineage():
    for sql in Secrets().queries():
        before, after = (lineage(text) for text in (sql, redact(sql)))
        assert not after.problems
        assert inputs(after) == inputs(before) != []


@pytest.mark.parametrize("text", SECRETS)
def test_sql_quoted_in_a_message_is_blanked_too(text):
    assert "hunter2" not in redact_message(text)


@pytest.mark.parametrize("text", SECRET_MESSAGES)
def test_a_secret_as_programs_print_it_is_blanked_and_the_rest_stays(text):
    assert redact_message(text.replace("redacted", "Wint3r!2024x")) == redact_message(text) == text


@pytest.mark.parametrize("text", ORDINARY_SQL)
def test_columns_and_filters_are_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize("text", ORDINARY_MESSAGES)
def test_sentences_about_credentials_are_left_alone(text):
    assert redact_message(text) == text


def test_a_field_decides_whether_its_text_is_a_message():
    text = "password=reset"
    declared = cleaned(Declaration(name=text, title=text, description=text))
    assert (declared.name, declared.title, declared.description) == (text, text, "password=redacted")
    assert cleaned(Statement(sql=Sql(text, "", Defaults()))).sql.text == text


NAMES = (
    "password passwd pwd passphrase secret_access_key client.secret access-key-id aws_key_id sas_token api_key "
    "secret_string credential credentials connection_string secret token db_pass db.pw authorization code "
    "auth signature SharedAccessSignature"
)
FORMS = [
    "{} '%s'", "{} => N'%s'", "{} for etl = password('%s')", "{} $$%s$$", "'a.{}.b' = '%s'", '"{}" "%s"',
    "set fs.s3a.{} to %s", "'host=db;{}=%s'", "'x?{}=%s'", "{{\\'{}\\': b\\'%s\\'}}", "run --db-{} %s",
    "export MY_{}=%s", "('{}', '%s')", "where {} = '%s'", "declare @{} varchar(40) = '%s'",
    "{} constant text := '%s'", '{} default "%s"', "select '%s' as my_{}",
]  # fmt: skip


def test_the_quick_search_for_a_rules_part_passes_over_no_secret(monkeypatch):
    texts = [
        form.format(spelled) % "Ab3dE9xxQ7zLmN2pR5sT8uV"
        for form in FORMS
        for name in NAMES.split()
        for spelled in (name, name.upper())
    ]
    quick = list(map(redact, texts))
    for rule in redaction._CODE_RULES:
        monkeypatch.setattr(rule, "part", re.compile(""))
    assert quick == list(map(redact, texts))
    assert sum("redacted" in each for each in quick) > len(texts) / 2
