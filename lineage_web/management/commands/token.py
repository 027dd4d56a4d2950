from datetime import timedelta
from typing import Any

from django.core.management.base import CommandParser

from lineage_web.access import accounts
from lineage_web.access.audit import record
from lineage_web.management.base import BadUsage, WalkbackCommand
from lineage_web.management.terminal import say
from lineage_web.models import Token
from lineage_web.models.rights import Right


class Command(WalkbackCommand):
    help = "Print a new API token for a user, who is created if need be. With no user, list the tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", metavar="USER", nargs="?")
        parser.add_argument(
            "--scope",
            action="append",
            choices=list(map(str, Right)),
            help="repeat for several; default: read and ingest",
        )
        parser.add_argument("--days", type=int, metavar="N", help="until it expires; default: never")
        parser.add_argument(
            "--revoke",
            nargs="?",
            const=0,
            type=int,
            metavar="ID",
            help="revoke one of the user's tokens, or all",
        )

    def run(self, **options: Any) -> None:
        user, revoked, days = options["user"], options["revoke"], options["days"]
        if not user and (revoked is not None or options["scope"]):
            raise BadUsage("Name the user: walkback token USER")
        if days is not None and not 1 <= days <= 3650:
            raise BadUsage("--days takes 1 to 3650.")
        if not user:
            _list()
        elif revoked is not None:
            count = accounts.revoke_tokens(user__username=user, **({"id": revoked} if revoked else {}))
            record("revoke tokens", f"username={user} id={revoked or 'all'}")
            self.stdout.write(f"Revoked {count}.")
        else:
            token, secret = accounts.issue_token(user, options["scope"], days and timedelta(days))
            record("issue token", f"username={user} id={token.id} scopes={','.join(token.scopes)}")
            self.stdout.write(secret)


def _list() -> None:
    for token in Token.live().order_by("id"):
        used = f"last used {token.last_used_at:%Y-%m-%d}" if token.last_used_at else "never used"
        expires = f", expires {token.expires_at:%Y-%m-%d}" if token.expires_at else ""
        say(f"{token.id:>4}  ", (token.user.username, "bold"), f"  {','.join(token.scopes)}  {used}{expires}")
