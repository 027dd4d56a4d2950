"""Compares two versions of a dbt seed. Line endings, a BOM and the order of rows make no difference."""

from collections import Counter
from collections.abc import Collection, Sequence

from graph.core.digests import digest
from graph.core.facts import Seed
from graph.core.names import composed

Row = tuple[str, ...]


def column_name(heading: str) -> str:
    return composed(heading.strip().lower())


def digest_of(header: Row, rows: Sequence[Row]) -> str:
    return digest([header, rows])


def is_held(seed: Seed) -> bool:
    """Whether it has its rows as the file had them. A purge leaves the digest, and so shows here."""
    is_table = bool(seed.header) and all(len(row) == len(seed.header) for row in seed.rows)
    return is_table and digest_of(seed.header, seed.rows) == seed.digest


def is_same_file(old: Seed, new: Seed) -> bool:
    if old.digest and new.digest:
        return old.digest == new.digest
    return old.delimiter == new.delimiter and not set(old.checksums).isdisjoint(new.checksums)


def is_same(old: Seed, new: Seed) -> bool:
    return is_same_file(old, new) and not retyped(old, new)


def retyped(old: Seed, new: Seed) -> list[str]:
    """The columns whose `column_types` entry is known to differ."""
    was, now = (types_of(seed) for seed in (old, new))
    pairs = {name: (was.get(name), now.get(name)) for name in was | now}
    return [name for name, pair in pairs.items() if pair[0] != pair[1] and "" not in pair]


def types_of(seed: Seed) -> dict[str, str]:
    return {column_name(heading): given.lower() for heading, given in seed.column_types}


def names_of(seed: Seed) -> list[str]:
    return [column_name(heading) for heading in seed.header]


def rows_of(seed: Seed, columns: Collection[str]) -> Counter[Row]:
    """With only those of the columns that it has, in the order given."""
    names = names_of(seed)
    places = [names.index(name) for name in columns if name in names]
    return Counter(tuple([row[place] for place in places]) for row in seed.rows)


def changed_columns(old: Seed, new: Seed) -> list[str]:
    """Of the columns that both have, those without which the two have the same rows."""
    shared = [name for name in names_of(new) if name in names_of(old)]
    same: list[str] = []
    for name in shared:
        if rows_of(old, [*same, name]) == rows_of(new, [*same, name]):
            same.append(name)
    return [name for name in shared if name not in same]
