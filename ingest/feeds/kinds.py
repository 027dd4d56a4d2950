"""The kinds of feed. To add one, add its Struct here."""

import re
from functools import reduce
from operator import or_

from ingest.common.config import Entries, entries
from ingest.feeds.dbt_cloud import DbtCloudFeed
from ingest.feeds.feed import Feed
from ingest.feeds.git import GitFeed
from ingest.feeds.kafka_connect import KafkaConnectFeed
from ingest.feeds.looker import LookerFeed
from ingest.feeds.marquez import MarquezFeed
from ingest.feeds.metabase import MetabaseFeed
from ingest.feeds.superset import SupersetFeed
from ingest.feeds.warehouse import WarehouseFeed

KINDS: tuple[type[Feed], ...] = (
    GitFeed,
    WarehouseFeed,
    DbtCloudFeed,
    MetabaseFeed,
    SupersetFeed,
    LookerFeed,
    KafkaConnectFeed,
    MarquezFeed,
)


def configured() -> Entries[Feed]:
    found = entries("feeds", reduce(or_, KINDS))
    hint = f". The kinds are {', '.join(str(kind.__struct_config__.tag) for kind in KINDS)}."
    found.bad.update(
        {name: why + hint for name, why in found.bad.items() if re.search(r"`kind`|\.kind:", why)}
    )
    return found
