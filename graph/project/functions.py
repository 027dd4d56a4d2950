"""The project's own SQL functions, and which SQL calls them."""

import re
from collections import defaultdict
from collections.abc import Iterable

from graph.core.facts import Code
from graph.core.names import tail
from graph.project.held import Held

_CALL = re.compile(r"""\b(\w+)["`\]]?\s*\(""")


class Functions:
    def __init__(self, definitions: Iterable[Held[Code]]) -> None:
        self._by_name: dict[str, list[Held[Code]]] = defaultdict(list)
        for held in definitions:
            self._by_name[tail(held.fact.name)].append(held)

    def called_by(self, text: str) -> list[Held[Code]]:
        """The project's functions that SQL calls, directly or through another function."""
        found: dict[str, list[Held[Code]]] = {}
        texts = [text] if self._by_name else []
        while texts:
            for name in sorted(set(_CALL.findall(texts.pop().lower())) & self._by_name.keys() - found.keys()):
                found[name] = self._by_name[name]
                texts += [held.fact.text for held in found[name]]
        return [held for definitions in found.values() for held in definitions]
