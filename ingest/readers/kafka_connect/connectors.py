"""A connector's settings, and the streams of data that follow from them."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ingest.readers.kafka_connect.patterns import split_list
from ingest.readers.shared.files import InputFile

_PLACEHOLDER = re.compile(r"\$\{\w+:[^}]*\}|\$\{[A-Z_]+\}|\{\{")
_SECRET_SETTING = re.compile(
    r"passw|passphrase|secret|token|credential|private|keyfile|jaas|user\.info|\.key$"
)


@dataclass(eq=False)
class Connector:
    """Settings stay in memory. Only those that a reader asks for by name can reach a fact."""

    name: str
    file: InputFile
    line: int = 1
    settings: dict[str, str] = field(default_factory=dict)
    status: dict[str, Any] | None = None
    topics: list[str] = field(default_factory=list)
    """Those that Kafka Connect has seen it use."""

    def get(self, *names: str, default: str = "") -> str:
        """The first that is set. A value that a config provider fills in is unknown, so it is not."""
        values = (self.settings.get(name, "").strip() for name in names)
        return next((value for value in values if value and not _PLACEHOLDER.search(value)), default)

    def items(self, *names: str) -> list[str]:
        return split_list(self.get(*names))

    def is_on(self, name: str, default: bool = False) -> bool:
        return self.get(name, default=str(default)).lower() == "true"

    def under(self, prefix: str) -> "Connector":
        """A transform's or a predicate's own settings."""
        own = {key.removeprefix(prefix): v for key, v in self.settings.items() if key.startswith(prefix)}
        return Connector(self.name, self.file, self.line, own)

    @property
    def kind(self) -> str:
        return self.get("connector.class")

    @property
    def is_sink(self) -> bool:
        kind = self.kind.rpartition(".")[2].lower()
        subscribes = "topics" in self.settings or "topics.regex" in self.settings
        return "sink" in kind or (subscribes and "source" not in kind and "debezium" not in self.kind)

    @property
    def secrets(self) -> list[str]:
        return [
            value for key, value in self.settings.items() if _SECRET_SETTING.search(key.lower()) and value
        ]


class Fields(NamedTuple):
    """What a hop does to a record's fields."""

    renamed: tuple[tuple[str, str], ...] = ()
    dropped: frozenset[str] = frozenset()
    only: frozenset[str] | None = None
    """All that pass, by their names on the way in."""
    known: bool = True
    """False where they do not arrive as columns of the same names: packed into a document, say."""


class Stream(NamedTuple):
    """One table's or topic's way through a connector. An end that is not known is empty."""

    source: str
    target: str
    fields: Fields = Fields()
    enveloped: bool = False
    """Its records leave as Debezium's change events, with the row inside `after`."""
