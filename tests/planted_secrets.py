"""Made-up secrets, assembled at run time so that no file holds what looks like a live token."""

import random
import sqlite3
import string
import zipfile
import zlib
from contextlib import closing, suppress
from pathlib import Path

LETTERS, DIGITS, HEX = string.ascii_letters, string.digits, "0123456789abcdef"

MESSAGES = [
    "could not connect: password={}",
    "env DB_PASSWORD={} was rejected",
    "exit 1: SNOWFLAKE_PASS={} ./load.sh",
    "request failed with {{'token': '{}', 'page': 2}}",
    'body was "{{\\"client_secret\\": \\"{}\\"}}"',
    "Command 'curl -u etl:{} https://api.example/v1' returned 22",
    "curl -sS --user 'etl:{}' https://api.example/v1",
    "401 with Authorization: Token {}",
    "headers={{'Authorization': 'Basic {}'}}",
    "sent X-Api-Key: {}",
    "GET https://api.example/v1/rows?page=2&api_key={} timed out",
    "Connection(host='db', password='{}', port=5432)",
    "profile has password: {} and user: etl",
    "the password is {}, rotate it",
    "Invalid API key provided: {}",
    "sqlcmd -S db -U etl -P {} failed",
    "sshpass -p {} scp a b",
    "loader --api-token {} --full",
    "<password>{}</password>",
    "requests.get(url, auth=('etl', '{}'))",
    "postgresql://etl:{}@db.example/shop refused",
    "AWS_SECRET_ACCESS_KEY = {}",
    "Login failed (user=etl, pass={})",
    "STRIPE_KEY={} was not accepted",
    "Cookie: theme=dark; sessionid={}",
]
SQL = [
    "-- password: {}\nselect id from shop.orders",
    "select id /* api_key={} */ from shop.orders",
    "select id from shop.orders -- login etl, token {}",
    "/*\n  DB_PASSWORD={}\n*/ select id from shop.orders",
    "select id, post(object_construct('x-api-key', '{}')) as answer from shop.orders",
    "select id from shop.orders where api_key = '{}'",
    "select id, '{}' as api_key from shop.orders",
    "select id, call(token => '{}') as answer from shop.orders",
    """select id, post('{{"token": "{}"}}') as answer from shop.orders""",
    "select id, run('curl -u etl:{} https://api.example') as answer from shop.orders",
    "select id, run('DB_PASSWORD={} load') as answer from shop.orders",
    "select id, get('https://api.example/?key={}') as answer from shop.orders",
]


class Secrets:
    """Every secret that it makes is new, and is kept in `made` with the form that it stood in."""

    def __init__(self, seed=0):
        self._random = random.Random(seed)
        self.made = {}

    def random(self, length, alphabet=LETTERS + DIGITS):
        return "".join(self._random.choices(alphabet, k=length))

    def plant(self, form, secret=None):
        secret = secret or f"{self.random(12)}7q{self.random(12)}X"
        self.made[secret] = form
        return form.format(secret)

    def tokens(self):
        """Those that say whose they are, and so need no word beside them."""
        slack = f"T{self.random(8).upper()}/B{self.random(10).upper()}"
        forms = [
            ("ghp_{}", self.random(36)),
            ("github_pat_{}", f"{self.random(22)}_{self.random(59)}"),
            ("glpat-{}", self.random(20)),
            (f"xoxb-{self.random(12, DIGITS)}-{self.random(12, DIGITS)}-{{}}", self.random(24)),
            ("sk_live_{}", self.random(24)),
            ("AKIA{}", self.random(16, string.ascii_uppercase)),
            ("AIza{}", self.random(35)),
            ("dapi{}", self.random(32, HEX)),
            ("dbtc_{}", self.random(50)),
            ("hf_{}", self.random(34, LETTERS)),
            ("shpat_{}", self.random(32, HEX)),
            (f"SG.{self.random(22)}.{{}}", self.random(43)),
            (f"https://hooks.slack.com/services/{slack}/{{}}", self.random(24)),
            (f"https://discord.com/api/webhooks/{self.random(18, DIGITS)}/{{}}", self.random(68)),
            ("https://shop.webhook.office.com/webhookb2/a@b/IncomingWebhook/{}/c", self.random(32, HEX)),
        ]
        return [self.plant(*each) for each in forms]

    def messages(self):
        return [*map(self.plant, MESSAGES), *(f"rejected {token}." for token in self.tokens())]

    def queries(self):
        calls = (f"select id, call('{token}') as answer from shop.orders" for token in self.tokens())
        return [*map(self.plant, SQL), *calls]

    def found_in(self, data):
        lowered = data.lower()
        return [form for secret, form in self.made.items() if secret.lower().encode() in lowered]


def home_bytes(home):
    """Every file as it lies on disk, and the stored events unpacked."""
    data = b"".join(path.read_bytes() for path in Path(home).rglob("*") if path.is_file())
    with closing(sqlite3.connect(Path(home) / "walkback.sqlite3")) as database:
        return data + b"".join(
            zlib.decompress(body) for (body,) in database.execute("select body from ingest_story")
        )


def backup_bytes(path):
    with zipfile.ZipFile(path) as archive:
        data = b"".join(map(archive.read, archive.namelist()))
        stories = archive.read("ingest_story")
    for at in range(len(stories)):
        if stories.startswith(b"\x78\x01", at):
            with suppress(zlib.error):
                data += zlib.decompressobj().decompress(stories[at:])
    return data
