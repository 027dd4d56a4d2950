from argparse import BooleanOptionalAction
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandParser

from lineage_web.access.accounts import set_member
from lineage_web.access.audit import record
from lineage_web.management.base import BadUsage, WalkbackCommand
from lineage_web.management.terminal import say
from lineage_web.models import Member
from lineage_web.models.rights import Role


class Command(WalkbackCommand):
    help = "Add a user or change what one may do. With no name, list them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="NAME", nargs="?")
        parser.add_argument("--role", choices=list(map(str, Role)), help="default for a new user: viewer")
        parser.add_argument("--probe", action=BooleanOptionalAction, help="query the warehouse and see rows")
        parser.add_argument(
            "--active", action=BooleanOptionalAction, help="--no-active ends logins and tokens for good"
        )

    def run(self, **options: Any) -> None:
        changes = [options[name] for name in ("role", "probe", "active")]
        if not options["name"]:
            if any(change is not None for change in changes):
                raise BadUsage("Name the user: walkback user NAME")
            for user in User.objects.select_related("member").order_by("username"):
                say(_describe(Member.of(user)))
            return
        member = set_member(options["name"], *changes)
        record("set user", _describe(member))
        say(_describe(member))
        if not (member.user.has_usable_password() or member.subject):
            say((f"To let them log in: walkback changepassword {member.user.username}", "dim"))


def _describe(member: Member) -> str:
    notes = ["may probe"] if member.may_probe else []
    if not member.user.is_active:
        notes.append("disabled")
    return f"{member.user.username}: {', '.join([member.role, *notes])}"
