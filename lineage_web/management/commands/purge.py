import sys
from getpass import getpass
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.db import connection
from django.utils import timezone

from graph.core.words import counted
from graph.models import Check, Load
from ingest.readers.shared.decoding import text_of
from lineage_web.access.audit import record
from lineage_web.management.base import BadUsage, WalkbackCommand, add_json
from lineage_web.management.terminal import say
from lineage_web.operations.purge import listing, removing, texts
from lineage_web.operations.purge.compacting import compact

_LISTS = {"snapshots": listing.snapshots, "checks": listing.checks, "loads": listing.loads}
MOST_IDS = 500


class Command(WalkbackCommand):
    help = (
        "Remove a text, a snapshot, a check's result or a load from all that is stored. It cannot be undone."
    )
    creates_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument(
            "--text", action="store_true", help="ask for it, or read standard input: one to a line"
        )
        what.add_argument("--text-file", type=Path, metavar="FILE", help="read the texts from a file")
        for kind in ("snapshot", "check", "load"):
            what.add_argument(f"--{kind}", type=_id, nargs="+", metavar="ID", help=f"from --list {kind}s")
        what.add_argument("--list", choices=list(_LISTS), help="show what there is, the latest first")
        parser.add_argument("--match", default="", metavar="NAME", help="list only such sources or datasets")
        parser.add_argument("--limit", type=_id, default=50, metavar="N", help="list this many; default: 50")
        parser.add_argument("--dry-run", action="store_true", help="count, and remove nothing")
        add_json(parser)

    def run(self, **options: Any) -> None:
        if kind := options["list"]:
            self._list(kind, _LISTS[kind](options["match"], options["limit"]))
            return
        dry_run = options["dry_run"]
        subject, counts = _purge(options, dry_run)
        if not dry_run:
            record("purge", subject)
        # Also when no row held it: a row that was deleted earlier may.
        compacted = not dry_run and compact()
        notes = [] if dry_run else _where_it_may_remain(compacted)
        if self.as_json:
            self.print_json({"purged": counts, "dry_run": dry_run, "compacted": compacted, "notes": notes})
        else:
            rows = ", ".join(f"{table} ({count:,})" for table, count in counts.items())
            say(f"{'Would purge' if dry_run else 'Purged'} {subject}: {rows or 'no row holds it'}.")
            for note in notes:
                say(note)
        if not (dry_run or compacted):
            sys.exit(1)

    def _list(self, kind: str, found: list[listing.Listed]) -> None:
        if self.as_json:
            self.print_json({kind: found})
            return
        for each in found:
            at = timezone.localtime(each.at)
            say(f"{each.id:>7}  {at:%Y-%m-%d %H:%M:%S}  ", (each.name, "bold"), f"  {each.detail}")
        if not found:
            say(f"There are no such {kind}.")


def _purge(options: dict[str, Any], dry_run: bool) -> tuple[str, removing.Counts]:
    """What was asked for, in words fit for the audit log, and the rows that held it."""
    kind = next((kind for kind in ("snapshot", "check", "load") if options[kind]), None)
    if kind is None:
        wanted = _texts(options["text_file"])
        return counted(len(wanted), "text"), removing.purge_texts(wanted, dry_run)
    ids = sorted(set(options[kind]))
    if len(ids) > MOST_IDS:
        raise BadUsage(f"Name up to {MOST_IDS} at a time.")
    subject = f"{kind} {' '.join(map(str, ids))}"
    if kind == "snapshot":
        return subject, removing.purge_snapshots(ids, dry_run)
    return subject, removing.purge_results(Check if kind == "check" else Load, ids, dry_run)


def _texts(file: Path | None) -> set[str]:
    """Never from an argument, which the shell's history and the list of processes would show."""
    if file is None and sys.stdin.isatty():
        given = getpass("Text to purge (not shown): ")
    else:
        given = text_of(file.read_bytes() if file else sys.stdin.buffer.read())
    lines = {number: line.strip() for number, line in enumerate(given.splitlines(), 1) if line.strip()}
    for number, line in lines.items():
        if why := texts.why_not(line):
            raise BadUsage(
                f"The text on line {number} {why}. Give it with what stands beside it, as in pwd=TEXT."
            )
    if not lines:
        raise BadUsage("No text was given.")
    return set(lines.values())


def _where_it_may_remain(compacted: bool) -> list[str]:
    notes = [
        "Earlier backups, exports, logs and sent alerts still hold it. If it is a credential, change it.",
        "An ingest of an input that still holds it stores it again.",
    ]
    if connection.vendor == "postgresql":
        notes.append(
            "PostgreSQL's tables were written anew. Its write-ahead log, archives and replicas keep it until "
            "they are recycled, as do rows that an open transaction can still see."
        )
    if (clones := settings.WALKBACK_HOME / "feeds").is_dir():
        notes.append(f"Feeds keep copies of their repositories in {clones}, which can be deleted.")
    if not compacted:
        notes.append(
            "Another process is reading the database, so its files still hold it. "
            "Stop that, and purge any text to write them anew."
        )
    return notes


def _id(text: str) -> int:
    if not 0 < (number := int(text)) < 2**63:
        raise ValueError(text)
    return number
