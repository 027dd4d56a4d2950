import sys
from typing import Any

from django.core.management.base import CommandParser

from graph.core.local_time import when
from graph.core.words import counted, listed
from lineage_web.access.audit import record
from lineage_web.alerts import outbox, report
from lineage_web.alerts.kinds import configured
from lineage_web.alerts.sending import send_alerts, send_test
from lineage_web.management.base import BadUsage, WalkbackCommand, add_json
from lineage_web.management.terminal import say
from lineage_web.models import Delivery

UNSENT = (Delivery.Status.PENDING, Delivery.Status.FAILED)


class Command(WalkbackCommand):
    help = "List the destinations and what is unsent; send a test; send what is due; or retry what failed."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("verb", nargs="?", default="list", choices=["list", "test", "send", "retry"])
        parser.add_argument("name", metavar="DESTINATION", nargs="?", help="default: all, except for test")
        parser.add_argument("--incident", type=int, metavar="ID", help="list or retry only this one's alerts")
        parser.add_argument("--all", action="store_true", help="also list what was sent")
        add_json(parser)

    def run(self, **options: Any) -> None:
        verb, name, incident = options["verb"], options["name"], options["incident"]
        deliveries, names = Delivery.objects.all(), list(configured().routes)
        if verb == "send" and (name or incident is not None):
            raise BadUsage("send takes no destination or incident: it sends all that is due.")
        if name or verb == "test":
            deliveries = deliveries.filter(destination=name or "")
            if name not in names and (verb == "test" or not deliveries.exists()):
                raise BadUsage(f"Name a destination. The alerts section has {listed(names, 20) or 'none'}.")
        if verb == "test":
            return self._test(name)
        if incident is not None:
            deliveries = deliveries.filter(incident__id=incident)
        if verb == "retry":
            record("retry alerts", f"name={name or 'all'} count={outbox.retry(deliveries)}")
        if verb != "list":
            send_alerts()
        unsent = deliveries.filter(status__in=UNSENT)
        state = report.state(deliveries if options["all"] or incident is not None else unsent)
        if self.as_json:
            self.print_json(state)
        else:
            _show(state)
        if verb != "list" and unsent.exclude(error="").exists():
            sys.exit(1)
        return None

    def _test(self, name: str) -> None:
        config = configured()
        config.named(name).check()
        record("test alerts", f"name={name}")
        outcome = send_test(name, config)
        is_sent = isinstance(outcome, str)
        if self.as_json:
            self.print_json({"destination": name, "sent": is_sent, "error": str(outcome)})
        else:
            say(f"{'Sent' if is_sent else 'Not sent'} to {name}", f": {outcome}." if outcome else ".")
        if not is_sent:
            sys.exit(1)


def _show(state: report.AlertsState) -> None:
    for each in state.destinations:
        takes = ", ".join([*each.owners, "fallback"] if each.fallback else each.owners)
        last = f"last sent {when(each.last_sent_at)}" if each.last_sent_at else "nothing sent yet"
        say(
            (each.name, "bold"),
            f"  {each.kind} ({takes})  {last}, {each.pending} pending, {each.failed} failed",
        )
        if each.problem:
            say((each.problem, "red"), indent=2)
    for warning in state.warnings:
        say((warning, "yellow"))
    if state.outbox:
        say()
        say(("Outbox", "bold"))
    for alert in state.outbox:
        subject = f"incident {alert.incident} {alert.event}" if alert.incident else alert.event
        due = f", next at {when(alert.next_attempt_at)}" if alert.next_attempt_at else ""
        tried = f", {counted(alert.attempts, 'attempt')}" if alert.attempts else ""
        say(
            f"{when(alert.queued_at)}  {subject} to {alert.destination}: {alert.status}{tried}{due}", indent=2
        )
        if alert.error:
            say((alert.error, "dim" if alert.status == Delivery.Status.SKIPPED else "red"), indent=4)
