"""The names that one run's datasets have in the graph."""

import re

from graph.core.facts import Alias
from graph.core.names import Kind, extends, join_name, kind_of, split_name
from ingest.openlineage.run_aggregation import RunAggregate
from ingest.readers.openlineage.names import spelled
from ingest.readers.shared.events import Dataset, Name


class Names:
    def __init__(self, aggregate: RunAggregate) -> None:
        self._names: dict[Name, str] = {}
        datasets = [*aggregate.inputs, *aggregate.outputs]
        for dataset in sorted(datasets, key=lambda each: bool(each.symlinks)):
            self._names[dataset.name] = _main_name(dataset)
        written = {self._names[each.name]: each.name.namespace for each in aggregate.outputs}
        for each in aggregate.inputs:
            name, namespace = self._names[each.name], each.name.namespace
            copied = written.get(name, namespace) != namespace
            if copied and not each.symlinks and kind_of(name) != Kind.FILE:
                self._names[each.name] = _on_its_host(name, namespace)
        for dataset in datasets:
            for link in dataset.symlinks or ():
                self._names.setdefault(link, self._names[dataset.name])
        self._all = sorted(set(self._names.values()))
        self._linked = {spelled(link)[0]: name for link, name in sorted(self._names.items())}

    def of(self, dataset: Name) -> str:
        return self._names.get(dataset) or self.meaning(spelled(dataset)[0])

    def meaning(self, name: str) -> str:
        """The run's dataset that SQL or column lineage means by a name, if there is just one."""
        if name in self._all:
            return name
        found = {own for other, own in self._linked.items() if other == name or extends(other, name)}
        return found.pop() if len(found) == 1 else name

    def aliases(self, dataset: Dataset) -> list[Alias]:
        main = self.of(dataset.name)
        others = {spelled(link)[0] for link in dataset.symlinks or ()}
        others |= {spelled(dataset.name)[0]} if dataset.symlinks else set()
        return [Alias(name=other, means=main) for other in sorted(others - {main})]


def _main_name(dataset: Dataset) -> str:
    """Spark names a table by its path; SQL knows it by the name in the symlink."""
    own = spelled(dataset.name)[0]
    tables = [name for link in dataset.symlinks or () if not kind_of(name := spelled(link)[0])]
    return tables[0] if tables and kind_of(own) == Kind.FILE else own


def _on_its_host(name: str, namespace: str) -> str:
    """A copy to the same name on another server is two nodes.

    >>> _on_its_host("shop.public.orders", "postgres://db.prod:5432")
    'shop@db-prod.public.orders'
    """
    host = re.sub(r"\W+", "-", re.sub(r"^.*://|:\d+$", "", namespace))
    first, *rest = split_name(name)
    return f"{name}@{host}" if kind_of(name) else join_name([f"{first}@{host}", *rest])
