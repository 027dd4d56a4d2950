"""The `alerts` section of the operator's file. To add a kind of destination, add its Struct here."""

from typing import NamedTuple

from ingest.common.config import BadConfig, entries
from lineage_web.alerts.destination import Destination, Route
from lineage_web.alerts.mail import Mail
from lineage_web.alerts.pagerduty import PagerDuty
from lineage_web.alerts.slack import Slack
from lineage_web.alerts.webhook import Webhook


class Configured(NamedTuple):
    usable: dict[str, Destination]
    problems: dict[str, str]
    routes: dict[str, Route]
    """Of both. An entry whose very routing cannot be read is a fallback."""

    def named(self, name: str) -> Destination:
        if name not in self.usable:
            raise BadConfig(self.problems.get(name) or f"{name} is not in the alerts section")
        return self.usable[name]

    def takes_figures(self, name: str) -> bool:
        return name in self.usable and self.usable[name].figures

    def pages(self, name: str) -> bool:
        return name in self.usable and self.usable[name].pages


def configured() -> Configured:
    usable, problems = entries("alerts", Slack | PagerDuty | Mail | Webhook)
    readable = entries("alerts", Route).good if problems else {}
    return Configured(usable, problems, usable | {name: readable.get(name, Route()) for name in problems})
