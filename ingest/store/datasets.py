"""Names as state spells them, which questions match to nodes later."""

from collections.abc import Iterable

from graph import models
from graph.core.chunks import chunks
from graph.core.names import tail
from ingest.common.bulk import insert_new


def dataset_ids(names: Iterable[str]) -> dict[str, int]:
    wanted = sorted(set(names))
    insert_new(models.Dataset, ["name", "tail"], ((name, tail(name)) for name in wanted))
    ids: dict[str, int] = {}
    for chunk in chunks(wanted):
        ids.update(models.Dataset.objects.filter(name__in=chunk).values_list("name", "id"))
    return ids
