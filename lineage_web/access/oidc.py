"""Single sign-on. Authlib checks state, nonce, signature, issuer and audience; this decides who gets in."""

import hashlib
import logging
import re
from collections.abc import Mapping
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import OAuth
from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import User
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET
from joserfc.errors import JoseError
from requests import RequestException

from lineage_web.access.accounts import end_access
from lineage_web.access.audit import Outcome, record
from lineage_web.access.login import refusal
from lineage_web.models import Member
from lineage_web.models.rights import Role

ACTION = "single sign-on"
CALLBACK = "/login/sso/done"
SESSION_SECONDS = 12 * 3600
"""A role is read at each login, so this is how long one that was taken away can last."""
_FAULTS = (AuthlibBaseError, JoseError, RequestException, ValueError, KeyError, RuntimeError)

logger = logging.getLogger(__name__)


@require_GET
def begin(request: HttpRequest) -> HttpResponse:
    wanted = request.GET.get("next", "")
    request.session["next"] = wanted if url_has_allowed_host_and_scheme(wanted, None) else "/"
    callback = (
        settings.WALKBACK_URL + CALLBACK if settings.WALKBACK_URL else request.build_absolute_uri(CALLBACK)
    )
    try:
        redirect: HttpResponse = _provider().authorize_redirect(request, callback)
    except _FAULTS as error:
        return _failed(request, error)
    return redirect


@require_GET
def finish(request: HttpRequest) -> HttpResponse:
    try:
        claims = _provider().authorize_access_token(request)["userinfo"]
    except _FAULTS as error:
        return _failed(request, error)
    member = _admitted(claims)
    if member is None:
        auth.logout(request)
        record(ACTION, request=request, actor=_name(claims), outcome=Outcome.DENIED)
        return refusal(request, "Your account has no access here. Ask whoever runs Walkback.", 403)
    wanted = request.session.pop("next", "/")
    auth.login(request, member.user)
    request.session.set_expiry(SESSION_SECONDS)
    record(ACTION, f"role={member.role} may_probe={member.may_probe}", request)
    return HttpResponseRedirect(wanted)


def _provider() -> Any:
    if not (config := settings.WALKBACK_OIDC):
        raise Http404
    return OAuth().register(
        "provider",
        client_id=config["client_id"],
        client_secret=config["client_secret"],
        server_metadata_url=f"{config['issuer'].rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": config["scopes"], "code_challenge_method": "S256", "default_timeout": 10},
    )


def _failed(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.warning("Single sign-on failed: %r", getattr(error, "error", None) or type(error).__name__)
    wanted = request.session.get("next", "")
    return refusal(request, "Single sign-on did not complete. Try again.", 400, wanted)


@transaction.atomic
def _admitted(claims: Mapping[str, Any]) -> Member | None:
    """An account is known by issuer and subject, and never by a name or an address that could be reused."""
    subject = f"{claims['iss']} {claims['sub']}"
    member = Member.objects.filter(subject=subject).select_related("user").first()
    role = next((role for role in reversed(Role) if _listed(claims, f"{role}s")), None)
    if role is None:
        if member:
            end_access(member.user)
        return None
    if member is None:
        name = _name(claims)
        if User.objects.filter(username__iexact=name).exists():
            name += f"-{hashlib.sha256(subject.encode()).hexdigest()[:6]}"
        member = Member(user=User.objects.create_user(name), subject=subject)
    member.role, member.may_probe = role, _listed(claims, "probers")
    member.save()
    return member if member.user.is_active else None


def _listed(claims: Mapping[str, Any], who: str) -> bool:
    """An entry is a group, a verified address, `@domain`, or `*` for all that the provider admits."""
    groups = claims.get(settings.WALKBACK_OIDC["groups_claim"]) or []
    names = {str(each) for each in (groups if isinstance(groups, list) else [groups])}
    email = str(claims.get("email", "")).lower() if claims.get("email_verified") is True else ""
    addresses = {email, "@" + email.rpartition("@")[2]} if "@" in email else set()
    return any(
        entry == "*" or (entry.lower() in addresses if "@" in entry else entry in names)
        for entry in settings.WALKBACK_OIDC[who]
    )


def _name(claims: Mapping[str, Any]) -> str:
    given = claims.get("preferred_username") or claims.get("email") or claims["sub"]
    return re.sub(r"[^\w.@+-]", "_", str(given))[:140]
