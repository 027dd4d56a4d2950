"""Matches a URL from a BI tool to the addresses that readers give their tiles and dashboards."""

from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

ANY_SEGMENT = "*"
_MARK = "@"


class Address(NamedTuple):
    segments: tuple[str, ...]
    parameters: frozenset[tuple[str, str]]

    @classmethod
    def parse(cls, text: str) -> "Address":
        """Tableau keeps its path after the `#`, so that counts as path too."""
        segments: list[str] = []
        parameters: list[tuple[str, str]] = []
        for part in text.lower().split("#"):
            path, _, query = part.partition("?")
            segments += [unquote(each) for each in path.split("/") if each]
            parameters += parse_qsl(query)
        return cls(tuple(segments), frozenset(parameters))

    def is_in(self, url: "Address") -> bool:
        starts = range(len(url.segments) - len(self.segments) + 1)
        return self.parameters <= url.parameters and any(
            all(map(_same, self.segments, url.segments[start:])) for start in starts
        )

    @property
    def precision(self) -> tuple[int, int]:
        return len(self.parameters), len(self.segments)


def index_entry(address: str) -> tuple[str, str]:
    """A name and a tail for the index of names, marked so that no reference can match it."""
    return _MARK + address.lower(), _MARK + "".join(Address.parse(address).segments[:1])


def index_tails(url: Address) -> set[str]:
    return {_MARK + segment for segment in url.segments}


def from_index(name: str) -> Address:
    return Address.parse(name.removeprefix(_MARK))


def _same(wanted: str, given: str) -> bool:
    # Tools append a slug to a numeric id: /question/28-orders.
    return wanted in (ANY_SEGMENT, given) or (wanted.isdecimal() and given.startswith(f"{wanted}-"))
