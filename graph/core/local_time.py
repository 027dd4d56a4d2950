"""Moments as they read in a sentence, in the installation's time zone."""

from datetime import datetime

from django.utils import timezone


def when(moment: datetime) -> str:
    local = moment.astimezone(timezone.get_default_timezone())
    return f"{local.day} {local:%b %H:%M}"


def day(moment: datetime) -> str:
    local = moment.astimezone(timezone.get_default_timezone())
    return f"{local.day} {local:%b}"
