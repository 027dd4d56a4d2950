"""How things come to be known: readers, jobs and the one writer of facts."""

from ingest.common.logs import configure_without_django

configure_without_django()
