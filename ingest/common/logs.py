"""The log: on standard error, at the level that WALKBACK_LOG_LEVEL names, and without credentials."""

import logging
import logging.config
import os
from typing import Any

LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")
_OUR_PACKAGES = ("graph", "ingest", "lineage_web")


class RedactingFormatter(logging.Formatter):
    """A traceback can quote the input that caused it."""

    def format(self, record: logging.LogRecord) -> str:
        # The settings import this module, and most commands never log.
        from graph.sql import redact_message

        return redact_message(super().format(record))


def level() -> str:
    return os.environ.get("WALKBACK_LOG_LEVEL", "").strip().upper()


def config() -> dict[str, Any]:
    """Libraries never go below WARNING: at DEBUG they log URLs, headers, tokens and rows."""
    asked = level() or "WARNING"
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"redacting": {"()": RedactingFormatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "redacting"}},
        "root": {"handlers": ["stderr"], "level": max(asked, "WARNING", key=LEVELS.index)},
        "loggers": {
            **{package: {"level": level() or "NOTSET"} for package in _OUR_PACKAGES},
            "django.request": {"level": "ERROR"},
            "django.security.DisallowedHost": {"level": "CRITICAL"},
            "waitress.queue": {"level": "ERROR"},
        },
    }


def configure_without_django() -> None:
    """Sets up logging in the parsing pool's processes, which never load the settings."""
    if level() in LEVELS and not logging.root.handlers:
        logging.config.dictConfig(config())
