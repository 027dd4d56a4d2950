"""Changes to users and tokens, for the commands and the API alike."""

from collections.abc import Collection
from datetime import timedelta

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from lineage_web.access.sessions import end_sessions
from lineage_web.models import Member, Token
from lineage_web.models.rights import RIGHTS_OF, Right, Role

_USUAL_SCOPES = frozenset({Right.READ, Right.INGEST})


class BadAccount(Exception):
    pass


@transaction.atomic
def set_member(
    username: str, role: str | None = None, may_probe: bool | None = None, active: bool | None = None
) -> Member:
    """Makes the user, with no password, if need be. What is not given stays as it is."""
    user = User.objects.filter(username=username).first() or _new_user(username)
    member = Member.of(user)
    member.role = role or member.role
    member.may_probe = member.may_probe if may_probe is None else may_probe
    member.save()
    if active is not None and not (active and user.is_active):
        # Also when enabling: a user who was disabled some other way may still have logins and tokens.
        end_access(user)
        user.is_active = active
        user.save(update_fields=["is_active"])
    return member


@transaction.atomic
def issue_token(
    username: str, scopes: Collection[str] | None = None, lasts: timedelta | None = None
) -> tuple[Token, str]:
    """A new user gets the least role that has the scopes. An existing one must have them."""
    user = User.objects.filter(username=username).first()
    if not scopes:
        scopes = _USUAL_SCOPES & Member.of(user).rights if user else _USUAL_SCOPES
    if user is None:
        role = next(role for role in Role if RIGHTS_OF[role] >= set(scopes) - {Right.PROBE})
        user = set_member(username, role, Right.PROBE in scopes).user
    if not user.is_active:
        raise BadAccount(f"{username} is disabled.")
    if lacking := set(scopes) - Member.of(user).rights:
        raise BadAccount(
            f"{username} lacks the right to {', '.join(sorted(lacking))}. See walkback user --help."
        )
    return Token.issue(user, scopes, timezone.now() + lasts if lasts else None)


def end_access(user: User) -> None:
    """Ends a user's logins and tokens. Only a new one lets them in again."""
    revoke_tokens(user=user)
    end_sessions(user)


def revoke_tokens(**which: object) -> int:
    return Token.objects.filter(revoked_at=None, **which).update(revoked_at=timezone.now())


def _new_user(username: str) -> User:
    try:
        User._meta.get_field("username").clean(username, None)
    except ValidationError:
        raise BadAccount("A user's name is up to 150 letters, digits and @ . + - _") from None
    return User.objects.create_user(username)
