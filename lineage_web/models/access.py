"""Members, their API tokens, and the audit log."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from lineage_web.models.rights import RIGHTS_OF, Right, Role

_USE_NOTED_EVERY = timedelta(hours=1)


class Member(models.Model):
    """A user without one is a viewer, or, if made by createsuperuser, an admin who may probe."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True)
    role = models.CharField(max_length=16, default=Role.VIEWER.value)
    may_probe = models.BooleanField(default=False)
    subject = models.TextField(
        null=True, unique=True, help_text="The issuer and subject of a single sign-on."
    )

    @classmethod
    def of(cls, user: User) -> "Member":
        try:
            return user.member
        except cls.DoesNotExist:
            role = Role.ADMIN if user.is_superuser else Role.VIEWER
            return cls(user=user, role=role, may_probe=user.is_superuser)

    @property
    def rights(self) -> frozenset[Right]:
        return RIGHTS_OF[Role(self.role)] | ({Right.PROBE} if self.may_probe else set())


class Token(models.Model):
    """Only a hash is kept, so a copy of the database lets nobody in."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    hashed = models.CharField(max_length=64, unique=True)
    scopes = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)

    @classmethod
    def issue(
        cls, user: User, scopes: Iterable[str], expires_at: datetime | None = None
    ) -> tuple["Token", str]:
        secret = "wb_" + secrets.token_urlsafe(32)
        token = cls.objects.create(
            user=user, hashed=_hashed(secret), scopes=sorted(set(scopes)), expires_at=expires_at
        )
        return token, secret

    @classmethod
    def live(cls) -> "models.QuerySet[Token]":
        unended = cls.objects.filter(revoked_at=None, user__is_active=True)
        return unended.exclude(expires_at__lte=timezone.now()).select_related("user__member")

    @classmethod
    def presented(cls, secret: str) -> "Token | None":
        token, now = cls.live().filter(hashed=_hashed(secret)).first(), timezone.now()
        if token and (token.last_used_at is None or now - token.last_used_at > _USE_NOTED_EVERY):
            cls.objects.filter(id=token.id).update(last_used_at=now)
        return token

    @property
    def rights(self) -> frozenset[Right]:
        """Never more than its user has now."""
        return frozenset(right for right in Member.of(self.user).rights if right in self.scopes)


class AuditEntry(models.Model):
    class Outcome(models.TextChoices):
        DONE = "done"
        FAILED = "failed"
        DENIED = "denied"

    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.TextField()
    token = models.IntegerField(null=True)
    address = models.TextField(blank=True)
    action = models.TextField()
    subject = models.TextField(blank=True)
    outcome = models.CharField(max_length=8, choices=Outcome.choices, default=Outcome.DONE)


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
