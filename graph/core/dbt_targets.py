"""Tells a dbt project's production target from its others, and names results by where they came from."""

import re
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from graph.core.names import join_name, split_name

_PRODUCTION = re.compile(r"prod|production|prd|live")
_DEVELOPMENT = re.compile(
    r"dev|develop|development|ci|pr|mr|sandbox|scratch|tmp|temp|test|testing|qa|uat|local"
)
# As a schema, `staging` is a layer of production.
_STAGING = re.compile(r"staging|stage|stg|preprod|nonprod")
_KINDS = ("model.", "seed.", "snapshot.", "source.", "test.")


class Rank(IntEnum):
    DEVELOPMENT = -2
    PERSONAL = -1
    """dbt suggests `dbt_<name>` for a developer's schema, though some build production in one."""
    UNKNOWN = 0
    PRODUCTION = 1


def rank(target: str, place: str = "", beside: str = "") -> Rank:
    """`place` is a database and a schema. Words that it shares with another target's, `beside`, are ignored.

    >>> rank("prod", "dw.ci_12").name, rank("prod", "dev.core", beside="dev.dbt_ann").name
    ('DEVELOPMENT', 'PRODUCTION')
    """
    own = _words(place) - _words(beside)
    *database, schema = split_name(place) or ("",)
    named, environment = _words(target), _words(" ".join(database)) & own | _words(target)
    if any(map(_DEVELOPMENT.fullmatch, own | named)) or any(map(_STAGING.fullmatch, environment)):
        return Rank.DEVELOPMENT
    if any(map(_PRODUCTION.fullmatch, own | named)):
        return Rank.PRODUCTION
    return Rank.PERSONAL if schema.startswith("dbt_") else Rank.UNKNOWN


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+", name.lower()))


def place_of(table: str) -> str:
    return join_name(split_name(table)[:-1])


def is_unique_id(name: str) -> bool:
    return name.startswith(_KINDS) and name.count(".") > 1


class ResultName(NamedTuple):
    """The dataset of a dbt result. A unique id is the same in every target, so it is not enough."""

    id: str
    target: str = ""
    place: str = ""
    """Where the run built its models."""
    tables: tuple[str, ...] = ()
    """The relation that was built, or those that a test read."""

    @classmethod
    def of(cls, dataset: str) -> "ResultName":
        *origin, id = dataset.split("|")
        if len(origin) < 2 or not is_unique_id(id):
            return cls(dataset)
        return cls(id, origin[0], origin[1], tuple(origin[2:]))

    @property
    def dataset(self) -> str:
        """It ends in the id, since datasets are looked up by their ending."""
        origin = [part.replace("|", " ") for part in (self.target, self.place, *self.tables)]
        return "|".join([*origin, self.id]) if any(origin) else self.id


def ids_of(datasets: Iterable[str]) -> set[str]:
    return {ResultName.of(dataset).id for dataset in datasets}
